-- The C code reads and writes these tables directly and finds columns by name
-- (catalog/table.c).  There are no foreign keys, since their row locks would
-- let a user's open transaction hold up the scheduler.

CREATE SEQUENCE cron_workflow.job_id_seq;
CREATE SEQUENCE cron_workflow.run_id_seq;
CREATE SEQUENCE cron_workflow.request_id_seq;

-- Groups of columns that several tables share.  They are dropped below.
CREATE TABLE cron_workflow.policy_columns (
    timeout interval,                       -- here NULL means the default
    retry_delay interval,
    max_retry_delay interval,
    max_attempts integer,
    retry_on text[],
    on_failure jsonb
);

CREATE TABLE cron_workflow.run_columns (
    run_id bigint NOT NULL,
    job_id bigint,
    failed_run_id bigint,                   -- set in an on_failure run
    scheduled_at timestamptz NOT NULL,
    owner cron_workflow.role NOT NULL,
    attempt integer NOT NULL,               -- how many have finished
    kind text NOT NULL,
    job_name text,
    key text,
    search_path text,
    action jsonb,
    LIKE cron_workflow.policy_columns
);

CREATE TABLE cron_workflow.outcome_columns (
    started_at timestamptz,
    finished_at timestamptz NOT NULL,
    pid integer,
    status text NOT NULL,
    result jsonb,
    error_code text,
    error text,
    error_detail text
);

-- What users defined.  Only their calls write it.
CREATE TABLE cron_workflow.job (
    job_id bigint PRIMARY KEY,
    created_at timestamptz NOT NULL,
    seed bigint NOT NULL,                   -- makes its idempotency keys unique
    anchor timestamptz NOT NULL,
    first_tick timestamptz,                 -- of this revision
    revision integer NOT NULL,              -- counts changes to when it ticks
    resumes integer NOT NULL,
    owner cron_workflow.role NOT NULL,
    suspended boolean NOT NULL,
    name text,
    schedule text NOT NULL,
    timezone text,                          -- as given
    zone text NOT NULL,                     -- as in force
    kind text NOT NULL,
    action jsonb NOT NULL,
    search_path text,
    resource jsonb,                         -- set for a submitted CronWorkflow
    run_on_create boolean NOT NULL,
    start_at timestamptz,
    end_at timestamptz,
    concurrency text NOT NULL,
    catch_up text NOT NULL,
    starting_deadline interval,
    jitter interval,
    suspend_after_failures integer,
    keep_successful integer NOT NULL,
    keep_failed integer NOT NULL,
    LIKE cron_workflow.policy_columns
) USING heap;

-- Not unique: after a restore, all dropped roles are one.  See name_lock.
CREATE INDEX job_name_idx ON cron_workflow.job (name text_pattern_ops, owner)
    WHERE name IS NOT NULL;

-- Where each job stands.  Created with the job, and then only the scheduler
-- writes it.  It outlives the job until the job's history has expired.  The
-- free space makes the update that settles a run a HOT one.
CREATE TABLE cron_workflow.job_state (
    job_id bigint PRIMARY KEY,
    next_tick timestamptz,                  -- infinity for @reboot
    last_tick timestamptz,
    last_run_at timestamptz,
    last_success_at timestamptz,
    prune_from timestamptz,                 -- prune again history_ttl after this
    waiting_from timestamptz,               -- no waiting run comes before these two
    waiting_from_id bigint,
    oldest_successful bigint NOT NULL,      -- no kept run has a lower id
    oldest_failed bigint NOT NULL,
    oldest_other bigint NOT NULL,
    kept_successful integer NOT NULL,
    kept_failed integer NOT NULL,
    kept_other integer NOT NULL,
    keep_successful integer NOT NULL,       -- these four are copies from job
    keep_failed integer NOT NULL,
    revision integer NOT NULL,
    resumes integer NOT NULL,
    epoch integer NOT NULL,                 -- the server start that @reboot has seen
    active integer NOT NULL,                -- unfinished runs that are not waiting
    failures integer NOT NULL,              -- in a row
    failing boolean NOT NULL,
    has_waiting boolean NOT NULL,
    halted boolean NOT NULL,                -- by suspend_after_failures
    deleted boolean NOT NULL,
    last_status text
) USING heap WITH (fillfactor = 48, vacuum_truncate = off, autovacuum_vacuum_cost_delay = 0);

CREATE INDEX job_state_tick_idx ON cron_workflow.job_state (next_tick, job_id)
    WHERE next_tick IS NOT NULL;
CREATE INDEX job_state_prune_idx ON cron_workflow.job_state (prune_from)
    WHERE prune_from IS NOT NULL;
CREATE INDEX job_state_failing_idx ON cron_workflow.job_state (job_id) WHERE failing;

-- Unfinished runs and steps.  Anyone inserts; only the scheduler updates and
-- deletes.  Half of each page is left free so that a claim is a HOT update.
CREATE TABLE cron_workflow.queue (
    claim bigint,
    replaces bigint,                        -- the run of its key that started too soon
    due_at timestamptz,                     -- NULL for a workflow under way
    expires_at timestamptz,                 -- the starting deadline
    started_at timestamptz,                 -- of the latest attempt on record
    step_id integer NOT NULL,               -- 0 for the run itself
    lane integer NOT NULL,
    forgiven integer NOT NULL,              -- attempts that were interrupted
    crashes integer NOT NULL,
    LIKE cron_workflow.run_columns,
    waiting boolean NOT NULL,               -- for its turn among its job's runs
    cancelled boolean NOT NULL,
    origin text NOT NULL,
    idempotency_key text,
    conditions jsonb,                       -- a step's phaseConditions
    error_code text,
    error text,
    PRIMARY KEY (run_id, step_id)
) USING heap WITH (fillfactor = 48, vacuum_truncate = off, autovacuum_vacuum_cost_delay = 0,
                   autovacuum_vacuum_scale_factor = 0.05);

CREATE INDEX queue_due_idx ON cron_workflow.queue (owner, lane, due_at, run_id, step_id)
    WHERE due_at IS NOT NULL AND NOT waiting;
CREATE INDEX queue_job_idx ON cron_workflow.queue (job_id, waiting, scheduled_at, run_id)
    WHERE job_id IS NOT NULL AND step_id = 0;
CREATE INDEX queue_key_idx ON cron_workflow.queue (key text_pattern_ops, owner)
    WHERE key IS NOT NULL AND step_id = 0;
CREATE INDEX queue_expiry_idx ON cron_workflow.queue (expires_at, run_id)
    WHERE expires_at IS NOT NULL;

-- What users want done to rows that only the scheduler may write.
CREATE TABLE cron_workflow.request (
    request_id bigint PRIMARY KEY,
    expires_at timestamptz,
    LIKE cron_workflow.run_columns,
    verb text NOT NULL,
    new_owner cron_workflow.role,
    path text,
    payload jsonb
) USING heap WITH (vacuum_truncate = off);

CREATE INDEX request_run_idx ON cron_workflow.request (run_id, verb text_pattern_ops, request_id)
    WHERE verb IN ('cancel', 'replace');
CREATE INDEX request_key_idx ON cron_workflow.request (key text_pattern_ops, owner, request_id)
    WHERE verb = 'replace';

-- Finished runs.  A SQL run's own transaction inserts its success here.
CREATE TABLE cron_workflow.run (
    LIKE cron_workflow.run_columns,
    LIKE cron_workflow.outcome_columns,
    PRIMARY KEY (run_id)
) USING heap WITH (autovacuum_vacuum_cost_delay = 0, autovacuum_vacuum_scale_factor = 0.1);

-- Behind cron_runs' barrier the planner cannot see a LIMIT.  Knowing that a job
-- has a thousand runs, it would fetch and sort them all to return the latest.
ALTER TABLE cron_workflow.run
    ALTER job_id SET STATISTICS 1, ALTER job_id SET (n_distinct = -1),
    ALTER job_name SET STATISTICS 1, ALTER job_name SET (n_distinct = -1);

CREATE INDEX run_job_idx ON cron_workflow.run (job_id, run_id) WHERE job_id IS NOT NULL;
CREATE INDEX run_job_name_idx ON cron_workflow.run (job_name text_pattern_ops, run_id)
    WHERE job_name IS NOT NULL;
CREATE INDEX run_expiry_idx ON cron_workflow.run (finished_at) WHERE job_id IS NULL;

-- Attempts that did not succeed.  The one that did is the run's own row.
CREATE TABLE cron_workflow.attempt (
    run_id bigint NOT NULL,
    LIKE cron_workflow.outcome_columns,
    attempt integer NOT NULL,
    PRIMARY KEY (run_id, attempt)
) USING heap;

-- A SQL step's own transaction inserts its success here, for the scheduler.
CREATE TABLE cron_workflow.receipt (
    run_id bigint NOT NULL,
    LIKE cron_workflow.outcome_columns,
    step_id integer NOT NULL,
    PRIMARY KEY (run_id, step_id)
) USING heap WITH (vacuum_truncate = off);

CREATE TABLE cron_workflow.secret (
    secret_id bigint PRIMARY KEY,           -- random
    owner cron_workflow.role NOT NULL,
    name text NOT NULL,
    value text NOT NULL
) USING heap;

CREATE INDEX secret_name_idx ON cron_workflow.secret (name text_pattern_ops, owner);

-- Always empty: see catalog/name_lock.c.
CREATE TABLE cron_workflow.name_lock (
    owner oid NOT NULL,
    space integer NOT NULL,
    name text COLLATE pg_catalog."C" NOT NULL,
    PRIMARY KEY (owner, space, name)
) USING heap;

-- The database that may run these jobs.  It is not dumped, and a copy from a
-- template has another OID, so both are held.
CREATE TABLE cron_workflow.home (
    home_id bigint PRIMARY KEY,             -- random, so that no insert waits for another
    activated_at timestamptz,
    database oid NOT NULL
) USING heap;

DROP TABLE cron_workflow.policy_columns, cron_workflow.run_columns, cron_workflow.outcome_columns;

