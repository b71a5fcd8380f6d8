/*
 * rfc3339.c
 *		Times in JSON.
 *
 * timestamptz_in() does the reading.  We first make sure that the year leads
 * and that an offset ends the text, so that DateStyle and TimeZone have no say.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "util/errors.h"
#include "util/rfc3339.h"

#define PATTERN \
	"(?i)^\\s*\\d{4}-\\d\\d?-\\d\\d?(t|\\s+)\\d\\d?:\\d\\d(:\\d\\d(\\.\\d+)?)?\\s*" \
	"(z|utc|[-+]\\d\\d(:?\\d\\d)?)\\s*$"

#define LONGEST_TIME 100

typedef struct Reading
{
	const char *text;
	TimestampTz time;
} Reading;

static void
read_time(void *argument)
{
	Reading *reading = argument;

	reading->time =
		DatumGetTimestampTz(DirectFunctionCall3(timestamptz_in, CStringGetDatum(reading->text),
												ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

TimestampTz
cw_parse_rfc3339(const char *text, const char *field)
{
	Reading reading = {text};

	if (strlen(text) > LONGEST_TIME ||
		!DatumGetBool(DirectFunctionCall2Coll(textregexeq, C_COLLATION_OID,
											  CStringGetTextDatum(text),
											  CStringGetTextDatum(PATTERN))) ||
		cw_catch(read_time, &reading) != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be an RFC 3339 time, with its offset from UTC", field),
				errhint("Write it as 2030-01-31T09:00:00Z or 2030-01-31T09:00:00+01:00."));
	return reading.time;
}
