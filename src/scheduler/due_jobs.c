/*
 * due_jobs.c
 *		Finds the jobs whose ticks are due.
 *
 * One index has every owner's jobs, in the order of their ticks.  When an owner
 * has more due than its share of a pass can fire, it gets a position of its own
 * to go on from.  The common position moves on past its jobs, which is far
 * quicker than firing them, and so reaches the other owners'.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "scheduler/duties.h"
#include "scheduler/ticks.h"

typedef struct Backlog
{
	Oid owner;
	Position from;
} Backlog;

typedef struct Firing
{
	JobState *state;
	TimestampTz live_since;
} Firing;

static Position common = {DT_NOEND};
static List *backlogs; /* in TopMemoryContext, least recently served first */

/* The @reboot job to go on from, or 0 once all have been looked at. */
static int64 next_reboot;

void
cw_ticks_apply_wakeup(const Wakeup *wakeup)
{
	cw_position_lower(&common, wakeup->tick);
	if (wakeup->sweep == SWEEP_AT_ONCE && next_reboot == 0)
		next_reboot = 1;
}

TimestampTz
cw_ticks_due_at(void)
{
	return backlogs != NIL || next_reboot != 0 ? DT_NOBEGIN : common.time;
}

static Backlog *
find_backlog(Oid owner)
{
	ListCell *cell;

	foreach(cell, backlogs)
	{
		if (((Backlog *) lfirst(cell))->owner == owner)
			return lfirst(cell);
	}
	return NULL;
}

static void
add_backlog(Oid owner, Position from)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	Backlog *backlog = palloc(sizeof(Backlog));

	*backlog = (Backlog){owner, from};
	backlogs = lappend(backlogs, backlog);
	MemoryContextSwitchTo(caller);
}

static Oid
owner_of(const JobState *state)
{
	Job job;

	return OidIsValid(state->owner) || !cw_job_get(state->job_id, &job) ? state->owner : job.owner;
}

static void
fire(void *argument)
{
	Firing *firing = argument;

	cw_job_fire(firing->state, firing->live_since);
}

static void
fire_reboot(void *argument)
{
	Firing *firing = argument;

	cw_job_fire_reboot(firing->state, firing->live_since);
}

/* Fires a backlog's jobs, or if that is NULL those of owners that have none.  Returns where it
 * stopped. */
static Position
fire_from(Position from, const Backlog *only, TimestampTz live_since)
{
	RowScan *scan = cw_scan_row_by_row(cw_job_state_scan_ticks(from.time, from.id));
	Position stop = CW_POSITION_NONE;
	JobState state;

	while (cw_scan_next(scan, &state))
	{
		Position position = {state.next_tick, state.job_id};
		Oid owner = owner_of(&state);
		Backlog *backlog = find_backlog(owner);

		if (state.next_tick > cw_pass.time ||
			!(only != NULL ? cw_owner_has_time(only->owner) : cw_duty_has_time()))
		{
			stop = position;
			break;
		}
		if (backlog != only)
		{
			if (only == NULL)
				cw_position_lower(&backlog->from, position);
		}
		else if (only == NULL && !cw_owner_has_time(owner))
			add_backlog(owner, position);
		else
			(void) cw_row_do((RowId){ROW_JOB, 0, state.job_id}, owner, fire,
							 &(Firing){&state, live_since});
	}
	cw_scan_end(scan);
	return stop;
}

static void
fire_backlogs(TimestampTz live_since)
{
	for (int turns = list_length(backlogs); turns > 0 && cw_duty_has_time(); turns--)
	{
		Backlog *backlog = linitial(backlogs);
		MemoryContext caller;

		backlog->from = fire_from(backlog->from, backlog, live_since);
		caller = MemoryContextSwitchTo(TopMemoryContext);
		backlogs = list_delete_first(backlogs);
		if (backlog->from.time <= cw_pass.time)
			backlogs = lappend(backlogs, backlog);
		else
			pfree(backlog);
		MemoryContextSwitchTo(caller);
	}
}

static void
fire_reboots(TimestampTz started_at)
{
	RowScan *scan = cw_scan_row_by_row(cw_job_state_scan_ticks(CW_AT_REBOOT, next_reboot));
	JobState state;

	next_reboot = 0;
	while (next_reboot == 0 && cw_scan_next(scan, &state))
	{
		if (!cw_duty_has_time())
			next_reboot = state.job_id;
		else if (state.epoch != cw_epoch())
			(void) cw_row_do((RowId){ROW_JOB, 0, state.job_id}, state.owner, fire_reboot,
							 &(Firing){&state, started_at});
	}
	cw_scan_end(scan);
}

void
cw_fire_ticks(TimestampTz enabled_since, TimestampTz activated_at)
{
	TimestampTz live_since = Max(enabled_since, activated_at);

	if (cw_ticks_due_at() > cw_pass.time)
		return;
	cw_duty_begin(DUTY_TICKS);
	fire_backlogs(live_since);
	cw_duty_renew();
	if (common.time <= cw_pass.time)
		common = fire_from(common, NULL, live_since);
	if (next_reboot != 0)
		fire_reboots(enabled_since);
}
