/*
 * walk.c
 *		Finds where the live rows begin in the indexes that the scheduler works through.
 *
 * Before them lies all the work that is done and not yet vacuumed.  Under an old
 * snapshot that can be millions of rows, so a walk is done in pieces.
 */
#include "postgres.h"

#include "catalog/event.h"
#include "catalog/history.h"
#include "catalog/job.h"
#include "catalog/queue.h"
#include "catalog/request.h"
#include "catalog/unwritten.h"
#include "catalog/walk.h"

typedef struct Order
{
	Table *table;
	const char *index;
	int part_columns;		/* these come first, and then the position */
	int sizes[CW_MAX_KEYS]; /* of the columns for both, which are integers or times */
} Order;

static const Order orders[CW_WORK_INDEXES] = {
	[INDEX_REQUESTS] = {&cw_request_table, CW_PRIMARY_KEY, 0, {8}},
	[INDEX_TICKS] = {&cw_job_state_table, "job_state_tick_idx", 0, {8, 8}},
	[INDEX_LANES] = {&cw_entry_table, "queue_due_idx", 3, {4, 4, 4, 8, 8, 4}},
	[INDEX_ARRIVALS] = {&cw_arrival_table, CW_PRIMARY_KEY, 1, {8, 8, 8}},
	[INDEX_LATER] = {&cw_entry_table, "queue_later_idx", 1, {8, 8, 8}},
	[INDEX_TURNS] = {&cw_queue_state_table, "queue_state_turn_idx", 3, {8, 4, 4, 8, 8}},
	[INDEX_EXPIRIES] = {&cw_entry_table, "queue_expiry_idx", 0, {8, 8}},
	[INDEX_ALERTS] = {&cw_job_state_table, "job_state_alert_idx", 0, {8, 8}},
	[INDEX_ONE_OFFS] = {&cw_run_table, "run_expiry_idx", 0, {8}},
	[INDEX_EVENTS] = {&cw_event_table, "event_expiry_idx", 0, {8}},
};

static int
count_columns(const Order *order)
{
	int count = 0;

	while (count < CW_MAX_KEYS && order->sizes[count] != 0)
		count++;
	return count;
}

static void
go_to_start_of_part(Walk *walk, const Order *order)
{
	int64 *position = &walk->keys[order->part_columns];

	position[0] = walk->from.time;
	position[1] = walk->from.id;
	position[2] = walk->from.step_id;
	walk->nkeys = count_columns(order);
}

void
cw_walk_begin(Walk *walk, WorkIndex index, Position from)
{
	*walk = (Walk){.under_way = true, .index = index, .from = from, .budget = walk->budget};
	if (orders[index].part_columns == 0)
		go_to_start_of_part(walk, &orders[index]);
}

static RowScan *
scan_on(const Walk *walk, const Order *order)
{
	Datum keys[CW_MAX_KEYS];
	RowScan *scan;

	for (int i = 0; i < walk->nkeys; i++)
		keys[i] = order->sizes[i] == sizeof(int64) ? Int64GetDatum(walk->keys[i])
												   : Int32GetDatum((int32) walk->keys[i]);
	scan = cw_scan_begin(order->table, order->index, 0, walk->nkeys, keys);
	scan->narrow = true;
	return cw_scan_with_stops(scan);
}

/* Returns whether the scan is at other keys than the walk was. */
static bool
take_keys(Walk *walk, const Order *order, RowScan *scan)
{
	const int64 *position = &walk->keys[order->part_columns];
	bool moved = walk->nkeys == 0;

	walk->nkeys = count_columns(order);
	for (int i = 0; i < walk->nkeys; i++)
	{
		int64 key = cw_scan_key(scan, i);

		moved |= key != walk->keys[i];
		walk->keys[i] = key;
	}
	walk->position = (Position){position[0], position[1], (int32) position[2]};
	return moved;
}

bool
cw_walk_next(Walk *walk, bool (*is_wanted)(const void *row), void *row)
{
	const Order *order = &orders[walk->index];
	bool found = false;
	bool paused = false;
	RowScan *scan;

	if (!walk->under_way || walk->budget <= 0)
		return false;
	if (walk->index == INDEX_LANES)
		cw_unwritten_save();
	if (walk->part_done)
	{
		walk->keys[order->part_columns - 1]++;
		go_to_start_of_part(walk, order);
	}

	scan = scan_on(walk, order);
	while (!found && !paused && cw_scan_next(scan, row))
	{
		bool moved = take_keys(walk, order, scan);

		if (cw_position_is_before(walk->position, walk->from))
		{
			cw_scan_end(scan);
			go_to_start_of_part(walk, order);
			scan = scan_on(walk, order);
		}
		else if (scan->at_dead_row)
		{
			/* Many rows can have the same keys, and the next piece begins with the first. */
			walk->budget -= CW_DEAD_ROWS_PER_STOP;
			paused = walk->budget <= 0 && moved;
		}
		else
			found = is_wanted == NULL || is_wanted(row);
	}
	cw_scan_end(scan);

	walk->part_done = found;
	walk->under_way = paused || (found && order->part_columns > 0);
	return found;
}
