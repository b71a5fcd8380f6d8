/*
 * unwritten.c
 *		New entries that a pass keeps in memory, so as to write them with their claims.
 *
 * The entry of a tick or a step is often claimed by the pass that makes it.  To
 * insert it, find it, lock it and update it costs twice as much as to insert it
 * claimed.  Whatever could miss these entries in the table has them saved first.
 */
#include "postgres.h"

#include "access/heaptoast.h"
#include "lib/ilist.h"
#include "lib/pairingheap.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "catalog/unwritten.h"
#include "util/clock.h"
#include "util/size.h"

/* Room for a few thousand ordinary entries. */
#define FULL_SIZE (4 * CW_MB)

typedef struct Unwritten
{
	pairingheap_node node;
	Entry entry;
} Unwritten;

typedef struct UnwrittenLane
{
	LaneId id;
	dlist_node node;
	pairingheap *entries; /* never empty */
} UnwrittenLane;

static MemoryContext context; /* NULL while no entries are kept */
static void (*save_entry)(Entry *);
static HTAB *lanes_by_id;
static dlist_head lanes = DLIST_STATIC_INIT(lanes);

/* Among those kept since all were last saved. */
static int64 lowest_run_id = PG_INT64_MAX;
static bool has_steps;

void
cw_unwritten_begin(void (*save)(Entry *))
{
	Assert(context == NULL);
	save_entry = save;
	context = AllocSetContextCreate(TopTransactionContext, "cron_workflow unwritten entries",
									ALLOCSET_DEFAULT_SIZES);
	lanes_by_id = hash_create(
		"cron_workflow unwritten lanes", 8,
		&(HASHCTL){.keysize = sizeof(LaneId), .entrysize = sizeof(UnwrittenLane), .hcxt = context},
		HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

void
cw_unwritten_end(void)
{
	cw_unwritten_save();
	if (context != NULL)
		MemoryContextDelete(context);
	context = NULL;
}

static Position
position_of(const pairingheap_node *node)
{
	return cw_entry_position(&pairingheap_const_container(Unwritten, node, node)->entry);
}

/* A heap has its greatest member first. */
static int
compare_positions(const pairingheap_node *a, const pairingheap_node *b, void *unused)
{
	return cw_position_is_before(position_of(a), position_of(b)) ? 1 : -1;
}

/*
 * The entries that pass this belong in no index but the primary key, the lanes' and
 * the jobs'.  They are also quick to save, which is done on nobody's share of time.
 */
static bool
can_be_kept(const Entry *entry, TimestampTz now)
{
	return context != NULL && entry->due_at <= now && !entry->waiting && entry->queue_id == 0 &&
		   entry->run.kind != ACTION_WORKFLOW && entry->expires_at == CW_NO_TIME &&
		   cw_row_values_size(&cw_entry_table, entry) < TOAST_TUPLE_THRESHOLD &&
		   (entry->step_id != 0 || (entry->run.key == NULL && entry->run.given_key == NULL)) &&
		   MemoryContextMemAllocated(context, false) < FULL_SIZE;
}

void
cw_entry_add(Entry *entry, TimestampTz now)
{
	LaneId id = cw_entry_lane(entry);
	MemoryContext caller;
	UnwrittenLane *lane;
	Unwritten *copy;
	bool found;

	Assert(!ItemPointerIsValid(&entry->tid) && entry->claim == 0);
	Assert(entry->idempotency_key != NULL || entry->step_id != 0 || entry->lane == CW_LANE_SQL);
	if (!can_be_kept(entry, now))
	{
		cw_entry_save(entry);
		return;
	}

	caller = MemoryContextSwitchTo(context);
	copy = palloc(sizeof(Unwritten));
	cw_row_copy(&cw_entry_table, entry, &copy->entry);
	lane = hash_search(lanes_by_id, &id, HASH_ENTER, &found);
	if (!found)
	{
		lane->entries = pairingheap_allocate(compare_positions, NULL);
		dlist_push_tail(&lanes, &lane->node);
	}
	pairingheap_add(lane->entries, &copy->node);
	MemoryContextSwitchTo(caller);

	if (entry->step_id != 0)
		has_steps = true;
	else
		lowest_run_id = Min(lowest_run_id, entry->run.run_id);
	cw_wake_for_lane(id, cw_entry_position(entry));
}

static Entry *
take_first(UnwrittenLane *lane)
{
	pairingheap_node *first = pairingheap_remove_first(lane->entries);

	if (pairingheap_is_empty(lane->entries))
	{
		pairingheap_free(lane->entries);
		dlist_delete(&lane->node);
		hash_search(lanes_by_id, &lane->id, HASH_REMOVE, NULL);
	}
	return &pairingheap_container(Unwritten, node, first)->entry;
}

Entry *
cw_unwritten_take(LaneId id, Position before)
{
	UnwrittenLane *lane;

	if (dlist_is_empty(&lanes) || (lane = hash_search(lanes_by_id, &id, HASH_FIND, NULL)) == NULL ||
		!cw_position_is_before(position_of(pairingheap_first(lane->entries)), before))
		return NULL;
	return take_first(lane);
}

void
cw_unwritten_save(void)
{
	while (!dlist_is_empty(&lanes))
		save_entry(take_first(dlist_head_element(UnwrittenLane, node, &lanes)));
	lowest_run_id = PG_INT64_MAX;
	has_steps = false;
}

void
cw_unwritten_save_for(int64 run_id, int32 step_id)
{
	if (step_id != 0 ? has_steps : run_id >= lowest_run_id)
		cw_unwritten_save();
}
