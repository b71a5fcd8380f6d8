-- NULL unless a worker has started the claim.
CREATE FUNCTION cron_workflow.claim_started_at(claim bigint) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'cw_claim_started_at' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION cron_workflow.claim_pid(claim bigint) RETURNS integer
    AS 'MODULE_PATHNAME', 'cw_claim_pid' LANGUAGE C STABLE STRICT PARALLEL SAFE;

CREATE FUNCTION cron_workflow.engine_status(
    OUT state text, OUT sql_workers integer, OUT http_requests integer, OUT problem text)
    AS 'MODULE_PATHNAME', 'cw_engine_status' LANGUAGE C STABLE;

-- A caller's ORDER BY cannot reach the tables through a security barrier.  So
-- cron_jobs and cron_runs are ordered as they are most often paged through.

CREATE VIEW @extschema@.cron_jobs WITH (security_barrier) AS
SELECT j.job_id,
       j.name,
       j.owner::oid::regrole AS owner,
       j.schedule,
       j.kind,
       j.action ->> 'command'::text AS command,
       j.action,
       j.suspended OR (s.halted AND s.resumes = j.resumes) AS suspended,
       CASE WHEN NOT (s.halted AND s.resumes = j.resumes) THEN
           nullif(CASE WHEN s.revision = j.revision THEN s.next_tick ELSE j.first_tick END,
                  'infinity')
       END AS next_run_at,
       s.last_run_at,
       s.last_status,
       s.last_success_at,
       CASE WHEN s.resumes = j.resumes THEN s.failures ELSE 0 END AS consecutive_failures,
       j.created_at,
       j.zone AS timezone,
       j.run_on_create,
       j.start_at,
       j.end_at,
       j.concurrency,
       j.catch_up,
       j.starting_deadline,
       j.jitter,
       coalesce(j.timeout, CASE WHEN j.kind = 'http' THEN interval '30 s' END) AS timeout,
       coalesce(j.max_attempts, 1) AS max_attempts,
       coalesce(j.retry_delay, '5 s') AS retry_delay,
       coalesce(j.max_retry_delay, greatest(j.retry_delay, '1 h')) AS max_retry_delay,
       j.retry_on,
       j.on_failure,
       j.suspend_after_failures,
       j.keep_successful,
       j.keep_failed,
       j.search_path
FROM cron_workflow.job j
LEFT JOIN cron_workflow.job_state s ON s.job_id = j.job_id
WHERE cron_workflow.visible(j.owner)
ORDER BY j.job_id;

COMMENT ON VIEW @extschema@.cron_jobs IS 'Each job, with its options and where it stands';

-- A run that its worker has recorded stays in the queue until it is settled.
-- A keyed run shows its new time even before the scheduler has served that.
--
-- The newest runs are to be had without reading the rest.  So the large branches
-- have no WHERE, which lets the planner merge their indexes.  Jobs' unfinished
-- runs are few and are sorted apart, since no index has them in this order.
-- The nullif() has the planner expect every row, and so reckon a sort at full cost.
CREATE VIEW @extschema@.cron_runs WITH (security_barrier) AS
WITH unfinished AS NOT MATERIALIZED (
    SELECT run_id, owner, kind,
           CASE WHEN due_at IS NULL OR cron_workflow.claim_pid(claim) IS NOT NULL
                THEN 'running' ELSE 'pending' END AS status,
           attempt + (due_at IS NULL OR cron_workflow.claim_pid(claim) IS NOT NULL)::integer
               AS attempt,
           coalesce(CASE WHEN key IS NOT NULL THEN
                        (SELECT scheduled_at FROM cron_workflow.request
                         WHERE run_id = q.run_id AND verb = 'replace'
                         ORDER BY request_id DESC LIMIT 1)
                    END, scheduled_at) AS scheduled_at,
           coalesce(cron_workflow.claim_started_at(claim), started_at) AS started_at,
           error, error_code, key, cron_workflow.claim_pid(claim) AS pid,
           CASE WHEN cron_workflow.claim_pid(claim) IS NULL THEN due_at END AS next_attempt_at,
           failed_run_id, action, job_id, job_name, step_id,
           claim IS NULL OR (SELECT true FROM cron_workflow.run WHERE run_id = q.run_id) IS NULL
               AS unrecorded
    FROM cron_workflow.queue q
)
SELECT run_id, job_id, job_name, owner::oid::regrole AS owner, kind, status, attempt,
       scheduled_at, started_at, finished_at, finished_at - started_at AS duration,
       result, error, error_code, key, pid, error_detail, next_attempt_at, failed_run_id, action
FROM (
    SELECT run_id, job_id, job_name, owner, kind, status, attempt, scheduled_at, started_at,
           finished_at, result, error, error_code, key, pid, error_detail,
           NULL::timestamptz AS next_attempt_at, failed_run_id, action, true AS shown
    FROM cron_workflow.run
    UNION ALL
    SELECT run_id, NULL, NULL, owner, kind, status, attempt, scheduled_at, started_at,
           NULL, NULL, error, error_code, key, pid, NULL,
           next_attempt_at, failed_run_id, action, job_id IS NULL AND step_id = 0 AND unrecorded
    FROM unfinished
    UNION ALL
    (SELECT run_id, job_id, job_name, owner, kind, status, attempt, scheduled_at, started_at,
            NULL::timestamptz, NULL::jsonb, error, error_code, key, pid, NULL::text,
            next_attempt_at, failed_run_id, action, true
     FROM unfinished
     WHERE job_id IS NOT NULL AND step_id = 0 AND unrecorded
     ORDER BY run_id DESC)
) AS runs
WHERE shown AND nullif(cron_workflow.visible(owner), false) IS NOT NULL
ORDER BY run_id DESC;

COMMENT ON VIEW @extschema@.cron_runs IS 'Each run, finished or not, newest first';

-- The planner flattens a view that is a bare UNION ALL, security barrier or not.
CREATE VIEW @extschema@.cron_attempts WITH (security_barrier) AS
SELECT run_id, attempt, status, started_at, finished_at, error, error_code, error_detail, result
FROM (
    SELECT run_id, attempt, status, started_at, finished_at, error, error_code, error_detail, result,
           coalesce((SELECT owner FROM cron_workflow.run WHERE run_id = a.run_id),
                    (SELECT owner FROM cron_workflow.queue WHERE run_id = a.run_id AND step_id = 0))
               AS owner
    FROM cron_workflow.attempt a
    UNION ALL
    SELECT run_id, attempt, status, started_at, finished_at, error, error_code, error_detail, result,
           owner
    FROM cron_workflow.run
    WHERE status = 'succeeded'
) AS attempts
WHERE cron_workflow.visible(owner);

COMMENT ON VIEW @extschema@.cron_attempts IS 'Each finished attempt of each run';

CREATE VIEW @extschema@.cron_job_stats WITH (security_barrier) AS
SELECT j.job_id, j.name AS job_name, j.owner::oid::regrole AS owner, stats.*
FROM cron_workflow.job j, LATERAL (
    SELECT count(*) AS runs,
           count(*) FILTER (WHERE status = 'succeeded') AS succeeded,
           count(*) FILTER (WHERE status = 'failed') AS failed,
           count(*) FILTER (WHERE status = 'timed_out') AS timed_out,
           count(*) FILTER (WHERE status = 'cancelled') AS cancelled,
           count(*) FILTER (WHERE status = 'skipped') AS skipped,
           count(*) FILTER (WHERE status = 'missed') AS missed,
           percentile_cont(0.5::float8) WITHIN GROUP (ORDER BY duration) AS median_duration,
           percentile_cont(0.95::float8) WITHIN GROUP (ORDER BY duration) AS p95_duration,
           percentile_cont(0.5::float8) WITHIN GROUP (ORDER BY lateness) AS median_lateness,
           percentile_cont(0.95::float8) WITHIN GROUP (ORDER BY lateness) AS p95_lateness
    FROM (
        SELECT status, finished_at - started_at AS duration,
               CASE WHEN attempt <= 1 THEN started_at
                    ELSE (SELECT a.started_at FROM cron_workflow.attempt a
                          WHERE a.run_id = r.run_id AND a.attempt = 1)
               END - scheduled_at AS lateness
        FROM cron_workflow.run r
        WHERE r.job_id = j.job_id AND cron_workflow.visible(r.owner)
    ) AS runs
) AS stats
WHERE cron_workflow.visible(j.owner)
ORDER BY j.job_id;

COMMENT ON VIEW @extschema@.cron_job_stats IS
    'For each job, counts and percentiles over the finished runs that are kept';

CREATE VIEW @extschema@.cron_status WITH (security_barrier) AS
SELECT engine.state, runs.pending, runs.running, runs.oldest_due_at,
       engine.sql_workers, engine.http_requests, engine.problem
FROM cron_workflow.engine_status() AS engine, (
    SELECT count(*) FILTER (WHERE NOT running) AS pending,
           count(*) FILTER (WHERE running) AS running,
           min(due_at) FILTER (WHERE NOT running AND NOT waiting
                                     AND due_at <= statement_timestamp()) AS oldest_due_at
    FROM (
        SELECT due_at, waiting,
               due_at IS NULL OR cron_workflow.claim_pid(claim) IS NOT NULL AS running
        FROM cron_workflow.queue q
        WHERE step_id = 0
          AND ((SELECT pg_has_role('pg_monitor', 'USAGE')) OR cron_workflow.visible(owner))
          AND (claim IS NULL OR (SELECT true FROM cron_workflow.run WHERE run_id = q.run_id) IS NULL)
    ) AS unfinished
) AS runs;

COMMENT ON VIEW @extschema@.cron_status IS
    'One row: whether runs can start, how many are unfinished, and what is wrong if anything';

