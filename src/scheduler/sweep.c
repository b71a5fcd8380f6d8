/*
 * sweep.c
 *		Searches the indexes for the work that no wake-up has named.
 *
 * What it finds becomes a wake-up.  The duties keep their positions meanwhile,
 * so however many dead rows there are to pass, other work goes on.
 */
#include "postgres.h"

#include "catalog/walk.h"
#include "scheduler/duties.h"
#include "scheduler/fronts.h"

/* A poll is only a safeguard, so it gets a hundredth of the time for each index. */
#define DEAD_ROWS_PER_POLL_PIECE 2000
#define POLL_PAUSE (200 * CW_MSEC)

typedef struct Search
{
	bool wanted; /* there may be work that we have not been told of, from this time on: */
	TimestampTz since;
	Walk walk;
	Walk poll;
} Search;

typedef union Row
{
	Entry entry;
	QueueState group;
} Row;

static Search searches[CW_WORK_INDEXES];
static TimestampTz poll_goes_on_at;

static void
want(WorkIndex index, TimestampTz since)
{
	Search *search = &searches[index];

	if (since == DT_NOEND)
		return;
	search->since = search->wanted ? Min(search->since, since) : since;
	search->wanted = true;
}

void
cw_sweep_apply_wakeup(const Wakeup *wakeup)
{
	want(INDEX_LANES, wakeup->other_lanes);
	want(INDEX_ARRIVALS, wakeup->other_queues);
	want(INDEX_LATER, wakeup->other_queues);
	if (wakeup->sweep == SWEEP_NONE)
		return;

	poll_goes_on_at = DT_NOBEGIN;
	for (WorkIndex index = 0; index < CW_WORK_INDEXES; index++)
	{
		if (wakeup->sweep == SWEEP_AT_ONCE)
		{
			want(index, DT_NOBEGIN);
			searches[index].poll.under_way = false;
		}
		else if (!searches[index].poll.under_way)
			cw_walk_begin(&searches[index].poll, index, DT_NOBEGIN);
	}
}

/* A long run would otherwise send its lane back over all that has finished since it started. */
static bool
is_unclaimed(const void *row)
{
	return !cw_entry_is_claimed(row);
}

static bool
find(Walk *walk)
{
	bool reads_row = walk->index == INDEX_LANES || walk->index == INDEX_TURNS;
	Position at;
	Row row;

	if (!cw_walk_next(walk, walk->index == INDEX_LANES ? is_unclaimed : NULL,
					  reads_row ? &row : NULL))
		return false;
	at = walk->position;
	switch (walk->index)
	{
		case INDEX_REQUESTS:
			cw_wake_for_request(at.time);
			break;
		case INDEX_TICKS:
			cw_wake_for_tick(at.time, at.id);
			break;
		case INDEX_LANES:
			cw_wake_for_lane(cw_entry_lane(&row.entry), at);
			break;
		case INDEX_ARRIVALS:
		case INDEX_LATER:
			cw_wake_for_queue(walk->keys[0], at);
			break;
		case INDEX_TURNS:
			(void) cw_front_note_turn(&row.group);
			cw_busy_queue(row.group.queue_id)->open_at = DT_NOBEGIN;
			break;
		case INDEX_EXPIRIES:
			cw_wake_for_expiry(at.time, at.id);
			break;
		case INDEX_ALERTS:
			cw_wake_for_alert(at.time, at.id);
			break;
		case INDEX_ONE_OFFS:
			cw_wake_for_pruning(PRUNE_ONE_OFFS, at.time);
			break;
		case INDEX_EVENTS:
			cw_wake_for_pruning(PRUNE_EVENTS, at.time);
			break;
	}
	return true;
}

void
cw_sweep_begin_pass(void)
{
	bool polls = poll_goes_on_at <= cw_pass.time;

	for (WorkIndex index = 0; index < CW_WORK_INDEXES; index++)
	{
		searches[index].walk.budget = CW_MOST_DEAD_ROWS;
		searches[index].poll.budget = polls ? DEAD_ROWS_PER_POLL_PIECE : 0;
	}
	if (polls)
		poll_goes_on_at = cw_pass.time + POLL_PAUSE;
}

bool
cw_sweep_find(void)
{
	for (WorkIndex index = 0; index < CW_WORK_INDEXES; index++)
	{
		Search *search = &searches[index];

		if (find(&search->walk) || find(&search->poll))
			return true;

		/* One that is under way may have passed the new work, but to restart it could go on for
		 * ever. */
		if (search->wanted && search->since <= cw_pass.time && !search->walk.under_way)
		{
			search->wanted = false;
			cw_walk_begin(&search->walk, index, search->since);
			if (find(&search->walk))
				return true;
		}
	}
	return false;
}

TimestampTz
cw_sweep_due_at(void)
{
	TimestampTz due = DT_NOEND;

	for (WorkIndex index = 0; index < CW_WORK_INDEXES; index++)
	{
		const Search *search = &searches[index];

		if (search->walk.under_way)
			return DT_NOBEGIN;
		if (search->wanted)
			due = Min(due, search->since);
		if (search->poll.under_way)
			due = Min(due, poll_goes_on_at);
	}
	return due;
}
