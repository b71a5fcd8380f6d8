/*
 * queue.c
 *		Queues: what users defined, and where each stands.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "catalog/queue.h"

static const Column definition_columns[] = {
	NAMED_COLUMNS(Queue, "queue_id"),
	INNER_COLUMN(Queue, whole, max_running, COL_INT4),
	INNER_COLUMN(Queue, whole, spacing, COL_INT8),
	INNER_COLUMN(Queue, whole, rate, COL_TEXT),
	{"group_max_running", COL_INT4, offsetof(Queue, group.max_running)},
	{"group_spacing", COL_INT8, offsetof(Queue, group.spacing)},
	{"group_rate", COL_TEXT, offsetof(Queue, group.rate)},
	COLUMN(Queue, burst, COL_INT4),
	COLUMN(Queue, ordered, COL_BOOL),
	COLUMN(Queue, suspended, COL_BOOL),
	{NULL},
};

static const Column state_columns[] = {
	COLUMN(QueueState, queue_id, COL_INT8),
	COLUMN(QueueState, whole, COL_BOOL),
	COLUMN(QueueState, group_key, COL_TEXT),
	COLUMN(QueueState, hash, COL_INT8),
	COLUMN(QueueState, running, COL_INT4),
	COLUMN(QueueState, turn_at, COL_TIME),
	INNER_COLUMN(QueueState, lane, owner, COL_OID),
	{"lane", COL_INT4, offsetof(QueueState, lane.number)},
	INNER_COLUMN(QueueState, lane, priority, COL_INT4),
	{"from_priority", COL_INT4, offsetof(QueueState, from.priority)},
	{"from_due_at", COL_TIME, offsetof(QueueState, from.due_at)},
	{"from_run_id", COL_INT8, offsetof(QueueState, from.run_id)},
	INNER_COLUMN(QueueState, use, spacing, COL_INT8),
	INNER_COLUMN(QueueState, use, claimed_until, COL_TIME),
	INNER_COLUMN(QueueState, use, started_until, COL_TIME),
	INNER_COLUMN(QueueState, use, last_start, COL_TIME),
	INNER_COLUMN(QueueState, use, unstarted, COL_INT4),
	COLUMN(QueueState, epoch, COL_INT4),
	COLUMN(QueueState, review_from, COL_TEXT),
	{NULL},
};

static Table definition_table = {"queue_definition", definition_columns, sizeof(Queue)};
Table cw_queue_state_table = {"queue_state", state_columns, sizeof(QueueState)};

const NamedKind cw_queues = {"queue", &definition_table, "queue_definition_name_idx",
							 NAME_OF_QUEUE};

void
cw_queue_load(int64 queue_id, Queue *queue)
{
	if (!cw_table_find(&definition_table, CW_PRIMARY_KEY, 1, (Datum[]){Int64GetDatum(queue_id)},
					   queue))
		*queue = (Queue){.named.id = queue_id, .burst = 1};
}

void
cw_queue_state_load(int64 queue_id, const char *group_key, QueueState *state)
{
	bool whole = group_key == NULL;

	group_key = whole ? "" : group_key;
	if (cw_table_find(
			&cw_queue_state_table, CW_PRIMARY_KEY, 3,
			(Datum[]){Int64GetDatum(queue_id), BoolGetDatum(whole), CStringGetTextDatum(group_key)},
			state))
		return;
	cw_row_init(&cw_queue_state_table, state);
	state->queue_id = queue_id;
	state->whole = whole;
	state->group_key = group_key;
	state->hash = whole ? 0 : cw_group_hash(group_key);
	state->from = CW_LINE_END;
}

RowScan *
cw_queue_state_scan_groups(int64 queue_id, const char *from)
{
	return cw_scan_begin(
		&cw_queue_state_table, CW_PRIMARY_KEY, 2, 3,
		(Datum[]){Int64GetDatum(queue_id), BoolGetDatum(false), CStringGetTextDatum(from)});
}

RowScan *
cw_queue_state_scan_turns(int64 queue_id, LaneId lane, Position from)
{
	return cw_scan_begin(&cw_queue_state_table, "queue_state_turn_idx", 3, 5,
						 (Datum[]){Int64GetDatum(queue_id), Int32GetDatum(lane.number),
								   Int32GetDatum(lane.priority), TimestampTzGetDatum(from.time),
								   Int64GetDatum(from.id)});
}

bool
cw_queue_is_full(const Queue *queue, const QueueState *state)
{
	int32 most = state->whole	  ? queue->whole.max_running
				 : queue->ordered ? 1
								  : queue->group.max_running;

	return most > 0 && state->running >= most;
}

/* The burst is the queue's, or each group's if only groups have a rate. */
TimestampTz
cw_queue_next_claim(const Queue *queue, const QueueState *state, TimestampTz now)
{
	return cw_rate_next_claim(&state->use,
							  state->whole || queue->whole.spacing == 0 ? queue->burst : 1, now);
}
