/*
 * arrivals.c
 *		Gives a turn to the groups that have new work, and keeps their rows up.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "scheduler/duties.h"
#include "scheduler/fronts.h"
#include "scheduler/groups.h"
#include "scheduler/guard.h"
#include "scheduler/newcomers.h"

/* These rows take a few microseconds each, and a queue starts nothing until they are done. */
#define ROWS_PER_QUEUE (2 * CW_BATCH)

static void
note_in_line(GroupId id, LinePlace place)
{
	(void) cw_line_place_lower(&cw_group_get(id)->state.from, place);
}

static void
put_in_line(void *argument)
{
	Entry *entry = argument;

	if (!cw_table_fetch(&cw_entry_table, &entry->tid, entry))
		return;
	entry->stage = STAGE_IN_LINE;
	cw_entry_save(entry);
	note_in_line(cw_group_of(entry), cw_line_place(entry));
}

/* Each of these two returns the position of the first row that it left. */
static Position
take_due_entries(const BusyQueue *queue, TimestampTz now)
{
	RowScan *scan = cw_scan_row_by_row(cw_line_scan_later(queue->id, queue->arrivals_from));
	Position left = CW_POSITION_NONE;
	int budget = CW_BATCH;
	Entry entry;

	scan->narrow = true;
	while (left.time == DT_NOEND && cw_scan_next(scan, &entry))
	{
		if (entry.due_at > now || budget-- == 0 || !cw_owner_has_time(entry.run.owner))
			left = (Position){entry.due_at, entry.run.run_id};
		else
			(void) cw_row_do((RowId){ROW_RUN, entry.step_id, entry.run.run_id}, entry.run.owner,
							 put_in_line, &entry);
	}
	cw_scan_end(scan);
	return left;
}

static void
take_arrival(void *argument)
{
	Arrival *arrival = argument;

	note_in_line(arrival->group, arrival->place);
	cw_arrival_delete(arrival);
}

/*
 * The run that fails if the arrival cannot be taken in.  An arrival also stands for the
 * runs behind its own, and they must not be set aside with it.
 */
static RowId
row_of(const Arrival *arrival)
{
	RowId row = {ROW_RUN, 0, arrival->place.run_id};
	Entry entry;

	if (cw_row_is_set_aside(row) &&
		cw_first_entry_not_set_aside(cw_line_scan_by_age(arrival->group, arrival->place), &entry))
		row.id = entry.run.run_id;
	return row;
}

/* An arrival names no owner, so it is the budget that keeps one queue from using up the time. */
static Position
take_arrivals(const BusyQueue *queue)
{
	RowScan *scan = cw_scan_row_by_row(cw_arrival_scan(queue->id, queue->arrivals_from));
	Position left = CW_POSITION_NONE;
	int budget = ROWS_PER_QUEUE;
	Arrival arrival;

	while (left.time == DT_NOEND && cw_scan_next(scan, &arrival))
	{
		if (budget-- == 0)
			left = (Position){arrival.place.due_at, arrival.place.run_id};
		else
			(void) cw_row_do(row_of(&arrival), InvalidOid, take_arrival, &arrival);
	}
	cw_scan_end(scan);
	return left;
}

/* After a change of limits each group is touched, since one that was held back may be free. */
static void
review_groups(Group *whole)
{
	RowScan *scan = cw_queue_state_scan_groups(whole->id.queue_id, whole->state.review_from);
	int budget = CW_BATCH;
	QueueState state;

	whole->state.review_from = NULL;
	while (whole->state.review_from == NULL && cw_scan_next(scan, &state))
	{
		if (budget-- == 0)
			whole->state.review_from = state.group_key;
		else
			(void) cw_group_get((GroupId){state.queue_id, state.group_key});
	}
	cw_scan_end(scan);
}

/* To touch a row is enough: it is deleted as it is written, if it is of no more use. */
static void
keep_up(Front *front, TimestampTz now)
{
	RowScan *scan = cw_queue_state_scan_turns(front->key.queue_id, front->lane, front->from);
	int budget = CW_BATCH;
	QueueState state;

	front->from = CW_POSITION_NONE;
	while (front->from.time == DT_NOEND && cw_scan_next(scan, &state))
	{
		if (state.turn_at > now || budget-- == 0)
			front->from = (Position){state.turn_at, state.hash};
		else
		{
			Group *group =
				cw_group_get((GroupId){state.queue_id, state.whole ? NULL : state.group_key});

			if (group->state.review_from != NULL)
				review_groups(group);
		}
	}
	cw_scan_end(scan);
}

/* False if there was nothing to do. */
static bool
attend_to(BusyQueue *queue, TimestampTz now)
{
	bool busy = queue->arrivals_from.time <= now;
	dlist_iter iter;

	if (busy)
	{
		Position left = take_due_entries(queue, now);

		cw_position_lower(&left, take_arrivals(queue));
		queue->arrivals_from = left;
		queue->behind = left.time <= now;
	}
	dlist_foreach(iter, &queue->fronts)
	{
		Front *front = dlist_container(Front, node, iter.cur);

		if (front->lane.number == CW_LANE_UPKEEP && front->from.time <= now)
		{
			keep_up(front, now);
			busy = true;
		}
	}
	return busy;
}

void
cw_take_in_arrivals(void)
{
	ListCell *cell;

	cw_groups_write();
	cw_fronts_forget_idle();
	cw_duty_begin(DUTY_ARRIVALS);
	foreach(cell, cw_busy_queue_list())
	{
		BusyQueue *queue = lfirst(cell);
		TimestampTz now = GetCurrentTimestamp();

		if (!cw_duty_has_time())
			queue->behind = queue->arrivals_from.time <= now;
		else if (attend_to(queue, now))
		{
			cw_groups_write();

			/* It has used up the time, so let the others go first in the next pass. */
			if (!cw_duty_has_time())
				dlist_move_tail(&cw_busy_queues, &queue->node);
		}
		cw_make_way_for_newcomers(queue);
	}
	cw_groups_write();
}

void
cw_queue_changed(int64 queue_id)
{
	cw_group_get((GroupId){queue_id, NULL})->state.review_from = "";
}
