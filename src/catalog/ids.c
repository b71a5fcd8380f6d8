/*
 * ids.c
 *		New ids and idempotency keys.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/sequence.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "catalog/history.h"
#include "catalog/ids.h"
#include "catalog/job.h"
#include "catalog/request.h"
#include "compat.h"

static int64 first_new_run_id = PG_INT64_MAX;
static int64 last_new_run_id;

static Oid
sequence_relid(const char *name)
{
	return get_relname_relid(name, get_namespace_oid(CW_SCHEMA, false));
}

static int64
next_id(const char *sequence)
{
	return nextval_internal(sequence_relid(sequence), false);
}

int64
cw_new_job_id(void)
{
	return next_id("job_id_seq");
}

int64
cw_new_run_id(void)
{
	last_new_run_id = next_id("run_id_seq");
	first_new_run_id = Min(first_new_run_id, last_new_run_id);
	return last_new_run_id;
}

bool
cw_run_id_is_new(int64 run_id)
{
	return run_id >= first_new_run_id && run_id <= last_new_run_id;
}

void
cw_forget_new_run_ids(void)
{
	first_new_run_id = PG_INT64_MAX;
}

int64
cw_new_request_id(void)
{
	return next_id("request_id_seq");
}

int64
cw_random_id(void)
{
	int64 id;

	if (!pg_strong_random(&id, sizeof(id)))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not generate a random id"));
	return id;
}

/* Passes the highest value of the int64 field at that offset, which leads the index. */
static void
advance_sequence(const char *sequence, Table *table, const char *index, size_t offset)
{
	char *row = palloc(table->row_size);
	LOCAL_FCINFO(call, 1);
	RowScan *scan;
	Datum last;

	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){ObjectIdGetDatum(sequence_relid(sequence)), false};
	last = pg_sequence_last_value(call);

	/* Below that there may be millions of dead rows. */
	scan = cw_scan_begin(table, index, 0, 1,
						 (Datum[]){Int64GetDatum(call->isnull ? 1 : DatumGetInt64(last) + 1)});
	scan->direction = BackwardScanDirection;
	if (cw_scan_first_narrowly(scan, row))
		DirectFunctionCall2(setval_oid, call->args[0].value,
							Int64GetDatum(*(int64 *) (row + offset)));
}

void
cw_ids_advance(void)
{
	advance_sequence("job_id_seq", &cw_job_state_table, "job_state_pkey",
					 offsetof(JobState, job_id));
	advance_sequence("run_id_seq", &cw_run_table, "run_pkey", offsetof(FinishedRun, run.run_id));
	advance_sequence("run_id_seq", &cw_entry_table, "queue_pkey", offsetof(Entry, run.run_id));
	advance_sequence("request_id_seq", &cw_request_table, "request_pkey",
					 offsetof(Request, request_id));
}

static char *
format_uuid(const void *bytes, int version)
{
	pg_uuid_t uuid;

	memcpy(uuid.data, bytes, UUID_LEN);
	uuid.data[6] = (uuid.data[6] & 0x0f) | (version << 4);
	uuid.data[8] = (uuid.data[8] & 0x3f) | 0x80;
	return DatumGetCString(DirectFunctionCall1(uuid_out, UUIDPGetDatum(&uuid)));
}

char *
cw_random_key(void)
{
	int64 bytes[2] = {cw_random_id(), cw_random_id()};

	return format_uuid(bytes, 4);
}

char *
cw_derived_key(const char *text)
{
	Datum digest = DirectFunctionCall1(sha256_bytea, CStringGetTextDatum(text));

	return format_uuid(VARDATA(DatumGetByteaP(digest)), 8);
}
