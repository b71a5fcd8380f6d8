/*
 * outcome.c
 *		How an attempt ended.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "action/outcome.h"
#include "util/clock.h"

/* A job can raise an error of any size, and history keeps thousands of them. */
#define MAX_MESSAGE_BYTES 16384

const char *const cw_run_statuses[] = {"succeeded", "failed", "timed_out", "cancelled",
									   "skipped",	"missed", NULL};

Outcome
cw_outcome(RunStatus status, const char *error_code, const char *error)
{
	return (Outcome){.status = status,
					 .error_code = error_code,
					 .error = error,
					 .started_at = CW_NO_TIME,
					 .finished_at = CW_NO_TIME};
}

static char *
clip(const char *message)
{
	return pnstrdup(message, pg_mbcliplen(message, (int) strlen(message), MAX_MESSAGE_BYTES));
}

static void
add_line(StringInfo lines, const char *label, const char *message)
{
	if (message != NULL)
		appendStringInfo(lines, "%s%s%s", lines->len > 0 ? "\n" : "", label, clip(message));
}

Outcome
cw_outcome_from_error(const ErrorData *error)
{
	Outcome outcome = cw_outcome(RUN_FAILED, pstrdup(unpack_sql_state(error->sqlerrcode)),
								 clip(error->message != NULL ? error->message : "unknown error"));
	StringInfoData lines;

	initStringInfo(&lines);
	add_line(&lines, "", error->detail);
	add_line(&lines, "HINT: ", error->hint);
	add_line(&lines, "CONTEXT: ", error->context);
	if (lines.len > 0)
		outcome.error_detail = lines.data;
	return outcome;
}
