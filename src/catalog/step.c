/*
 * step.c
 *		The steps of workflow runs.
 */
#include "postgres.h"

#include "port/pg_crc32c.h"
#include "utils/timestamp.h"
#include "utils/builtins.h"

#include "catalog/entry.h"
#include "catalog/ids.h"
#include "catalog/name_lock.h"
#include "catalog/request.h"
#include "catalog/step.h"
#include "util/clock.h"

const char *const cw_step_types[] = {"task", "dag", "loop", "hook", "run", NULL};
static const char *const waits[] = {"resume", "approval", "event", "sleep", NULL};

static const Column columns[] = {
	COLUMN(Step, run_id, COL_INT8),
	COLUMN(Step, started_at, COL_TIME),
	COLUMN(Step, finished_at, COL_TIME),
	COLUMN(Step, deadline, COL_TIME),
	COLUMN(Step, timer_at, COL_TIME),
	COLUMN(Step, step_id, COL_INT4),
	COLUMN(Step, parent_id, COL_INT4),
	COLUMN(Step, position, COL_INT4),
	COLUMN(Step, attempt, COL_INT4),
	{"gate", COL_INT4, offsetof(Step, path_hash)},
	COLUMN(Step, first_child, COL_INT4),
	COLUMN(Step, capacity, COL_INT4),
	COLUMN(Step, started, COL_INT4),
	COLUMN(Step, ended, COL_INT4),
	COLUMN(Step, to_stop, COL_INT4),
	COLUMN(Step, next_id, COL_INT4),
	COLUMN(Step, steps, COL_INT4),
	WORD_COLUMN(Step, type, cw_step_types),
	WORD_COLUMN(Step, phase, cw_phases),
	WORD_COLUMN(Step, worst, cw_phases),
	WORD_COLUMN(Step, stopping, cw_phases),
	COLUMN(Step, progress, COL_TEXT),
	COLUMN(Step, path, COL_TEXT),
	COLUMN(Step, name, COL_TEXT),
	COLUMN(Step, template, COL_TEXT),
	COLUMN(Step, dependencies, COL_TOASTED),
	COLUMN(Step, tasks, COL_TOASTED),
	COLUMN(Step, inputs, COL_TOASTED),
	COLUMN(Step, outputs, COL_TOASTED),
	COLUMN(Step, unmasked_inputs, COL_TOASTED),
	COLUMN(Step, unmasked_outputs, COL_TOASTED),
	COLUMN(Step, error_code, COL_TEXT),
	COLUMN(Step, error, COL_TEXT),
	COLUMN(Step, error_detail, COL_TEXT),
	WORD_COLUMN(Step, waiting_for, waits),
	COLUMN(Step, wakes_at, COL_TIME),
	COLUMN(Step, event, COL_TEXT),
	COLUMN(Step, event_owner, COL_OID),
	COLUMN(Step, answered, COL_BOOL),
	COLUMN(Step, to_undo, COL_INT4),
	COLUMN(Step, undone, COL_BOOL),
	COLUMN(Step, kept, COL_BOOL),
	COLUMN(Step, key_salt, COL_INT8),
	COLUMN(Step, item_hash, COL_INT4),
	COLUMN(Step, action_hash, COL_INT4),
	COLUMN(Step, last_to_undo, COL_INT4),
	{NULL},
};

static RowHint hints[CW_HINTS];
static Table step_table = {"step", columns, sizeof(Step), .hints = hints};

/* A path can be too long for an index.  A CRC is the same on any machine that a dump reaches. */
static int32
hash_path(const char *path)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, path, strlen(path));
	FIN_CRC32C(crc);
	return (int32) (crc >> 1 | 1);
}

void
cw_step_init(Step *step)
{
	cw_row_init(&step_table, step);
}

bool
cw_step_get(int64 run_id, int32 step_id, Step *step)
{
	return cw_table_find(&step_table, CW_PRIMARY_KEY, 2,
						 (Datum[]){Int64GetDatum(run_id), Int32GetDatum(step_id)}, step);
}

bool
cw_step_get_suspended(int64 run_id, const char *path, Step *step)
{
	RowScan *scan = cw_scan_begin(&step_table, "step_gate_idx", 2, 2,
								  (Datum[]){Int64GetDatum(run_id), Int32GetDatum(hash_path(path))});
	bool found = false;

	while (!found && cw_scan_next(scan, step))
		found = strcmp(step->path, path) == 0;
	cw_scan_end(scan);
	return found;
}

char *
cw_step_lasting_path(const Step *step)
{
	char *path = pstrdup(step->path);
	char *open;

	while ((open = strchr(path, '(')) != NULL)
	{
		const char *rest = strchr(open, ')') + 1;

		memmove(open, rest, strlen(rest) + 1);
	}
	return path;
}

RowScan *
cw_step_scan_run(int64 run_id)
{
	return cw_scan_begin(&step_table, CW_PRIMARY_KEY, 1, 1, (Datum[]){Int64GetDatum(run_id)});
}

RowScan *
cw_step_scan_suspended(int64 run_id, int32 path_hash)
{
	RowScan *scan = cw_scan_begin(&step_table, "step_gate_idx", 1, 2,
								  (Datum[]){Int64GetDatum(run_id), Int32GetDatum(path_hash)});

	scan->narrow = true;
	return scan;
}

RowScan *
cw_step_scan_awaiting(Oid owner, const char *event, int64 run_id, int32 step_id)
{
	RowScan *scan = cw_scan_begin(&step_table, "step_event_idx", 2, 4,
								  (Datum[]){CStringGetTextDatum(event), ObjectIdGetDatum(owner),
											Int64GetDatum(run_id), Int32GetDatum(step_id)});

	scan->narrow = true;
	return scan;
}

void
cw_step_save(Step *step)
{
	/* Only a suspended step is in the indexes by which answers and signals find it. */
	if (step->phase == PHASE_SUSPENDED)
		step->path_hash = hash_path(step->path);
	else
	{
		step->path_hash = 0;
		step->waiting_for = -1;
		step->wakes_at = CW_NO_TIME;
		step->event = NULL;
		step->event_owner = InvalidOid;
	}
	if (ItemPointerIsValid(&step->tid))
		cw_table_update(&step_table, step);
	else
		cw_table_insert(&step_table, step);
}

bool
cw_step_delete_some(int64 run_id)
{
	return cw_scan_delete_some(cw_step_scan_run(run_id));
}

void
cw_step_end_all(int64 run_id, const char *error_code, const char *error)
{
	RowScan *scan = cw_scan_row_by_row(cw_step_scan_run(run_id));
	Step step;

	while (cw_scan_next(scan, &step))
	{
		if (cw_phase_is_final(step.phase))
			continue;
		step.phase = PHASE_ERROR;
		step.finished_at = GetCurrentTimestamp();
		step.tasks = (Datum) 0;
		step.error_code = error_code;
		step.error = error;
		cw_step_save(&step);
	}
	cw_scan_end(scan);
}

static char *
answer_lock_name(const Step *step)
{
	return cw_derived_key(psprintf(INT64_FORMAT " %s", step->run_id, step->path));
}

/* The name has no owner, since a run's can change. */
void
cw_step_lock_answer(const Step *step)
{
	cw_lock_name(InvalidOid, NAME_OF_STEP, answer_lock_name(step));
}

bool
cw_step_try_lock_answer(const Step *step)
{
	return cw_try_lock_name(InvalidOid, NAME_OF_STEP, answer_lock_name(step));
}

void
cw_step_request_resume(const Step *step, Jsonb *payload)
{
	Request request;
	Entry run;

	cw_request_init(&request, REQUEST_RESUME);
	if (cw_entry_get(step->run_id, 0, &run))
		request.run.owner = run.run.owner;
	request.run.run_id = step->run_id;
	request.run.attempt = step->step_id;
	request.expires_at = step->started_at;
	request.path = pstrdup(step->path);
	request.payload = payload;
	cw_request_insert(&request);
}

bool
cw_step_resume_pending(const Step *step)
{
	return cw_table_find(&cw_request_table, "request_resume_idx", 2,
						 (Datum[]){Int64GetDatum(step->run_id), Int32GetDatum(step->step_id)},
						 NULL);
}
