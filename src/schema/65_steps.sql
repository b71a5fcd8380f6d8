CREATE VIEW @extschema@.cron_steps WITH (security_barrier) AS
SELECT * FROM (
    -- A task is Ready in the table for as long as it is in the queue.  Only shared
    -- memory knows whether a worker has begun it.
    SELECT s.run_id,
           s.path,
           s.name,
           s.template,
           s.type,
           CASE WHEN executing.started_at IS NULL THEN s.phase ELSE 'Running' END AS phase,
           s.attempt + (executing.started_at IS NOT NULL
                        OR s.phase IN ('Running', 'Suspended'))::integer AS attempt,
           s.inputs,
           s.outputs,
           s.error,
           s.error_code,
           coalesce(executing.started_at, s.started_at) AS started_at,
           s.finished_at,
           s.step_id,
           (SELECT p.path FROM cron_workflow.step p
            WHERE p.run_id = s.run_id AND p.step_id = s.parent_id AND p.step_id > 0) AS parent,
           coalesce(s.dependencies, '{}') AS dependencies
    FROM cron_workflow.step s
    LEFT JOIN LATERAL (
        SELECT coalesce(cron_workflow.claim_started_at(q.claim),
                        (SELECT r.started_at FROM cron_workflow.receipt r
                         WHERE r.run_id = q.run_id AND r.step_id = q.step_id)) AS started_at
        FROM cron_workflow.queue q
        WHERE s.phase = 'Ready' AND q.run_id = s.run_id AND q.step_id = s.step_id
        LIMIT 1
    ) AS executing ON true
    WHERE s.step_id > 0
    UNION ALL
    -- A task that waits for others has no row yet, but its DAG's row tells of it.
    SELECT dag.run_id,
           format('%s%s.%s', dag.path,
                  CASE WHEN dag.attempt > 0 THEN format('(%s)', dag.attempt + 1) END, task.name),
           task.name, task.template, task.type, 'Created', 0, NULL, NULL, NULL, NULL, NULL, NULL,
           dag.first_child + task.n::integer - 1, dag.path, task.dependencies
    FROM cron_workflow.step dag,
         ROWS FROM (jsonb_to_recordset(dag.tasks)
                    AS (name text, template text, type text, dependencies text[]))
         WITH ORDINALITY AS task (name, template, type, dependencies, n)
    WHERE dag.tasks IS NOT NULL AND substr(dag.progress, task.n::integer, 1) IN ('.', '>')
) AS steps
WHERE run_id IN (
    SELECT run_id FROM (SELECT run_id, owner, 0 AS step_id FROM cron_workflow.run
                        UNION ALL
                        SELECT run_id, owner, step_id FROM cron_workflow.queue) AS runs
    WHERE step_id = 0 AND cron_workflow.visible(owner));

COMMENT ON VIEW @extschema@.cron_steps IS 'Each step of each run of a workflow';

-- The bodies below are parsed now, so the caller's search_path cannot reach them.
-- Compiling them would take a second, far longer than running them.

CREATE FUNCTION @extschema@.cron_get(job text) RETURNS jsonb
LANGUAGE sql SET timezone = 'UTC' SET jit = off
BEGIN ATOMIC
    WITH found AS MATERIALIZED (
        SELECT resource, (resource -> 'status'::text -> 'id'::text)::bigint AS job_id
        FROM cron_workflow.get_resource(job) AS resource
    )
    SELECT jsonb_set(resource, '{status}', (resource -> 'status'::text) || jsonb_build_object(
        'nextScheduleTime',
        (SELECT j.next_run_at FROM @extschema@.cron_jobs j WHERE j.job_id = found.job_id),
        'runs',
        (SELECT coalesce(jsonb_agg(jsonb_build_object(
                    'id', r.run_id,
                    'phase', CASE r.status
                        WHEN 'pending' THEN 'Created'
                        WHEN 'timed_out' THEN 'Timeout'
                        WHEN 'missed' THEN 'Skipped'
                        WHEN 'failed' THEN coalesce(
                            (SELECT s.phase FROM @extschema@.cron_steps s
                             WHERE s.run_id = r.run_id AND s.step_id = 1 AND s.phase = 'Error'),
                            'Failed')
                        ELSE initcap(r.status) END,
                    'scheduledAt', r.scheduled_at,
                    'startedAt', r.started_at,
                    'finishedAt', r.finished_at) ORDER BY r.run_id DESC), '[]')
         FROM @extschema@.cron_runs r WHERE r.job_id = found.job_id)))
    FROM found;
END;

CREATE FUNCTION @extschema@.cron_get(job bigint) RETURNS jsonb
LANGUAGE sql RETURN @extschema@.cron_get(job::text);

COMMENT ON FUNCTION @extschema@.cron_get(text) IS 'A CronWorkflow as it now stands, with its status';
COMMENT ON FUNCTION @extschema@.cron_get(bigint) IS
    'A CronWorkflow as it now stands, with its status';

-- Names hold nothing that Mermaid could take for its own syntax, and stand only in labels.
CREATE FUNCTION @extschema@.cron_workflow_graph(run_id bigint) RETURNS text
LANGUAGE sql STABLE STRICT SET jit = off
BEGIN ATOMIC
    WITH RECURSIVE steps AS MATERIALIZED (
        SELECT s.step_id, s.path, s.name, s.parent, s.type, s.phase, s.dependencies,
               format('"%s%s: %s"', s.name, substring(s.path FROM '\[\d+\]$'::text), s.phase) AS label
        FROM @extschema@.cron_steps s WHERE s.run_id = cron_workflow_graph.run_id
    ), tree AS (
        -- Sorting by "place" puts each step inside its parent, and a hook after what it hooks.
        SELECT s.*, ARRAY[s.step_id] AS place, NULL::integer AS parent_id
        FROM steps s WHERE s.parent IS NULL
        UNION ALL
        SELECT s.*, CASE WHEN s.type = 'hook' THEN t.place || 2147483647 ELSE t.place END || s.step_id,
               t.step_id
        FROM tree t JOIN steps s ON s.parent = t.path
    ), lines (part, place, line) AS (
        SELECT 1, place,
               repeat('  ', cardinality(place) - CASE WHEN type = 'hook' AND parent IS NOT NULL
                                                      THEN 2 ELSE 0 END)
               || CASE type WHEN 'task' THEN format('s%s[%s]:::%s', step_id, label, phase)
                            WHEN 'hook' THEN format('s%s([%s]):::%s', step_id, label, phase)
                            ELSE format('subgraph s%s [%s]', step_id, label) END
        FROM tree
        UNION ALL
        SELECT 1, place || 2147483647, repeat('  ', cardinality(place)) || 'end'::text
        FROM tree WHERE type IN ('dag', 'loop')
        UNION ALL
        SELECT 2, ARRAY[s.step_id, other.step_id], format('  s%s --> s%s', other.step_id, s.step_id)
        FROM (SELECT step_id, format('%s%s', left(path, -length(name)), unnest(dependencies)) AS needed
              FROM steps) s
        JOIN steps other ON other.path = s.needed
        UNION ALL
        SELECT 3, ARRAY[step_id], format('  s%s -.-> s%s', parent_id, step_id)
        FROM tree WHERE type = 'hook' AND parent IS NOT NULL
        UNION ALL
        SELECT 4, NULL, format('  classDef %s stroke:%s,stroke-width:2px', phase, colour)
        FROM (VALUES ('Created', '#d0d7de'), ('Ready', '#8c959f'), ('Running', '#0969da'),
                     ('Suspended', '#bf8700'), ('Succeeded', '#1a7f37'), ('Failed', '#cf222e'),
                     ('Error', '#cf222e'), ('Timeout', '#cf222e'), ('Skipped', '#8c959f'),
                     ('Cancelled', '#8c959f'))
             AS colours (phase, colour)
        WHERE phase IN (SELECT phase FROM steps)
    )
    SELECT format(E'flowchart TD\n%s', string_agg(line, E'\n'::text ORDER BY part, place, line))
    FROM lines HAVING count(*) > 0;
END;

COMMENT ON FUNCTION @extschema@.cron_workflow_graph IS
    'The steps of a run and their phases, as a Mermaid flowchart. NULL if it has none';

