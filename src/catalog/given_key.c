/*
 * given_key.c
 *		The idempotency keys that callers give their runs.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "catalog/given_key.h"
#include "catalog/name_lock.h"
#include "ipc/settings.h"

typedef struct PrunedKey
{
	ItemPointerData tid;
	int64 run_id;
	int64 job_id;
	TimestampTz finished_at;
	Oid owner;
	char *given_key;
} PrunedKey;

static const Column columns[] = {
	COLUMN(PrunedKey, run_id, COL_INT8),	  COLUMN(PrunedKey, job_id, COL_INT8),
	COLUMN(PrunedKey, finished_at, COL_TIME), COLUMN(PrunedKey, owner, COL_OID),
	COLUMN(PrunedKey, given_key, COL_TEXT),	  {NULL},
};

static Table table = {"pruned_key", columns, sizeof(PrunedKey)};

/* How long a key counts after its run has finished. */
static int64
lifetime(void)
{
	return Max(cw_history_ttl, SECS_PER_DAY) * USECS_PER_SEC;
}

/* The scheduler prunes history_ttl after the time that it is given. */
static TimestampTz
prune_from(const PrunedKey *key)
{
	return key->finished_at + lifetime() - cw_history_ttl * USECS_PER_SEC;
}

/* The three tables have the same index, on the key, the job or 0, and the owner. */
static RowScan *
scan_key(Table *in, const char *index, const Run *run)
{
	int nkeys = run->job_id != 0 ? 2 : 3;
	RowScan *scan =
		cw_scan_begin(in, index, nkeys, nkeys,
					  (Datum[]){CStringGetTextDatum(run->given_key), Int64GetDatum(run->job_id),
								ObjectIdGetDatum(run->owner)});

	scan->narrow = true;
	return scan;
}

static int64
find_unfinished(const Run *run)
{
	RowScan *scan = scan_key(&cw_entry_table, "queue_given_key_idx", run);
	Entry entry;
	int64 run_id = cw_scan_next(scan, &entry) ? entry.run.run_id : 0;

	cw_scan_end(scan);
	return run_id;
}

static int64
find_finished(const Run *run, TimestampTz since)
{
	RowScan *scan = scan_key(&cw_run_table, "run_given_key_idx", run);
	FinishedRun row;
	int64 run_id = 0;

	while (run_id == 0 && cw_scan_next(scan, &row))
		run_id = row.outcome.finished_at > since ? row.run.run_id : 0;
	cw_scan_end(scan);
	return run_id;
}

static int64
find_pruned(const Run *run, TimestampTz since)
{
	RowScan *scan = scan_key(&table, "pruned_key_idx", run);
	PrunedKey key;
	int64 run_id = 0;

	while (run_id == 0 && cw_scan_next(scan, &key))
		run_id = key.finished_at > since ? key.run_id : 0;
	cw_scan_end(scan);
	return run_id;
}

/* A key moves from table to table within a transaction, so one snapshot cannot miss it. */
int64
cw_given_key_take(const Run *run)
{
	TimestampTz since;
	int64 run_id;

	cw_lock_name(run->job_id != 0 ? InvalidOid : run->owner, NAME_OF_GIVEN_KEY,
				 psprintf(INT64_FORMAT " %s", run->job_id, run->given_key));
	since = GetCurrentTimestamp() - lifetime();
	if ((run_id = find_unfinished(run)) == 0 && (run_id = find_finished(run, since)) == 0)
		run_id = find_pruned(run, since);
	return run_id;
}

void
cw_given_key_keep(const FinishedRun *finished)
{
	PrunedKey key = {.run_id = finished->run.run_id,
					 .job_id = finished->run.job_id,
					 .finished_at = finished->outcome.finished_at,
					 .owner = finished->run.owner,
					 .given_key = finished->run.given_key};

	if (key.given_key == NULL || key.finished_at <= GetCurrentTimestamp() - lifetime())
		return;
	cw_table_insert(&table, &key);
	cw_wake_for_pruning(PRUNE_OTHERS, prune_from(&key));
}

void
cw_given_keys_reassign(Oid old_owner, Oid new_owner)
{
	RowScan *scan = cw_scan_row_by_row(cw_scan_begin(&table, CW_PRIMARY_KEY, 0, 0, NULL));
	PrunedKey key;

	while (cw_scan_next(scan, &key))
	{
		if (key.owner == old_owner && cw_table_lock(&table, &key, true))
		{
			key.owner = new_owner;
			cw_table_update(&table, &key);
		}
	}
	cw_scan_end(scan);
}

TimestampTz
cw_given_keys_prune(TimestampTz now, int *budget)
{
	RowScan *scan = cw_scan_begin(&table, "pruned_key_expiry_idx", 0, 0, NULL);
	TimestampTz next = DT_NOEND;
	PrunedKey key;

	scan->narrow = true;
	while (next == DT_NOEND && cw_scan_next(scan, &key))
	{
		if (key.finished_at > now - lifetime() || (*budget)-- <= 0 ||
			!cw_table_try_delete(&table, &key))
			next = prune_from(&key);
	}
	cw_scan_end(scan);
	return next;
}
