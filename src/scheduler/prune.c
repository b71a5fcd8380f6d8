/*
 * prune.c
 *		Deletes the history that has expired, or is over its job's limits.
 */
#include "postgres.h"

#include "catalog/event.h"
#include "catalog/given_key.h"
#include "catalog/large_action.h"
#include "ipc/settings.h"
#include "scheduler/duties.h"
#include "scheduler/retention.h"

/* Runs are left to expire for this long, so that one pass prunes many. */
#define PRUNE_INTERVAL (2 * USECS_PER_SEC)

/* Few enough to be quick even if each has the largest payload. */
#define EVENTS_PER_PASS 200

typedef struct Pruning
{
	void *row;
	bool done;
} Pruning;

static TimestampTz oldest = DT_NOEND; /* of all finished_at and prune_from */
static TimestampTz oldest_one_off = DT_NOEND;
static TimestampTz oldest_event = DT_NOEND;
static TimestampTz not_before = DT_NOBEGIN;
static bool sweep_wanted;

static void
prune_job(void *argument)
{
	Pruning *pruning = argument;
	JobState *state = pruning->row;

	pruning->done = cw_retention_prune_job(state);

	/* A run that finishes later will give the job a state again. */
	if (state->deleted && state->prune_from == CW_NO_TIME)
		cw_table_delete(&cw_job_state_table, state);
	else
		cw_job_state_save(state);
}

/* Sets "oldest" to the earliest prune_from that it did not reach.  False if it ran out of time. */
static bool
prune_jobs(void)
{
	RowScan *scan = cw_scan_row_by_row(cw_job_state_scan_prunable());
	JobState state;
	Pruning pruning = {&state, true};

	oldest = DT_NOEND;
	while (oldest == DT_NOEND && cw_scan_next(scan, &state))
	{
		pruning.done &= cw_owner_has_time(InvalidOid);
		if (state.prune_from > cw_retention_horizon() || !pruning.done)
			oldest = state.prune_from;
		else
			(void) cw_row_do((RowId){ROW_JOB, 0, state.job_id}, InvalidOid, prune_job, &pruning);
	}
	cw_scan_end(scan);
	return pruning.done;
}

static void
prune_one_off(void *argument)
{
	Pruning *pruning = argument;

	pruning->done = cw_retention_delete(pruning->row);
}

/* In the order in which they finished.  False if it ran out of time. */
static bool
prune_one_offs(void)
{
	RowScan *scan = cw_scan_row_by_row(cw_history_scan_one_offs(oldest_one_off));
	bool has_time = true;
	FinishedRun run;

	oldest_one_off = DT_NOEND;
	while (cw_scan_next(scan, &run))
	{
		bool reached = run.outcome.finished_at <= cw_retention_horizon() && has_time;
		Pruning pruning = {&run, false};

		if (reached && cw_row_do((RowId){ROW_HISTORY, 0, run.run.run_id}, run.run.owner,
								 prune_one_off, &pruning) == ROW_IS_SET_ASIDE)
			continue;
		if (!pruning.done)
			oldest_one_off = Min(oldest_one_off, run.outcome.finished_at);
		if (!reached)
			break;
		has_time = cw_duty_has_time();
	}
	cw_scan_end(scan);
	return has_time;
}

/* Events are kept for a day even if history is not.  False if there are more to delete. */
static bool
prune_events(void)
{
	int64 longer = Max(USECS_PER_DAY - cw_history_ttl * USECS_PER_SEC, 0);
	int budget = EVENTS_PER_PASS;

	oldest_event = cw_event_prune(oldest_event, cw_retention_horizon() - longer, &budget);
	oldest = Min(oldest, cw_time_plus(oldest_event, longer));
	return budget > 0;
}

static bool
prune_keys(void)
{
	int budget = CW_BATCH;
	TimestampTz oldest_key = cw_given_keys_prune(cw_pass.time, &budget);

	oldest = Min(oldest, oldest_key);
	return budget >= 0;
}

void
cw_prune(void)
{
	bool done;

	if (cw_prune_due_at() > cw_pass.time)
		return;
	cw_duty_begin(DUTY_PRUNING);
	done = prune_jobs();
	done &= prune_one_offs();
	done &= prune_events();
	if (sweep_wanted)
		cw_large_actions_sweep();
	sweep_wanted = false;
	done &= prune_keys();
	oldest = Min(oldest, oldest_one_off);
	not_before = done ? cw_pass.time + PRUNE_INTERVAL : DT_NOBEGIN;
}

void
cw_prune_apply_wakeup(const Wakeup *wakeup)
{
	if (wakeup->sweep != SWEEP_NONE)
	{
		sweep_wanted = true;
		oldest = not_before = DT_NOBEGIN;
	}
	for (Pruned kind = 0; kind < CW_PRUNED_KINDS; kind++)
		oldest = Min(oldest, wakeup->pruning[kind]);
	oldest_one_off = Min(oldest_one_off, wakeup->pruning[PRUNE_ONE_OFFS]);
	oldest_event = Min(oldest_event, wakeup->pruning[PRUNE_EVENTS]);
}

TimestampTz
cw_prune_due_at(void)
{
	return Max(cw_time_plus(oldest, cw_history_ttl * USECS_PER_SEC), not_before);
}
