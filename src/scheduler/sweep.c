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
	bool walked;   /* to the end, at least once */
	Position from; /* of the next walk, or CW_POSITION_NONE; a new scheduler sets it to the first */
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

void
cw_sweep_apply_wakeup(const Wakeup *wakeup)
{
	cw_position_lower(&searches[INDEX_LANES].from, wakeup->other_lanes);
	cw_position_lower(&searches[INDEX_ARRIVALS].from, wakeup->other_queues);
	cw_position_lower(&searches[INDEX_LATER].from, wakeup->other_queues);
	if (wakeup->sweep == SWEEP_NONE)
		return;

	poll_goes_on_at = DT_NOBEGIN;
	for (WorkIndex index = 0; index < CW_WORK_INDEXES; index++)
	{
		if (wakeup->sweep == SWEEP_AT_ONCE)
		{
			cw_position_lower(&searches[index].from, CW_POSITION_FIRST);
			searches[index].poll.under_way = false;
		}
		else if (!searches[index].poll.under_way)
			cw_walk_begin(&searches[index].poll, index, CW_POSITION_FIRST);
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
	WorkIndex index = walk->index;
	bool reads_row = index == INDEX_LANES || index == INDEX_TURNS;
	Position at;
	Row row;

	if (!cw_walk_next(walk, index == INDEX_LANES ? is_unclaimed : NULL, reads_row ? &row : NULL))
		return false;
	at = walk->position;
	switch (index)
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

static bool
walk_on(Search *search)
{
	bool was_under_way = search->walk.under_way;
	bool found = find(&search->walk);

	search->walked |= was_under_way && !search->walk.under_way;
	return found;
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

		if (walk_on(search) || find(&search->poll))
			return true;

		/* A walk is never restarted, or frequent wake-ups would keep it from its end. */
		if (search->from.time <= cw_pass.time && !search->walk.under_way)
		{
			cw_walk_begin(&search->walk, index, search->from);
			search->from = CW_POSITION_NONE;
			if (walk_on(search))
				return true;
		}
	}
	return false;
}

bool
cw_sweep_has_seen_all(void)
{
	for (WorkIndex index = 0; index < CW_WORK_INDEXES; index++)
	{
		if (!searches[index].walked)
			return false;
	}
	return true;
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
		due = Min(due, search->from.time);
		if (search->poll.under_way)
			due = Min(due, poll_goes_on_at);
	}
	return due;
}
