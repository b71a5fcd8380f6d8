/*
 * overlap.c
 *		Decides which of a job's runs may be unfinished at once.
 *
 * A job's unfinished run is either active, and then free to be claimed, or
 * waiting for its turn.  Users' calls add only waiting runs, since they cannot
 * know what will be active when they commit.
 */
#include "postgres.h"

#include "catalog/unwritten.h"
#include "scheduler/overlap.h"
#include "scheduler/pass.h"
#include "scheduler/shares.h"

/* The job's oldest such run from a position on, without its text and JSON. */
static bool
first_run(int64 job_id, bool waiting, RunOrigin origin, Position from, Entry *entry)
{
	return cw_first_entry_not_set_aside(cw_entry_scan_job(job_id, waiting, origin, from), entry);
}

static bool
last_run(int64 job_id, bool waiting, RunOrigin origin, Entry *entry)
{
	RowScan *scan = cw_entry_scan_job(job_id, waiting, origin, CW_POSITION_FIRST);
	bool found;

	scan->direction = BackwardScanDirection;
	scan->narrow = true;
	found = cw_scan_next(scan, entry);
	cw_scan_end(scan);
	return found;
}

/* turn_at is CW_NO_TIME for a run that has waited only for us, which counts as lateness. */
static void
activate(JobState *state, int64 run_id, TimestampTz turn_at)
{
	RowId outer = cw_row_enter((RowId){ROW_RUN, 0, run_id});
	Entry entry;

	if (cw_entry_get(run_id, 0, &entry) && entry.waiting)
	{
		Assert(entry.claim == 0);
		entry.waiting = false;
		entry.run.start_delay = Max(entry.due_at, turn_at) - entry.run.scheduled_at;
		entry.due_at = Max(entry.due_at, cw_pass.time);
		cw_entry_save(&entry);
		state->active++;
	}
	cw_row_leave(outer);
}

/* Under "allow", only the runs of a series wait for one another. */
static bool
may_start(const Job *job, const JobState *state, RunOrigin origin)
{
	if (state->active == 0)
		return true;
	return job->concurrency == CONCURRENCY_ALLOW &&
		   (origin != ORIGIN_SERIES || !last_run(job->job_id, false, ORIGIN_SERIES, NULL));
}

/* The head of the line is remembered, so as not to walk the dead rows before it each time. */
static void
rewind_line(JobState *state)
{
	state->waiting_from = CW_NO_TIME;
	state->waiting_from_id = 0;
}

/* Moves the head of the line to the oldest waiting run.  Returns the oldest that may start, or 0.
 */
static int64
next_to_start(const Job *job, JobState *state)
{
	Position from = {state->waiting_from, state->waiting_from_id};
	Position head = CW_POSITION_NONE;
	Position next = CW_POSITION_NONE;

	for (RunOrigin origin = 0; origin < CW_ORIGINS; origin++)
	{
		Entry entry;

		if (!first_run(job->job_id, true, origin, from, &entry))
			continue;
		cw_position_lower(&head, (Position){entry.run.scheduled_at, entry.run.run_id});
		if (may_start(job, state, origin))
			cw_position_lower(&next, (Position){entry.run.scheduled_at, entry.run.run_id});
	}
	state->has_waiting = head.id != 0;
	state->waiting_from = state->has_waiting ? head.time : CW_NO_TIME;
	state->waiting_from_id = head.id;
	return next.id;
}

static bool
release(const Job *job, JobState *state, TimestampTz turn_at)
{
	int64 run_id;

	while (state->has_waiting && (run_id = next_to_start(job, state)) != 0)
	{
		activate(state, run_id, turn_at);
		if (job->concurrency == CONCURRENCY_ALLOW && !cw_row_has_time())
			return false;
	}
	return true;
}

bool
cw_overlap_release(const Job *job, JobState *state)
{
	return release(job, state, cw_pass.time);
}

static bool
must_skip(const Job *job, const JobState *state)
{
	if (job->concurrency == CONCURRENCY_FORBID)
		return state->active > 0;
	return job->concurrency == CONCURRENCY_QUEUE && state->has_waiting &&
		   last_run(job->job_id, true, ORIGIN_TICK, NULL);
}

bool
cw_overlap_add_tick(const Job *job, JobState *state, Entry *entry)
{
	if (entry->origin == ORIGIN_TICK && must_skip(job, state))
		return false;
	entry->waiting = !may_start(job, state, entry->origin);
	state->has_waiting |= entry->waiting;
	state->active += !entry->waiting;
	if (entry->run.scheduled_at < state->waiting_from)
		rewind_line(state);
	cw_entry_add(entry, cw_pass.time);
	return true;
}

bool
cw_overlap_is_outdated(int64 job_id, int64 run_id)
{
	Entry entry;

	return (last_run(job_id, true, ORIGIN_TICK, &entry) && entry.run.run_id > run_id) ||
		   (last_run(job_id, true, ORIGIN_REQUEST, &entry) && entry.run.run_id > run_id);
}

void
cw_overlap_admit(const Job *job, JobState *state, int64 run_id)
{
	if (job->concurrency == CONCURRENCY_ALLOW && run_id != 0)
		activate(state, run_id, CW_NO_TIME);
	else
	{
		state->has_waiting = true;
		rewind_line(state);
		(void) release(job, state, CW_NO_TIME);
	}
}
