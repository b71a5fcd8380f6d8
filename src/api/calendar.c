/*
 * calendar.c
 *		cron_next and cron_describe, which need neither tables nor workers.
 */
#include "postgres.h"

#include "access/xact.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "api/caller.h"
#include "schedule/schedule.h"

PG_FUNCTION_INFO_V1(cw_next);
PG_FUNCTION_INFO_V1(cw_describe);

typedef struct TickCursor
{
	Schedule *schedule;
	TimestampTz anchor;
	TimestampTz last;
} TickCursor;

static char *
schedule_arg(FunctionCallInfo fcinfo)
{
	return TextDatumGetCString(cw_required_arg(fcinfo, 0, "schedule"));
}

static void
open_cursor(FunctionCallInfo fcinfo, FuncCallContext *call)
{
	TickCursor *cursor = palloc(sizeof(TickCursor));
	int32 count = PG_ARGISNULL(3) ? 1 : PG_GETARG_INT32(3);

	cursor->schedule = cw_schedule_parse(
		schedule_arg(fcinfo), PG_ARGISNULL(2) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(2)));
	cursor->anchor =
		PG_ARGISNULL(1) ? GetCurrentTransactionStartTimestamp() : PG_GETARG_TIMESTAMPTZ(1);
	cursor->last = cursor->anchor;

	if (TIMESTAMP_NOT_FINITE(cursor->anchor))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("after must be finite")));
	if (count < 0)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("count must not be negative")));
	if (count > CW_MAX_TICKS)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("count must be at most %d", CW_MAX_TICKS)));

	call->user_fctx = cursor;
	call->max_calls = count;
}

/* cron_next(schedule, after, timezone, count) */
Datum
cw_next(PG_FUNCTION_ARGS)
{
	FuncCallContext *call;
	TickCursor *cursor;

	if (SRF_IS_FIRSTCALL())
	{
		MemoryContext context;

		call = SRF_FIRSTCALL_INIT();
		context = MemoryContextSwitchTo(call->multi_call_memory_ctx);
		open_cursor(fcinfo, call);
		MemoryContextSwitchTo(context);
	}

	call = SRF_PERCALL_SETUP();
	cursor = call->user_fctx;
	if (call->call_cntr < call->max_calls)
	{
		cursor->last = cw_schedule_next(cursor->schedule, cursor->anchor, cursor->last);
		if (!TIMESTAMP_IS_NOEND(cursor->last))
			SRF_RETURN_NEXT(call, TimestampTzGetDatum(cursor->last));
	}
	SRF_RETURN_DONE(call);
}

/* cron_describe(schedule) */
Datum
cw_describe(PG_FUNCTION_ARGS)
{
	Schedule *schedule = cw_schedule_parse(schedule_arg(fcinfo), NULL);

	PG_RETURN_TEXT_P(cstring_to_text(cw_schedule_describe(schedule)));
}
