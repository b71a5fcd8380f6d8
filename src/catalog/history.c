/*
 * history.c
 *		Finished runs and attempts, and the receipts of finished steps.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "catalog/columns.h"
#include "catalog/given_key.h"
#include "catalog/history.h"
#include "catalog/input.h"
#include "catalog/kept.h"
#include "catalog/large_action.h"
#include "catalog/log.h"
#include "catalog/request.h"
#include "catalog/unmasked.h"

/* A row of "attempt" or of "receipt". */
typedef struct NumberedOutcome
{
	ItemPointerData tid;
	int64 run_id;
	int32 number;
	Outcome outcome;
} NumberedOutcome;

static const Column run_columns[] = {
	RUN_COLUMNS(FinishedRun),
	OUTCOME_COLUMNS(FinishedRun),
	INNER_COLUMN(FinishedRun, run, start_delay, COL_INT8),
	COLUMN(FinishedRun, has_log, COL_BOOL),
	COLUMN(FinishedRun, shares_flush, COL_BOOL),
	COLUMN(FinishedRun, idempotency_key, COL_TEXT),
	OPTIONAL_COLUMN(FinishedRun, retried_by, COL_INT8),
	{NULL},
};

static const Column attempt_columns[] = {
	COLUMN(NumberedOutcome, run_id, COL_INT8),
	{"attempt", COL_INT4, offsetof(NumberedOutcome, number)},
	OUTCOME_COLUMNS(NumberedOutcome),
	{NULL},
};

static const Column receipt_columns[] = {
	COLUMN(NumberedOutcome, run_id, COL_INT8),
	{"step_id", COL_INT4, offsetof(NumberedOutcome, number)},
	OUTCOME_COLUMNS(NumberedOutcome),
	{NULL},
};

Table cw_run_table = {"run", run_columns, sizeof(FinishedRun), LARGE_ACTION_HOOKS(FinishedRun)};
static Table attempt_table = {"attempt", attempt_columns, sizeof(NumberedOutcome)};
static Table receipt_table = {"receipt", receipt_columns, sizeof(NumberedOutcome)};

static FinishedRun
finished_run(const Run *run, char *idempotency_key, const Outcome *outcome)
{
	return (FinishedRun){.run = *run,
						 .has_log = outcome->log != NULL,
						 .outcome = *outcome,
						 .idempotency_key = idempotency_key};
}

void
cw_history_add_run(const Run *run, char *idempotency_key, const Outcome *outcome)
{
	FinishedRun row = finished_run(run, idempotency_key, outcome);

	cw_table_insert(&cw_run_table, &row);
}

void
cw_history_add_attempt(const Run *run, const Outcome *outcome)
{
	NumberedOutcome row = {.run_id = run->run_id, .number = run->attempt, .outcome = *outcome};

	cw_table_insert(&attempt_table, &row);
}

bool
cw_history_get(int64 run_id, FinishedRun *finished)
{
	return cw_table_find(&cw_run_table, "run_pkey", 1, (Datum[]){Int64GetDatum(run_id)}, finished);
}

bool
cw_history_get_finished(int64 run_id, FinishedRun *finished)
{
	return cw_history_get(run_id, finished) &&
		   !(finished->shares_flush && cw_entry_get(run_id, 0, NULL));
}

static RowScan *
narrow_scan(Table *table, const char *index, int nequal, int nkeys, const Datum *keys)
{
	RowScan *scan = cw_scan_begin(table, index, nequal, nkeys, keys);

	scan->narrow = true;
	return scan;
}

static void
delete_attempts(int64 run_id)
{
	RowScan *scan =
		narrow_scan(&attempt_table, "attempt_pkey", 1, 1, (Datum[]){Int64GetDatum(run_id)});
	NumberedOutcome attempt;

	while (cw_scan_next(scan, &attempt))
		cw_table_delete(&attempt_table, &attempt);
	cw_scan_end(scan);
}

bool
cw_history_delete_parts(int64 run_id)
{
	return cw_step_delete_some(run_id) && cw_kept_delete_some(run_id) && cw_log_delete_some(run_id);
}

bool
cw_history_delete(const FinishedRun *finished)
{
	int64 run_id = finished->run.run_id;
	bool succeeded = finished->outcome.status == RUN_SUCCEEDED;
	bool has_attempts = finished->run.attempt > (succeeded ? 1 : 0);

	/* While its entry is there, this row is all that stops it running again. */
	if ((succeeded && cw_entry_get(run_id, 0, NULL)) ||
		!cw_table_try_delete(&cw_run_table, finished))
		return false;

	if (has_attempts)
		delete_attempts(run_id);

	/* What is too much to delete at once is left to a request. */
	if (finished->run.kind == ACTION_WORKFLOW
			? !cw_history_delete_parts(run_id)
			: (has_attempts || finished->has_log) && !cw_log_delete_some(run_id))
		cw_request_about_job(REQUEST_PRUNE_STEPS, finished->run.owner, 0, run_id);
	cw_input_delete(&finished->run);
	cw_given_key_keep(finished);
	return true;
}

int64
cw_history_reassign(Oid old_owner, Oid new_owner, int64 from_run_id, int64 most, bool wait)
{
	RowScan *scan =
		narrow_scan(&cw_run_table, "run_pkey", 0, 1, (Datum[]){Int64GetDatum(from_run_id)});
	FinishedRun row;
	int64 next = 0;

	cw_scan_row_by_row(scan);
	while (old_owner != new_owner && cw_scan_next(scan, &row))
	{
		if (most-- == 0)
		{
			next = row.run.run_id;
			break;
		}
		if (row.run.owner == old_owner && cw_table_fetch(&cw_run_table, &row.tid, &row) &&
			cw_table_lock(&cw_run_table, &row, wait))
		{
			row.run.owner = new_owner;
			cw_table_update(&cw_run_table, &row);
		}
	}
	cw_scan_end(scan);
	return next;
}

RowScan *
cw_history_scan_all(void)
{
	return narrow_scan(&cw_run_table, "run_pkey", 0, 0, NULL);
}

RowScan *
cw_history_scan_job(int64 job_id, int64 from_run_id)
{
	return narrow_scan(&cw_run_table, "run_job_idx", 1, 2,
					   (Datum[]){Int64GetDatum(job_id), Int64GetDatum(from_run_id)});
}

RowScan *
cw_history_scan_one_offs(TimestampTz finished_from)
{
	return narrow_scan(&cw_run_table, "run_expiry_idx", 0, 1,
					   (Datum[]){TimestampTzGetDatum(finished_from)});
}

Oid
cw_history_extension(const Entry *entry)
{
	return cw_table_extension(entry->step_id == 0 ? &cw_run_table : &receipt_table);
}

void
cw_history_record_success(const Entry *entry, const Outcome *outcome, bool shares_flush)
{
	cw_log_add(entry, outcome);
	if (entry->step_id == 0)
	{
		FinishedRun row = finished_run(&entry->run, entry->idempotency_key, outcome);

		row.run.attempt++;
		row.shares_flush = shares_flush;
		cw_table_insert(&cw_run_table, &row);
	}
	else
	{
		NumberedOutcome row = {
			.run_id = entry->run.run_id, .number = entry->step_id, .outcome = *outcome};

		/* Later steps need the result whole, so it is encrypted rather than masked. */
		if (cw_run_secrets != NIL)
			row.outcome.result =
				DatumGetJsonbP(cw_unmasked_write(cw_bundle(outcome->result, cw_run_secrets)));
		cw_table_insert(&receipt_table, &row);
	}
}

bool
cw_history_is_of(const FinishedRun *finished, const Entry *entry)
{
	return finished->outcome.status == RUN_SUCCEEDED &&
		   finished->run.scheduled_at == entry->run.scheduled_at;
}

bool
cw_history_collect_success(Entry *entry, Outcome *outcome)
{
	FinishedRun finished;
	NumberedOutcome receipt;

	if (entry->step_id == 0)
	{
		if (!cw_history_get(entry->run.run_id, &finished) || !cw_history_is_of(&finished, entry))
			return false;
		*outcome = finished.outcome;
		entry->recorded = true;
		return true;
	}
	if (!cw_table_find(&receipt_table, "receipt_pkey", 2,
					   (Datum[]){Int64GetDatum(entry->run.run_id), Int32GetDatum(entry->step_id)},
					   &receipt))
		return false;
	cw_table_delete(&receipt_table, &receipt);
	if (outcome == NULL)
		return true;
	*outcome = receipt.outcome;

	/* A result is an object, unless it is encrypted. */
	if (outcome->result != NULL && JB_ROOT_IS_SCALAR(outcome->result))
	{
		outcome->unmasked = cw_unmasked_read(JsonbPGetDatum(outcome->result));
		outcome->result = NULL;
	}
	return true;
}
