/*
 * turns.c
 *		Claims the entries that wait in queues, as limits allow and with groups in turn.
 *
 * A group whose next entry could start has a turn, which is a time in an index.
 * Once served it gets a new turn at the back.  A group that is held back has no
 * turn or a later one, so the scheduler never has to pass over it.
 */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "scheduler/duties.h"
#include "scheduler/fronts.h"
#include "scheduler/groups.h"
#include "scheduler/guard.h"
#include "scheduler/sift.h"

/* About as many as a page of the index holds. */
#define MOST_READ_AHEAD 128

/* A group that has its turns in a round. */
typedef struct Taker
{
	const char *key;
	int turns;
	List *ahead; /* its next entries, read narrowly */
} Taker;

/* What one queue does at one priority in a pass. */
typedef struct Round
{
	BusyQueue *queue;
	Priority priority;
	Oid owner;
	TimestampTz now;
	List *served; /* the takers that have had a turn, and may want another */
	MemoryContext scratch;
} Round;

static Group *
whole_of(const Round *round)
{
	return cw_group_get((GroupId){round->queue->id, NULL});
}

static bool
may_go_on(Round *round)
{
	round->now = GetCurrentTimestamp();
	return cw_group_open_at(whole_of(round), round->now) <= round->now &&
		   cw_owner_has_time(round->owner);
}

/* A workflow has started by now, where any other entry is only claimed. */
static void
note_start(RateUse *use, const Entry *entry, TimestampTz now)
{
	cw_rate_note_claim(use, entry->due_at, now);
	if (entry->claim == 0 && use->spacing != 0)
	{
		use->unstarted--;
		cw_rate_note_starts(use, 1, entry->started_at);
	}
}

typedef struct Start
{
	Entry *entry;
	Dispatch dispatch;
} Start;

static void
admit(void *argument)
{
	Start *start = argument;
	Entry *entry = start->entry;
	Group *group = cw_group_get(cw_group_of(entry));
	TimestampTz now = GetCurrentTimestamp();

	if (!cw_table_fetch(&cw_entry_table, &entry->tid, entry))
		elog(ERROR, "run " INT64_FORMAT " has vanished", entry->run.run_id);
	cw_entry_enter_limits(entry);
	start->dispatch = cw_dispatch(entry, cw_lane_has_place(cw_entry_lane(entry)));
	if (start->dispatch == DISPATCH_NO_ROOM)
	{
		cw_entry_leave_queue(entry);
		return;
	}
	group->state.turn_at = now;
	if (start->dispatch == DISPATCH_CLAIMED || entry->started_at >= now)
	{
		note_start(&group->state.use, entry, now);
		note_start(&group->whole->state.use, entry, now);
	}
}

/* False if the entry is locked or set aside.  Nothing will tell us when that ends. */
static bool
try_to_start(Entry *entry, Dispatch *dispatch)
{
	LaneId lane = cw_entry_lane(entry);
	Start start = {entry};

	if (cw_row_is_set_aside((RowId){ROW_RUN, 0, entry->run.run_id}) ||
		!cw_table_lock(&cw_entry_table, entry, false) ||
		cw_row_do((RowId){ROW_RUN, entry->step_id, entry->run.run_id}, lane.owner, admit, &start) !=
			ROW_DONE)
		return false;
	cw_lane_note_queue_start(lane, start.dispatch);
	*dispatch = start.dispatch;
	return true;
}

/*
 * To begin a scan costs as much as to claim an entry.  So a group that keeps getting
 * turns has as many entries read at once as it has had turns.
 */
static void
read_ahead(Taker *taker, const Group *group)
{
	RowScan *scan = cw_line_scan_by_age(group->id, group->state.from);
	Entry entry;

	scan->narrow = true;
	while (list_length(taker->ahead) < Min(taker->turns, MOST_READ_AHEAD) &&
		   cw_scan_next(scan, &entry))
		taker->ahead = lappend(taker->ahead, memcpy(palloc(sizeof(Entry)), &entry, sizeof(Entry)));
	cw_scan_end(scan);
}

/* False if the group has none that it could start now. */
static bool
next_entry(Round *round, Taker *taker, Entry *next)
{
	Group *group = cw_group_get((GroupId){round->queue->id, taker->key});

	/* Reading ahead would move the group's position past an entry that is set aside. */
	if (group->queue->ordered || taker->turns < 2 || cw_pass.has_set_aside)
		return cw_group_next(group, round->now, next) <= round->now;
	if (cw_group_open_at(group, round->now) > round->now)
		return false;
	if (taker->ahead == NIL)
		read_ahead(taker, group);
	if (taker->ahead == NIL)
		return false;
	*next = *(Entry *) linitial(taker->ahead);
	taker->ahead = list_delete_first(taker->ahead);
	group->state.from = cw_line_place(next);
	return next->due_at <= round->now;
}

/*
 * If the group cannot use its turn, it has been touched all the same, so
 * cw_groups_write() will find it the right front and time.
 */
static void
take_turn(Round *round, Taker *taker)
{
	MemoryContext caller;
	Dispatch dispatch;
	bool started;
	Entry next;

	if (!next_entry(round, taker, &next) || next.run.policy.priority != round->priority ||
		!cw_lane_has_room_for_queue(cw_entry_lane(&next)))
		return;
	MemoryContextReset(round->scratch);
	caller = MemoryContextSwitchTo(round->scratch);
	started = try_to_start(&next, &dispatch);
	MemoryContextSwitchTo(caller);
	taker->turns++;

	/* An entry that found no room is still first in line, so those read ahead must not pass it. */
	if (started && dispatch == DISPATCH_NO_ROOM)
	{
		taker->ahead = NIL;
		taker->turns = 0;
	}
	if (started)
		round->served = lappend(round->served, taker);
	else
		cw_group_get((GroupId){round->queue->id, taker->key})->not_before =
			round->now + CW_LOOK_AGAIN;
}

/* The heap has the front with the earliest turn on top. */
static int
compare_fronts(Datum a, Datum b, void *argument)
{
	TimestampTz first = ((Front *) DatumGetPointer(a))->from.time;
	TimestampTz second = ((Front *) DatumGetPointer(b))->from.time;

	return first < second ? 1 : first > second ? -1 : 0;
}

static bool
is_open(const Front *front, TimestampTz now)
{
	return front->lane.number != CW_LANE_UPKEEP && front->from.time <= now &&
		   cw_lane_has_room_for_queue(front->lane);
}

/* Moves the front on to its first group, and returns that group's key. */
static const char *
first_group(Front *front)
{
	RowScan *scan = cw_queue_state_scan_turns(front->key.queue_id, front->lane, front->from);
	QueueState state;
	bool found = cw_scan_next(scan, &state);

	cw_scan_end(scan);
	front->from = found ? (Position){state.turn_at, state.hash} : CW_POSITION_NONE;
	return found ? state.group_key : NULL;
}

/*
 * Gives the waiting groups a turn each, and returns whether it got to the end.
 * Those in a lane with no room keep their places.
 */
static bool
first_turns(Round *round, List *fronts)
{
	binaryheap *heap = binaryheap_allocate(list_length(fronts), compare_fronts, NULL);
	TimestampTz began = round->now;
	ListCell *cell;

	foreach(cell, fronts)
		binaryheap_add(heap, PointerGetDatum(lfirst(cell)));
	while (!binaryheap_empty(heap) && may_go_on(round))
	{
		Front *front = (Front *) DatumGetPointer(binaryheap_first(heap));
		const char *key;
		Taker *taker;

		if (!is_open(front, began))
		{
			(void) binaryheap_remove_first(heap);
			continue;
		}
		key = first_group(front);
		binaryheap_replace_first(heap, PointerGetDatum(front));
		if (front->from.time > began || DatumGetPointer(binaryheap_first(heap)) != (Pointer) front)
			continue;
		front->from.id++;
		taker = palloc0(sizeof(Taker));
		taker->key = key;
		take_turn(round, taker);
	}
	return binaryheap_empty(heap);
}

/* The groups that were served go round again, without being written in between. */
static void
further_turns(Round *round)
{
	for (int i = 0; i < list_length(round->served) && may_go_on(round); i++)
		take_turn(round, list_nth(round->served, i));
}

static TimestampTz
sift_at(const Front *front)
{
	TimestampTz at = Max(front->unsifted.time, cw_time_plus(front->from.time, CW_SIFT_AFTER));

	return at != DT_NOEND && front->lane.number != CW_LANE_UPKEEP && cw_lane_is_clogged(front->lane)
			   ? at
			   : DT_NOEND;
}

/* Was it only the end of its share of the pass that stopped the front? */
static bool
is_unfinished(const Front *front, TimestampTz now)
{
	return front->lane.number == CW_LANE_WORKFLOW ? front->from.time <= now : is_open(front, now);
}

/* Those that can be served, or are to be sifted.  None can while a higher priority has more. */
static List *
open_fronts(BusyQueue *queue, Priority priority, TimestampTz now)
{
	List *fronts = NIL;
	dlist_iter iter;

	if (queue->behind || queue->open_at > now)
		return NIL;
	dlist_foreach(iter, &queue->fronts)
	{
		Front *front = dlist_container(Front, node, iter.cur);

		if (front->lane.priority < priority && is_unfinished(front, now))
			return NIL;
		if (front->lane.priority == priority &&
			(is_open(front, now) || sift_at(front) <= cw_pass.time))
			fronts = lappend(fronts, front);
	}
	return fronts;
}

static void
serve(Round *round, List *fronts)
{
	ListCell *cell;

	round->owner = ((Front *) linitial(fronts))->lane.owner;
	if (!cw_owner_has_time(round->owner) || cw_requests_hold_back(round->owner))
		return;
	foreach(cell, fronts)
	{
		Front *front = lfirst(cell);

		if (sift_at(front) <= cw_pass.time)
			front->unsifted = cw_sift_groups(front);
	}
	round->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "cron_workflow turn", ALLOCSET_DEFAULT_SIZES);
	if (first_turns(round, fronts))
		further_turns(round);
	MemoryContextDelete(round->scratch);
	cw_groups_write();
	if (round->served != NIL)
		dlist_move_tail(&cw_busy_queues, &round->queue->node);
}

void
cw_queues_claim(Priority priority)
{
	bool begun = false;
	ListCell *cell;

	foreach(cell, cw_busy_queue_list())
	{
		Round round = {.queue = lfirst(cell), .priority = priority, .now = GetCurrentTimestamp()};
		List *fronts = open_fronts(round.queue, priority, round.now);

		if (fronts == NIL)
			continue;
		if (!begun)
			cw_duty_begin(DUTY_QUEUES);
		begun = true;
		serve(&round, fronts);
	}
}

/* A queue that is full, or whose lanes are, is woken by the end of a claim. */
TimestampTz
cw_queues_due_at(void)
{
	TimestampTz due = DT_NOEND;
	dlist_iter queues;
	dlist_iter fronts;

	dlist_foreach(queues, &cw_busy_queues)
	{
		BusyQueue *queue = dlist_container(BusyQueue, node, queues.cur);

		due = Min(due, queue->arrivals_from.time);
		dlist_foreach(fronts, &queue->fronts)
		{
			Front *front = dlist_container(Front, node, fronts.cur);
			TimestampTz at = Max(front->from.time, queue->open_at);

			if (front->lane.number == CW_LANE_UPKEEP)
				due = Min(due, front->from.time);
			else if (at < due && cw_lane_has_room_for_queue(front->lane))
				due = at;
			else if (at < due)
			{
				at = sift_at(front);
				due = Min(due, Max(at, queue->open_at));
			}
		}
	}
	return due;
}
