/*
 * lanes.c
 *		Chooses which due entries to claim, and how many.
 *
 * Each lane of each owner has its own position in the index of due entries, and
 * its own window of claims.  The lane that was served longest ago goes first.  A
 * lane is split by priority, and each part has only the room that higher ones leave.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "catalog/unwritten.h"
#include "scheduler/attempts.h"
#include "scheduler/duties.h"
#include "scheduler/sift.h"
#include "scheduler/window.h"

typedef struct Lane
{
	LaneId id;
	dlist_node node;
	Position from; /* unclaimed entries begin here, at a walk, or at "skipped" */
	Position walk; /* see claim_lane() */
	Position next_walk;
	Position unsifted;		/* see sift.c */
	Position skipped;		/* the first entry that was passed over */
	TimestampTz revisit_at; /* when to go back to that */
	bool stalled;			/* nothing behind that may be claimed until then */
	bool queue_went_last;	/* so the entries that have no queue are next */
	Window window;
	int left; /* of its room, in the pass numbered left_in */
	uint64 left_in;
} Lane;

static HTAB *lanes_by_id;
static dlist_head lanes = DLIST_STATIC_INIT(lanes); /* least recently served first */

static uint64 pass_number = 1;

static Lane *
get_lane(LaneId id)
{
	bool found;
	Lane *lane = hash_search(lanes_by_id, &id, HASH_ENTER, &found);

	if (!found)
	{
		*lane = (Lane){.id = id,
					   .from = CW_POSITION_NONE,
					   .walk = CW_POSITION_NONE,
					   .next_walk = CW_POSITION_NONE,
					   .unsifted = CW_POSITION_NONE,
					   .skipped = CW_POSITION_NONE,
					   .revisit_at = DT_NOEND};
		dlist_push_head(&lanes, &lane->node);
	}
	return lane;
}

void
cw_lanes_init(void)
{
	HASHCTL control = {.keysize = sizeof(LaneId), .entrysize = sizeof(Lane)};
	ListCell *cell;

	lanes_by_id = hash_create("cron_workflow lanes", 16, &control, HASH_ELEM | HASH_BLOBS);
	foreach(cell, cw_claims_of_passes(cw_pass.database))
		get_lane(((Claim *) lfirst(cell))->lane)->window.claimed++;
}

static Lane *
at_priority(const Lane *lane, Priority priority)
{
	LaneId id = {lane->id.owner, lane->id.number, priority};

	return priority != lane->id.priority ? hash_search(lanes_by_id, &id, HASH_FIND, NULL) : NULL;
}

static int
room(Lane *lane)
{
	Window window = lane->window;

	if (lane->left_in == pass_number)
		return lane->left;
	for (Priority priority = PRIORITY_HIGH; priority <= PRIORITY_LOW; priority++)
	{
		Lane *other = at_priority(lane, priority);

		if (other == NULL)
			continue;

		/* A higher part may have run out of time before it filled the window. */
		if (priority < lane->id.priority && other->from.time <= cw_pass.time && !other->stalled)
			return 0;
		cw_window_add(&window, &other->window, priority < lane->id.priority);
	}
	return cw_window_room(&window, lane->id.number);
}

/*
 * Once a priority has filled its window, it may have more due than it could claim.
 * Those would start after the lower claims that are waiting, so these go back.
 */
static void
use_room(Lane *lane, Dispatch dispatch)
{
	if (dispatch == DISPATCH_NO_ROOM)
		return;
	lane->left = room(lane) - 1;
	lane->left_in = pass_number;
	lane->window.claimed += dispatch == DISPATCH_CLAIMED;
	for (Priority priority = lane->id.priority + 1; lane->left == 0 && priority <= PRIORITY_LOW;
		 priority++)
	{
		Lane *lower = at_priority(lane, priority);

		if (lower != NULL && lower->window.claimed > 0)
			cw_claims_withdraw_below(cw_pass.database, lane->id);
	}
}

static void
note_entry(LaneId id, Position position)
{
	Lane *lane = get_lane(id);

	cw_position_lower(&lane->from, position);
	cw_position_lower(&lane->unsifted, position);
}

static bool
is_clogged(Lane *lane)
{
	return lane->id.number >= CW_FIRST_HTTP_LANE &&
		   cw_window_is_slow(&lane->window, lane->id.number) && room(lane) == 0;
}

static TimestampTz
sift_at(Lane *lane)
{
	TimestampTz at = Max(lane->unsifted.time, cw_time_plus(lane->from.time, CW_SIFT_AFTER));

	return at != DT_NOEND && is_clogged(lane) ? at : DT_NOEND;
}

void
cw_lanes_apply_wakeup(const Wakeup *wakeup)
{
	for (int i = 0; i < wakeup->nlanes; i++)
		note_entry(wakeup->lanes[i].id, wakeup->lanes[i].from);
}

void
cw_lanes_note_settled(LaneId id, bool started)
{
	Lane *lane = get_lane(id);

	cw_window_note_settled(&lane->window, started);

	/* The claim that ended may have made the room that the lane was waiting for. */
	if (lane->stalled)
		lane->revisit_at = DT_NOBEGIN;
}

typedef struct Start
{
	Entry *entry;
	bool lane_has_place;
	Dispatch dispatch;
} Start;

static void
dispatch(void *argument)
{
	Start *start = argument;

	/* An entry of a queue is here only if it has lost its claim, and must get in line again. */
	start->dispatch = DISPATCH_DONE;
	if (start->entry->queue_id == 0)
		start->dispatch = cw_dispatch(start->entry, start->lane_has_place);
	else if (cw_entry_withdraw(start->entry) == ENTRY_IDLE)
		cw_entry_requeue(start->entry);
}

/* No commit will wake us for an entry whose locker rolls back, so we go back by ourselves. */
static void
skip(Lane *lane, Position position)
{
	cw_position_lower(&lane->skipped, position);
	lane->revisit_at = Min(lane->revisit_at, cw_pass.time + CW_LOOK_AGAIN);
}

typedef enum Offer
{
	OFFER_TAKEN,
	OFFER_PASSED_OVER,
	OFFER_REFUSED /* the entry must wait, and those behind it too */
} Offer;

static Offer
offer(Lane *lane, Entry *entry, int *limit)
{
	Position position = cw_entry_position(entry);
	Start start = {entry, cw_window_has_place(&lane->window, lane->id.number)};

	if (cw_entry_is_claimed(entry) || cw_row_is_set_aside((RowId){ROW_RUN, 0, entry->run.run_id}))
		return OFFER_PASSED_OVER;
	if (entry->due_at > cw_pass.time || *limit == 0 || !cw_owner_has_time(lane->id.owner))
	{
		cw_position_lower(&lane->from, position);
		return OFFER_REFUSED;
	}

	/* FOR UPDATE SKIP LOCKED.  This also skips what has changed since the scan began. */
	if (ItemPointerIsValid(&entry->tid) && !cw_table_lock(&cw_entry_table, entry, false))
	{
		skip(lane, position);
		return OFFER_PASSED_OVER;
	}

	--*limit;
	if (cw_row_do(cw_row_of_entry(entry), lane->id.owner, dispatch, &start) != ROW_DONE)
		return OFFER_PASSED_OVER;
	use_room(lane, start.dispatch);
	if (start.dispatch != DISPATCH_NO_ROOM)
		return OFFER_TAKEN;
	skip(lane, position);
	lane->stalled = true;
	return OFFER_REFUSED;
}

/* Offers the lane's unwritten entries up to a position.  False if one is refused. */
static bool
offer_unwritten(Lane *lane, Position before, int *limit)
{
	MemoryContext scratch = NULL;
	Offer result = OFFER_TAKEN;
	Entry *entry;

	while (result != OFFER_REFUSED && (entry = cw_unwritten_take(lane->id, before)) != NULL)
	{
		MemoryContext caller;

		CHECK_FOR_INTERRUPTS();
		if (scratch == NULL)
			scratch = AllocSetContextCreate(CurrentMemoryContext, "cron_workflow row",
											ALLOCSET_DEFAULT_SIZES);
		caller = MemoryContextSwitchTo(scratch);
		if ((result = offer(lane, entry, limit)) != OFFER_TAKEN)
			cw_save_unwritten(entry);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	return result != OFFER_REFUSED;
}

/* Returns where it left off if it met too many dead rows, and else CW_POSITION_NONE. */
static Position
claim_from(Lane *lane, Position from, int *limit)
{
	RowScan *scan = cw_scan_row_by_row(cw_scan_with_stops(cw_entry_scan_lane(lane->id, from)));
	Position left_off = CW_POSITION_NONE;
	int dead_rows = 0;
	bool goes_on = true;
	Entry entry;

	while (goes_on && left_off.time == DT_NOEND && cw_scan_next(scan, &entry))
	{
		if (!scan->at_dead_row)
			goes_on = offer_unwritten(lane, cw_entry_position(&entry), limit) &&
					  offer(lane, &entry, limit) != OFFER_REFUSED;
		else if ((dead_rows += CW_DEAD_ROWS_PER_STOP) >= CW_MOST_DEAD_ROWS &&
				 cw_position_is_before(from, cw_entry_scan_position(scan)))
			left_off = cw_entry_scan_position(scan);
	}
	if (goes_on)
		(void) offer_unwritten(lane, CW_POSITION_NONE, limit);
	cw_scan_end(scan);
	return left_off;
}

/*
 * A run that was due long ago takes the lane back, perhaps over millions of dead rows.
 * The walk over those has a position of its own, which the next such run leaves alone.
 */
static void
claim_lane(Lane *lane, int limit)
{
	Position from = lane->from;

	if (from.time <= cw_pass.time)
	{
		lane->from = CW_POSITION_NONE;
		cw_position_lower(&lane->next_walk, claim_from(lane, from, &limit));
	}
	if (lane->walk.time == DT_NOEND)
	{
		lane->walk = lane->next_walk;
		lane->next_walk = CW_POSITION_NONE;
	}
	else if (limit > 0)
		lane->walk = claim_from(lane, lane->walk, &limit);
}

static TimestampTz
first_due_at(const Lane *lane)
{
	return Min(lane->from.time, Min(lane->walk.time, lane->next_walk.time));
}

static bool
is_due(Lane *lane)
{
	if (lane->revisit_at <= cw_pass.time)
	{
		cw_position_lower(&lane->from, lane->skipped);
		lane->skipped = CW_POSITION_NONE;
		lane->revisit_at = DT_NOEND;
		lane->stalled = false;
	}
	return !lane->stalled && first_due_at(lane) <= cw_pass.time && room(lane) > 0;
}

void
cw_lanes_claim(bool workflows, Priority priority)
{
	List *due = NIL;
	dlist_mutable_iter iter;
	ListCell *cell;

	dlist_foreach_modify(iter, &lanes)
	{
		Lane *lane = dlist_container(Lane, node, iter.cur);

		if (lane->id.priority != priority || (lane->id.number == CW_LANE_WORKFLOW) != workflows)
			continue;
		if (lane->window.claimed == 0 && first_due_at(lane) == DT_NOEND &&
			lane->revisit_at == DT_NOEND)
		{
			dlist_delete(&lane->node);
			hash_search(lanes_by_id, &lane->id, HASH_REMOVE, NULL);
		}
		else if (is_due(lane) || sift_at(lane) <= cw_pass.time)
			due = lappend(due, lane);
	}
	if (due != NIL)
		cw_duty_begin(workflows ? DUTY_WORKFLOWS : DUTY_CLAIMS);
	foreach(cell, due)
	{
		Lane *lane = lfirst(cell);

		if (!cw_owner_has_time(lane->id.owner) || cw_requests_hold_back(lane->id.owner))
			continue;
		if (room(lane) > 0)
		{
			claim_lane(lane, room(lane));
			lane->queue_went_last = false;
		}
		else if (sift_at(lane) <= cw_pass.time)
			lane->unsifted = cw_sift_entries(
				lane->id, lane->unsifted.time < lane->from.time ? lane->from : lane->unsifted);
		dlist_move_tail(&lanes, &lane->node);
	}
}

/*
 * Workers have gone on while the pass did its other duties.  If the claims that they
 * have ended since kept their places until the next, the workers would run out.
 */
void
cw_lanes_begin_claims(int nended)
{
	ListCell *cell;

	for_each_from(cell, cw_claims_ended_so_far(cw_pass.database), nended)
	{
		const Claim *claim = lfirst(cell);

		if (!claim->express && claim->end != END_UNSTARTED)
			get_lane(claim->lane)->window.ended++;
	}
}

void
cw_lanes_end_claims(void)
{
	dlist_iter iter;

	dlist_foreach(iter, &lanes)
		dlist_container(Lane, node, iter.cur)->window.ended = 0;
	pass_number++;
}

/* When there is too little room for both, queues and other entries have it in turn. */
bool
cw_lane_has_room_for_queue(LaneId id)
{
	Lane *lane = get_lane(id);

	if (lane->queue_went_last && lane->left_in != pass_number && lane->from.time <= cw_pass.time)
		return false;
	return !lane->stalled && room(lane) > 0;
}

bool
cw_lane_is_slow(LaneId id)
{
	return cw_window_is_slow(&get_lane(id)->window, id.number);
}

bool
cw_lane_is_clogged(LaneId id)
{
	return is_clogged(get_lane(id));
}

bool
cw_lane_has_place(LaneId id)
{
	return cw_window_has_place(&get_lane(id)->window, id.number);
}

void
cw_lane_note_queue_start(LaneId id, Dispatch dispatch)
{
	Lane *lane = get_lane(id);

	use_room(lane, dispatch);
	lane->queue_went_last = true;
	if (dispatch == DISPATCH_NO_ROOM)
	{
		skip(lane, CW_POSITION_NONE);
		lane->stalled = true;
	}
}

/* A lane with no room is woken by the end of one of its claims. */
TimestampTz
cw_lanes_due_at(void)
{
	TimestampTz due = DT_NOEND;
	dlist_iter iter;

	dlist_foreach(iter, &lanes)
	{
		Lane *lane = dlist_container(Lane, node, iter.cur);
		TimestampTz sift = sift_at(lane);

		due = Min(due, Min(sift, lane->revisit_at));
		if (first_due_at(lane) < due && !lane->stalled && room(lane) > 0)
			due = first_due_at(lane);
	}
	return due;
}
