/*
 * entry.h
 *		Entries: the unfinished runs and steps in table "queue".
 */
#ifndef CW_ENTRY_H
#define CW_ENTRY_H

#include "action/lane.h"
#include "action/run.h"
#include "catalog/table.h"
#include "ipc/run_state.h"
#include "ipc/wakeup.h"

/* In a workflow's idempotency_key, what follows this goes only into the keys of receipts. */
#define CW_KEY_DIVIDER "\n"

typedef enum RunOrigin
{
	ORIGIN_TICK,
	ORIGIN_REQUEST, /* enqueued, triggered or retried; or a step */
	ORIGIN_SERIES	/* part of a backfill, or of a catch-up of several ticks */
} RunOrigin;

#define CW_ORIGINS (ORIGIN_SERIES + 1)

/* Where an entry that names a queue stands.  The table's indexes know these numbers. */
typedef enum Stage
{
	STAGE_NONE,
	STAGE_LATER,   /* it is not due, or waits for its job's other runs */
	STAGE_IN_LINE, /* of its group */
	STAGE_ADMITTED /* it is claimed or under way, and counts against the limits */
} Stage;

/* A row of "queue".  The table's definition explains the fields. */
typedef struct Entry
{
	ItemPointerData tid;
	Run run; /* a step has its run's ids, names and owner, and its own action and timeout */
	int32 step_id;
	int32 lane;
	int64 claim;
	int64 replaces;
	int64 queue_id;
	Stage stage;
	bool begun;
	TimestampTz due_at;
	TimestampTz expires_at;
	TimestampTz started_at;
	int32 interruptions;
	int32 crashes;
	bool waiting;
	bool cancelled;
	RunOrigin origin;
	char *idempotency_key;
	Datum conditions;
	const char *error_code;
	const char *error;
	bool recorded; /* not a column: its worker has written its success to the history */
} Entry;

extern Table cw_entry_table;

/*
 * Fills in an entry for a new run like this one, with an id, due at its scheduled_at.
 * It has no input or idempotency key of the caller's yet.
 */
extern void cw_entry_new_run(const Run *run, RunOrigin origin, Entry *entry);

/* Fills in an entry for a step of a workflow's run.  step_id is anything but 0. */
extern void cw_entry_new_step(const Entry *workflow, int32 step_id, ActionKind kind, Jsonb *action,
							  TimestampTz due_at, Entry *entry);

/* These tell the scheduler when the entry is due.  Saving inserts or updates. */
extern void cw_entry_save(Entry *entry);
extern void cw_entry_set_action(Entry *entry, ActionKind kind, Datum action);

/* For an entry that is in no line.  If its owner has no queue of that name, it gets none. */
extern void cw_entry_set_queue(Entry *entry, char *name, char *group_key);

extern LaneId cw_entry_lane(const Entry *entry);
extern Position cw_entry_position(const Entry *entry);

/* Is it a run or a task that waits for its time?  A workflow's timers do not count. */
extern bool cw_entry_can_be_hurried(const Entry *entry, TimestampTz now);

extern RunState cw_entry_state(const Entry *entry);

/* Has it a claim that has not been lost? */
extern bool cw_entry_is_claimed(const Entry *entry);

/* Is it certain that no attempt has started, and that nobody has cancelled it? */
extern bool cw_entry_is_unstarted(const Entry *entry);

extern bool cw_entry_get(int64 run_id, int32 step_id, Entry *entry);

extern RowScan *cw_entry_scan_all(void);

/* The runs with this key, newest first, as far back as the latest that has finished. */
extern RowScan *cw_entry_scan_key(Oid owner, const char *key);

/* A run's own entry and its steps'; or those of all runs from that one on. */
extern RowScan *cw_entry_scan_steps(int64 run_id);
extern RowScan *cw_entry_scan_from(int64 run_id);

/* A job's runs of one origin that are waiting their turn, or are not, by scheduled_at and id. */
extern RowScan *cw_entry_scan_job(int64 job_id, bool waiting, RunOrigin origin, Position from);

/* This leaves out the lane's unwritten entries. */
extern RowScan *cw_entry_scan_lane(LaneId lane, Position from);

/* Where such a scan is, if it has stops. */
extern Position cw_entry_scan_position(RowScan *scan);

extern RowScan *cw_entry_scan_expiries(Position from);

#endif /* CW_ENTRY_H */
