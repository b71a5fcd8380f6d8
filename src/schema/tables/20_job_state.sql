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
    last_status text,
    fired bigint[],                         -- which ticks have, if they can move: schedule/moves.h
    failed_at timestamptz,                  -- last_run_at of its latest failure, until a success
    owner cron_workflow.role,               -- a copy from job; NULL if 0.1.0 last wrote the row
    total_succeeded bigint,                 -- in these three, NULL stands for 0
    total_failed bigint,
    total_dropped bigint,
    resumed_at timestamptz,
    alert_at timestamptz,                   -- it is not overdue before this: see scheduler/alerts.c
    alerted boolean NOT NULL DEFAULT false  -- since it became overdue
) USING heap WITH (fillfactor = 42, vacuum_truncate = off, autovacuum_vacuum_cost_delay = 0);

CREATE INDEX job_state_tick_idx ON cron_workflow.job_state (next_tick, job_id)
    WHERE next_tick IS NOT NULL;
CREATE INDEX job_state_prune_idx ON cron_workflow.job_state (prune_from)
    WHERE prune_from IS NOT NULL;
CREATE INDEX job_state_failing_idx ON cron_workflow.job_state (job_id) WHERE failing;
CREATE INDEX job_state_alert_idx ON cron_workflow.job_state (alert_at, job_id)
    WHERE alert_at IS NOT NULL;
CREATE INDEX job_state_alerted_idx ON cron_workflow.job_state (job_id) WHERE alerted;

-- A job that is restored from a dump of 0.1.0 may be failing and have no failed_at yet.
CREATE INDEX job_state_failed_idx ON cron_workflow.job_state (failed_at DESC NULLS LAST)
    WHERE failed_at IS NOT NULL OR failing;
