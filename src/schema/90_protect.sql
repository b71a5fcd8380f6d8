-- No role but a superuser writes the tables, even with pg_write_all_data.
CREATE FUNCTION cron_workflow.refuse_write() RETURNS trigger
    AS 'MODULE_PATHNAME', 'cw_refuse_write' LANGUAGE C;

-- A logical subscriber must not inherit the publisher's right to run jobs.
CREATE FUNCTION cron_workflow.discard_row() RETURNS trigger
    LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER discard_replicated BEFORE INSERT ON cron_workflow.home
    FOR EACH ROW EXECUTE FUNCTION cron_workflow.discard_row();
ALTER TABLE cron_workflow.home ENABLE REPLICA TRIGGER discard_replicated;

DO $$
DECLARE
    relation record;
    grantee text;
BEGIN
    FOR relation IN
        SELECT c.oid::pg_catalog.regclass AS name, c.relname, c.relkind, c.relacl, c.relowner
        FROM pg_catalog.pg_class c
        JOIN pg_catalog.pg_depend d ON d.objid = c.oid AND d.deptype = 'e'
        JOIN pg_catalog.pg_extension e ON e.oid = d.refobjid AND e.extname = 'cron_workflow'
        WHERE d.classid = 'pg_catalog.pg_class'::pg_catalog.regclass::pg_catalog.oid
          AND c.relkind IN ('r', 'S', 'v')
    LOOP
        -- ALTER DEFAULT PRIVILEGES may have granted anything to anyone.
        FOR grantee IN
            SELECT DISTINCT CASE WHEN a.grantee = 0::pg_catalog.oid THEN 'PUBLIC'
                                 ELSE a.grantee::pg_catalog.regrole::text END
            FROM pg_catalog.aclexplode(relation.relacl) a WHERE a.grantee <> relation.relowner
        LOOP
            EXECUTE pg_catalog.format('REVOKE ALL ON %s FROM %s', relation.name, grantee);
        END LOOP;

        IF relation.relkind = 'v' THEN
            -- Each view shows a role only what is its own.
            EXECUTE pg_catalog.format('GRANT SELECT ON %s TO PUBLIC', relation.name);
            CONTINUE;
        END IF;
        IF relation.relname NOT IN ('home', 'name_lock') THEN
            PERFORM pg_catalog.pg_extension_config_dump(relation.name, '');
        END IF;
        IF relation.relkind = 'r' THEN
            EXECUTE pg_catalog.format(
                'CREATE TRIGGER refuse_write BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %1$s '
                'EXECUTE FUNCTION cron_workflow.refuse_write(); '
                'ALTER TABLE %1$s ENABLE ALWAYS TRIGGER refuse_write', relation.name);
        END IF;
    END LOOP;

    -- The internal schema, if this script created it.
    FOR grantee IN
        SELECT DISTINCT CASE WHEN a.grantee = 0::pg_catalog.oid THEN 'PUBLIC'
                             ELSE a.grantee::pg_catalog.regrole::text END
        FROM pg_catalog.pg_namespace n, pg_catalog.aclexplode(n.nspacl) a, pg_catalog.pg_extension e
        WHERE n.nspname = 'cron_workflow' AND e.extname = 'cron_workflow'
          AND e.extnamespace <> n.oid AND a.grantee <> n.nspowner
    LOOP
        EXECUTE pg_catalog.format('REVOKE ALL ON SCHEMA cron_workflow FROM %s', grantee);
    END LOOP;

    FOR relation IN
        SELECT DISTINCT p.oid::pg_catalog.regprocedure AS name,
               CASE WHEN a.grantee = 0::pg_catalog.oid THEN 'PUBLIC'
                    ELSE a.grantee::pg_catalog.regrole::text END AS grantee
        FROM pg_catalog.pg_proc p,
             pg_catalog.aclexplode(coalesce(p.proacl, pg_catalog.acldefault('f', p.proowner))) a
        WHERE p.oid IN ('cron_workflow.may_schedule()'::pg_catalog.regprocedure::pg_catalog.oid,
                        'cron_workflow.may_send_http()'::pg_catalog.regprocedure::pg_catalog.oid)
          AND a.grantee <> p.proowner
    LOOP
        EXECUTE pg_catalog.format('REVOKE ALL ON FUNCTION %s FROM %s', relation.name, relation.grantee);
    END LOOP;
END
$$;
