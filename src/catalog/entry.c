/*
 * entry.c
 *		Entries: the unfinished runs and steps in table "queue".
 */
#include "postgres.h"

#include "access/detoast.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "catalog/columns.h"
#include "catalog/entry.h"
#include "catalog/ids.h"
#include "catalog/large_action.h"
#include "catalog/queue.h"
#include "catalog/unwritten.h"
#include "compat.h"
#include "ipc/claims.h"
#include "util/clock.h"

static const char *const origins[] = {"tick", "request", "series", NULL};

static const Column columns[] = {
	RUN_COLUMNS(Entry),
	INNER_COLUMN(Entry, run, start_delay, COL_INT8),
	COLUMN(Entry, step_id, COL_INT4),
	COLUMN(Entry, lane, COL_INT4),
	COLUMN(Entry, claim, COL_INT8),
	COLUMN(Entry, replaces, COL_INT8),
	COLUMN(Entry, queue_id, COL_INT8),
	COLUMN(Entry, stage, COL_INT4),
	COLUMN(Entry, begun, COL_BOOL),
	COLUMN(Entry, due_at, COL_TIME),
	COLUMN(Entry, expires_at, COL_TIME),
	COLUMN(Entry, started_at, COL_TIME),
	{"forgiven", COL_INT4, offsetof(Entry, interruptions)},
	COLUMN(Entry, crashes, COL_INT4),
	COLUMN(Entry, waiting, COL_BOOL),
	COLUMN(Entry, cancelled, COL_BOOL),
	WORD_COLUMN(Entry, origin, origins),
	COLUMN(Entry, idempotency_key, COL_TEXT),
	COLUMN(Entry, conditions, COL_TOASTED),
	COLUMN(Entry, error_code, COL_TEXT),
	COLUMN(Entry, error, COL_TEXT),
	{NULL},
};

static RowHint hints[CW_HINTS];

Table cw_entry_table = {"queue", columns, sizeof(Entry), LARGE_ACTION_HOOKS(Entry), hints};

/* A backfill or a catch-up makes thousands of runs of one action, which may be large. */
static int32
lane_of(ActionKind kind, Datum action)
{
	static char last_pointer[TOAST_POINTER_SIZE];
	static int32 last_lane;
	Pointer stored = DatumGetPointer(action);
	Jsonb *fetched;

	if (kind == ACTION_WORKFLOW)
		return cw_action_lane(kind, NULL);
	if (!VARATT_IS_EXTERNAL_ONDISK(stored))
		return cw_action_lane(kind, DatumGetJsonbP(action));
	if (memcmp(stored, last_pointer, TOAST_POINTER_SIZE) != 0)
	{
		fetched = DatumGetJsonbP(action);
		last_lane = cw_action_lane(kind, fetched);
		memcpy(last_pointer, stored, TOAST_POINTER_SIZE);
		pfree(fetched);
	}
	return last_lane;
}

void
cw_entry_set_action(Entry *entry, ActionKind kind, Datum action)
{
	entry->run.kind = kind;
	entry->run.action = action;
	entry->run.action_id = 0;
	entry->lane = lane_of(kind, action);
}

void
cw_entry_set_queue(Entry *entry, char *name, char *group_key)
{
	Queue queue;
	bool found = name != NULL && cw_named_get(&cw_queues, entry->run.owner, name, &queue);

	Assert(entry->stage <= STAGE_LATER);
	entry->run.policy.queue = name;
	entry->run.policy.group_key = group_key;
	entry->queue_id = found ? queue.named.id : 0;
	entry->stage = found ? STAGE_LATER : STAGE_NONE;
	entry->begun = false;
}

void
cw_entry_new_run(const Run *run, RunOrigin origin, Entry *entry)
{
	if (run->action == (Datum) 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the run cannot be repeated, since its action was not recorded"));
	cw_row_init(&cw_entry_table, entry);
	entry->run = *run;
	entry->run.run_id = cw_new_run_id();
	entry->run.retry_of = 0;
	entry->run.attempt = 0;
	entry->run.given_key = NULL;
	entry->run.has_input = false;
	entry->run.start_delay = 0;
	entry->origin = origin;
	entry->due_at = run->scheduled_at;
	cw_entry_set_queue(entry, run->policy.queue, run->policy.group_key);
	cw_entry_set_action(entry, run->kind, run->action);
}

void
cw_entry_new_step(const Entry *workflow, int32 step_id, ActionKind kind, Jsonb *action,
				  TimestampTz due_at, Entry *entry)
{
	cw_row_init(&cw_entry_table, entry);
	entry->run = workflow->run;
	entry->run.attempt = 0;
	entry->run.given_key = NULL;
	entry->run.policy = cw_default_policy;
	entry->run.policy.priority = workflow->run.policy.priority;
	entry->step_id = step_id;
	entry->origin = ORIGIN_REQUEST;
	entry->due_at = due_at;
	cw_entry_set_action(entry, kind, PointerGetDatum(action));
}

/* Puts an entry that its queue holds into line, if it is due. */
static void
update_stage(Entry *entry)
{
	bool was_in_line = entry->stage == STAGE_IN_LINE;

	entry->begun |= entry->run.attempt > 0;
	entry->stage =
		!entry->waiting && entry->due_at <= GetCurrentTimestamp() ? STAGE_IN_LINE : STAGE_LATER;
	if (entry->stage == STAGE_IN_LINE && !was_in_line)
		cw_arrival_add(entry);
	else if (entry->stage == STAGE_LATER && !entry->waiting)
		cw_wake_for_queue(entry->queue_id, (Position){entry->due_at, entry->run.run_id});
}

void
cw_entry_save(Entry *entry)
{
	bool held = entry->stage == STAGE_LATER || entry->stage == STAGE_IN_LINE;

	Assert((entry->queue_id == 0) == (entry->stage == STAGE_NONE) && !(held && entry->claim != 0));
	Assert(entry->claim == 0 || entry->run.kind != ACTION_WORKFLOW);
	Assert(entry->due_at != CW_NO_TIME || entry->step_id == 0);
	if (entry->idempotency_key == NULL && entry->step_id == 0 && entry->lane != CW_LANE_SQL)
		entry->idempotency_key = cw_random_key();

	if (held)
		update_stage(entry);
	if (ItemPointerIsValid(&entry->tid))
		cw_table_update(&cw_entry_table, entry);
	else
		cw_table_insert(&cw_entry_table, entry);

	if (entry->due_at != CW_NO_TIME && !entry->waiting && entry->claim == 0 && !held)
		cw_wake_for_lane(cw_entry_lane(entry), cw_entry_position(entry));
	if (entry->expires_at != CW_NO_TIME)
		cw_wake_for_expiry(entry->expires_at, entry->run.run_id);
}

LaneId
cw_entry_lane(const Entry *entry)
{
	return (LaneId){entry->run.owner, entry->lane, entry->run.policy.priority};
}

Position
cw_entry_position(const Entry *entry)
{
	return (Position){entry->due_at, entry->run.run_id, entry->step_id};
}

bool
cw_entry_can_be_hurried(const Entry *entry, TimestampTz now)
{
	return entry->due_at > now && entry->claim == 0 &&
		   (entry->step_id == 0 || entry->run.kind != ACTION_WORKFLOW);
}

RunState
cw_entry_state(const Entry *entry)
{
	return cw_run_state(entry->claim, entry->due_at, entry->waiting, NULL);
}

bool
cw_entry_is_claimed(const Entry *entry)
{
	return entry->claim != 0 && cw_claim_of(entry->claim) != NULL;
}

bool
cw_entry_is_unstarted(const Entry *entry)
{
	return entry->run.attempt == 0 && entry->crashes == 0 && entry->started_at == CW_NO_TIME &&
		   !entry->cancelled && cw_entry_state(entry) <= RUN_CLAIMED;
}

bool
cw_entry_get(int64 run_id, int32 step_id, Entry *entry)
{
	cw_unwritten_save_for(run_id, step_id);
	return cw_table_find(&cw_entry_table, CW_PRIMARY_KEY, 2,
						 (Datum[]){Int64GetDatum(run_id), Int32GetDatum(step_id)}, entry);
}

/* For an index that unwritten entries belong in. */
static RowScan *
scan_whole(const char *index, int nequal, int nkeys, const Datum *keys)
{
	cw_unwritten_save();
	return cw_scan_begin(&cw_entry_table, index, nequal, nkeys, keys);
}

RowScan *
cw_entry_scan_all(void)
{
	return scan_whole("queue_pkey", 0, 0, NULL);
}

/* In 0.1.0 the index was not in the order of ids. */
RowScan *
cw_entry_scan_key(Oid owner, const char *key)
{
	return (cw_table_is_older(&cw_entry_table) ? cw_scan_begin : cw_scan_newest)(
		&cw_entry_table, "queue_key_idx", 2, 2,
		(Datum[]){CStringGetTextDatum(key), ObjectIdGetDatum(owner)});
}

RowScan *
cw_entry_scan_steps(int64 run_id)
{
	return scan_whole("queue_pkey", 1, 1, (Datum[]){Int64GetDatum(run_id)});
}

RowScan *
cw_entry_scan_from(int64 run_id)
{
	return scan_whole("queue_pkey", 0, 1, (Datum[]){Int64GetDatum(run_id)});
}

RowScan *
cw_entry_scan_job(int64 job_id, bool waiting, RunOrigin origin, Position from)
{
	return scan_whole("queue_job_idx", 3, 5,
					  (Datum[]){Int64GetDatum(job_id), BoolGetDatum(waiting),
								CStringGetTextDatum(origins[origin]),
								TimestampTzGetDatum(from.time), Int64GetDatum(from.id)});
}

RowScan *
cw_entry_scan_lane(LaneId lane, Position from)
{
	return cw_scan_begin(&cw_entry_table, "queue_due_idx", 3, 6,
						 (Datum[]){ObjectIdGetDatum(lane.owner), Int32GetDatum(lane.number),
								   Int32GetDatum(lane.priority), TimestampTzGetDatum(from.time),
								   Int64GetDatum(from.id), Int32GetDatum(from.step_id)});
}

Position
cw_entry_scan_position(RowScan *scan)
{
	return (Position){cw_scan_key(scan, 3), cw_scan_key(scan, 4), (int32) cw_scan_key(scan, 5)};
}

RowScan *
cw_entry_scan_expiries(Position from)
{
	return cw_scan_begin(&cw_entry_table, "queue_expiry_idx", 0, 2,
						 (Datum[]){TimestampTzGetDatum(from.time), Int64GetDatum(from.id)});
}
