\echo Use "CREATE EXTENSION cron_workflow" to load this file. \quit

-- The internal schema, unless the extension itself is being created in it.
DO $$
BEGIN
    IF pg_catalog.current_schema() OPERATOR(pg_catalog.<>) 'cron_workflow' THEN
        CREATE SCHEMA cron_workflow;
    END IF;
END
$$;

