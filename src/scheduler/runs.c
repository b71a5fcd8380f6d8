/*
 * runs.c
 *		How a run ends, or goes back to be tried again.
 */
#include "postgres.h"

#include "common/pg_prng.h"

#include "catalog/history.h"
#include "scheduler/counts.h"
#include "scheduler/groups.h"
#include "scheduler/follow_up.h"
#include "scheduler/overlap.h"
#include "scheduler/pass.h"
#include "scheduler/retention.h"
#include "scheduler/runs.h"
#include "util/json.h"

static bool
is_failure(RunStatus status)
{
	return status == RUN_FAILED || status == RUN_TIMED_OUT;
}

static void
count_failures(const Job *job, JobState *state, RunStatus status)
{
	if (status == RUN_SUCCEEDED)
		state->failures = 0;
	else if (is_failure(status) && state->failures < PG_INT32_MAX)
		state->failures++;
	state->failing = state->failures > 0 && !state->deleted;

	if (job != NULL && is_failure(status) && job->suspend_after_failures > 0 &&
		state->failures >= job->suspend_after_failures)
	{
		state->halted = true;
		state->next_tick = CW_NO_TIME;
	}
}

static void
update_job(const Entry *entry, const Outcome *outcome)
{
	JobState state;
	Job job;
	bool have_job;

	cw_job_state_load(entry->run.job_id, &state);
	have_job = (state.has_waiting || state.alerted || is_failure(outcome->status)) &&
			   cw_job_get(state.job_id, &job);

	if (outcome->started_at != CW_NO_TIME || is_failure(outcome->status))
	{
		state.last_run_at =
			outcome->started_at != CW_NO_TIME ? outcome->started_at : outcome->finished_at;
		state.last_status = outcome->status;
	}
	if (outcome->status == RUN_SUCCEEDED)
		state.last_success_at = outcome->finished_at;
	count_failures(have_job ? &job : NULL, &state, outcome->status);
	if (have_job && state.alerted)
	{
		state.alerted = outcome->status != RUN_SUCCEEDED;
		cw_job_state_watch(&job, &state, cw_pass.time);
	}
	cw_counts_add_to_job(&state, outcome->status);
	cw_retention_count(&state, entry->run.run_id, outcome);

	if (!entry->waiting && state.active > 0)
		state.active--;
	if (have_job)
		(void) cw_overlap_release(&job, &state);
	cw_job_state_save(&state);
}

void
cw_run_finish(Entry *entry, Outcome *outcome)
{
	Assert(entry->step_id == 0);
	if (outcome->finished_at == CW_NO_TIME)
		outcome->finished_at = cw_pass.time;
	if (outcome->started_at == CW_NO_TIME && outcome->status == RUN_CANCELLED)
		outcome->started_at = entry->started_at;
	if (!entry->recorded)
		cw_history_add_run(&entry->run, entry->idempotency_key, outcome);
	cw_counts_add(&entry->run, outcome);
	cw_entry_delete(entry);

	/* First, since updating the job may prune the run and its input. */
	cw_enqueue_follow_up(&entry->run, outcome);
	if (entry->run.job_id != 0)
		update_job(entry, outcome);
	else
		cw_wake_for_pruning(PRUNE_ONE_OFFS, outcome->finished_at);
}

static bool
should_retry(const Entry *entry, const Outcome *outcome)
{
	Job job;

	return is_failure(outcome->status) &&
		   cw_policy_retries(&entry->run.policy, entry->run.attempt - entry->interruptions,
							 outcome) &&
		   (entry->run.job_id == 0 || cw_job_get(entry->run.job_id, &job));
}

static void
retry(Entry *entry, const Outcome *outcome)
{
	int64 delay =
		cw_policy_retry_delay(&entry->run.policy, entry->run.attempt - entry->interruptions,
							  outcome->retry_after, pg_prng_double(&pg_global_prng_state));

	entry->due_at = cw_time_plus(outcome->finished_at, delay);
	entry->claim = 0;
	cw_entry_leave_queue(entry);
	entry->crashes = 0;
	entry->expires_at = CW_NO_TIME;
	entry->started_at = outcome->started_at;
	entry->error_code = outcome->error_code;
	entry->error = outcome->error;
	cw_entry_save(entry);
}

void
cw_run_attempted(Entry *entry, Outcome *outcome)
{
	if (outcome->finished_at == CW_NO_TIME)
		outcome->finished_at = cw_pass.time;
	entry->run.attempt++;
	if (outcome->status != RUN_SUCCEEDED)
		cw_history_add_attempt(&entry->run, outcome);

	if (!should_retry(entry, outcome))
		cw_run_finish(entry, outcome);
	else if (!entry->cancelled)
		retry(entry, outcome);
	else
	{
		Outcome cancelled = cw_outcome(RUN_CANCELLED, NULL, NULL);

		entry->started_at = outcome->started_at;
		cw_run_finish(entry, &cancelled);
	}
}

void
cw_run_abandon(Entry *entry, Outcome *outcome)
{
	entry->run.attempt++;
	cw_history_add_attempt(&entry->run, outcome);
	if (!is_failure(outcome->status))
		cw_enqueue_on_failure(&entry->run, outcome);
	cw_run_finish(entry, outcome);
}

void
cw_run_record(JobState *state, const Run *run, Outcome *outcome)
{
	outcome->finished_at = cw_pass.time;
	cw_history_add_run(run, NULL, outcome);
	cw_counts_add(run, outcome);
	cw_counts_add_to_job(state, outcome->status);
	cw_retention_count(state, run->run_id, outcome);
}

void
cw_run_drop(JobState *state, const Run *run, RunStatus status, const char *reason, Jsonb *result)
{
	Outcome outcome = cw_outcome(status, NULL, reason);

	outcome.result = result;
	cw_run_record(state, run, &outcome);
}

Jsonb *
cw_missed_result(int64 ticks, TimestampTz until)
{
	JsonbParseState *result = cw_json_begin_object();

	cw_json_put(&result, "ticks", cw_json_int(ticks));
	cw_json_put(&result, "until", cw_json_time(until));
	return cw_json_end_object(&result);
}

void
cw_run_miss(Entry *entry)
{
	Outcome outcome = cw_outcome(RUN_MISSED, NULL, "the run could not start by its deadline");

	if (entry->run.job_id != 0)
		outcome.result = cw_missed_result(1, entry->run.scheduled_at);
	cw_run_finish(entry, &outcome);
}
