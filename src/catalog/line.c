/*
 * line.c
 *		The entries that wait in a queue: each group's line, and arrivals in it.
 *
 * A due entry goes straight into its group's line, where the scheduler does not
 * look until the group has its turn.  An arrival tells it that the group needs
 * one.  So a backlog costs the scheduler a row for each group, not for each run.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "common/pg_prng.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "catalog/line.h"

/* Past this many groups a transaction forgets them, and may announce one again. */
#define MOST_ANNOUNCED 50000

typedef struct Announced
{
	GroupId group;
	LinePlace place;
} Announced;

static const Column columns[] = {
	INNER_COLUMN(Arrival, group, queue_id, COL_INT8),
	{"group_key", COL_TEXT, offsetof(Arrival, group.key)},
	INNER_COLUMN(Arrival, place, priority, COL_INT4),
	INNER_COLUMN(Arrival, place, due_at, COL_TIME),
	INNER_COLUMN(Arrival, place, run_id, COL_INT8),
	COLUMN(Arrival, arrival_id, COL_INT8),
	{NULL},
};

Table cw_arrival_table = {"arrival", columns, sizeof(Arrival)};

/* The arrivals that one subtransaction has added.  Those of another may have been rolled back. */
static MemoryContext announced_context;
static HTAB *announced;
static FullTransactionId announced_by;

LinePlace
cw_line_place(const Entry *entry)
{
	return (LinePlace){entry->run.policy.priority, entry->due_at, entry->run.run_id};
}

bool
cw_line_place_lower(LinePlace *place, LinePlace other)
{
	bool earlier = other.priority != place->priority ? other.priority < place->priority
				   : other.due_at != place->due_at	 ? other.due_at < place->due_at
													 : other.run_id < place->run_id;

	if (earlier)
		*place = other;
	return earlier;
}

GroupId
cw_group_of(const Entry *entry)
{
	const char *key = entry->run.policy.group_key;

	return (GroupId){entry->queue_id, key != NULL ? key : ""};
}

/* Positive, so that it can be the id of a Position. */
int64
cw_group_hash(const char *group_key)
{
	return (int64) (hash_bytes_extended((const unsigned char *) group_key, (int) strlen(group_key),
										0) >>
					2) +
		   1;
}

static uint32
hash_group(const void *key, Size size)
{
	const GroupId *group = key;

	return (uint32) (cw_group_hash(group->key) ^ group->queue_id);
}

static int
compare_groups(const void *key, const void *other_key, Size size)
{
	const GroupId *group = key;
	const GroupId *other = other_key;

	return group->queue_id != other->queue_id || strcmp(group->key, other->key) != 0;
}

HTAB *
cw_group_table_create(Size entry_size, MemoryContext context)
{
	HASHCTL control = {.keysize = sizeof(GroupId),
					   .entrysize = entry_size,
					   .hash = hash_group,
					   .match = compare_groups,
					   .hcxt = context};

	return hash_create("cron_workflow groups", 16, &control,
					   HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);
}

RowScan *
cw_line_scan_by_age(GroupId group, LinePlace from)
{
	return cw_scan_begin(&cw_entry_table, "queue_line_age_idx", 2, 5,
						 (Datum[]){Int64GetDatum(group.queue_id), CStringGetTextDatum(group.key),
								   Int32GetDatum(from.priority), TimestampTzGetDatum(from.due_at),
								   Int64GetDatum(from.run_id)});
}

bool
cw_line_first_in_order(GroupId group, Entry *entry)
{
	return cw_scan_first_narrowly(
		cw_scan_begin(&cw_entry_table, "queue_line_order_idx", 2, 2,
					  (Datum[]){Int64GetDatum(group.queue_id), CStringGetTextDatum(group.key)}),
		entry);
}

static void
forget_announced(void *argument)
{
	announced_context = NULL;
	announced = NULL;
}

static void
start_announcing(void)
{
	MemoryContextCallback *callback;

	if (announced_context != NULL)
		MemoryContextDelete(announced_context);
	announced_context = AllocSetContextCreate(TopTransactionContext, "cron_workflow arrivals",
											  ALLOCSET_SMALL_SIZES);
	callback = MemoryContextAllocZero(announced_context, sizeof(MemoryContextCallback));
	callback->func = forget_announced;
	MemoryContextRegisterResetCallback(announced_context, callback);
	announced = cw_group_table_create(sizeof(Announced), announced_context);
	announced_by = GetCurrentFullTransactionId();
}

/* They rise, so that the groups of one run's steps get their turns in the order of the steps. */
static int64
new_arrival_id(void)
{
	static int64 last;

	if (last == 0)
		last = (int64) (pg_prng_uint64(&pg_global_prng_state) >> 2);
	return ++last;
}

void
cw_arrival_add(const Entry *entry)
{
	Arrival arrival = {
		.group = cw_group_of(entry), .place = cw_line_place(entry), .arrival_id = new_arrival_id()};
	Announced *known;
	bool found;

	if (announced == NULL || hash_get_num_entries(announced) == MOST_ANNOUNCED ||
		!FullTransactionIdEquals(announced_by, GetCurrentFullTransactionId()))
		start_announcing();
	known = hash_search(announced, &arrival.group, HASH_ENTER, &found);
	if (!found)
		*known = (Announced){
			{arrival.group.queue_id, MemoryContextStrdup(announced_context, arrival.group.key)},
			CW_LINE_END};
	if (!cw_line_place_lower(&known->place, arrival.place))
		return;

	cw_table_insert(&cw_arrival_table, &arrival);
	cw_wake_for_queue(entry->queue_id, (Position){entry->due_at, entry->run.run_id});
}

/* The scheduler may delete an arrival that it added in the same transaction. */
void
cw_arrival_delete(const Arrival *arrival)
{
	cw_table_delete(&cw_arrival_table, arrival);
	if (announced_context != NULL)
		MemoryContextDelete(announced_context);
}

static RowScan *
scan_queue(Table *of, const char *index, int64 queue_id, Position from)
{
	return cw_scan_begin(
		of, index, 1, 3,
		(Datum[]){Int64GetDatum(queue_id), TimestampTzGetDatum(from.time), Int64GetDatum(from.id)});
}

RowScan *
cw_arrival_scan(int64 queue_id, Position from)
{
	return scan_queue(&cw_arrival_table, CW_PRIMARY_KEY, queue_id, from);
}

RowScan *
cw_line_scan_later(int64 queue_id, Position from)
{
	return scan_queue(&cw_entry_table, "queue_later_idx", queue_id, from);
}
