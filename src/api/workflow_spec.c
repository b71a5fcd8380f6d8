/*
 * workflow_spec.c
 *		Between the "spec" of a CronWorkflow and the options of its job.
 *
 * The job's columns are the truth, since cron_alter() and cron_suspend() change
 * them too.  Its "resource" column keeps the metadata, and how each field was
 * spelt.  The workflowSpec is kept only in its action.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "api/workflow_spec.h"
#include "util/clock.h"
#include "util/errors.h"
#include "util/json.h"
#include "util/rfc3339.h"
#include "workflow/term.h"

typedef enum SpecField
{
	FIELD_SCHEDULE,
	FIELD_TIMEZONE,
	FIELD_START_AT,
	FIELD_END_AT,
	FIELD_CONCURRENCY,
	FIELD_DEADLINE,
	FIELD_CATCH_UP,
	FIELD_SUSPEND,
	/* The rest cannot be changed. */
	FIELD_KEEP_SUCCESSFUL,
	FIELD_KEEP_FAILED,
	FIELD_WORKFLOW_SPEC
} SpecField;

static const char *const fields[] = {"schedule",
									 "timezone",
									 "startAt",
									 "endAt",
									 "concurrencyPolicy",
									 "startingDeadlineSeconds",
									 "catchUp",
									 "suspend",
									 "successfulJobsHistoryLimit",
									 "failedJobsHistoryLimit",
									 "workflowSpec",
									 NULL};

/* Indexed by Concurrency and CatchUp.  "None" can only come from cron_alter(). */
static const char *const policies[] = {"Allow", "Forbid", "Queue", "Replace", NULL};
static const char *const catch_ups[] = {"Latest", "All", NULL};

typedef struct TimeReading
{
	const char *text;
	TimestampTz time;
} TimeReading;

static void
parse_time(void *argument)
{
	TimeReading *reading = argument;

	reading->time = cw_parse_rfc3339(reading->text, "time");
}

static TimestampTz
read_time(const Place *place)
{
	TimeReading reading = {cw_read_string(place), CW_NO_TIME};
	ErrorData *error = place != NULL ? cw_catch(parse_time, &reading) : NULL;

	if (error != NULL)
		cw_place_rethrow(place, error);
	return reading.time;
}

/* Zero means the default. */
static int32
read_count(const Place *place, int32 otherwise)
{
	int32 count = cw_read_int(place, 0, PG_INT32_MAX);

	return count != 0 ? count : otherwise;
}

/* A NULL place gives the default. */
static void
read_field(SpecField field, const Place *place, Job *job)
{
	switch (field)
	{
		case FIELD_SCHEDULE:
			job->schedule = cw_read_string(place);
			break;
		case FIELD_TIMEZONE:
			job->timezone = cw_read_string(place);
			if (job->timezone != NULL && job->timezone[0] == '\0')
				job->timezone = NULL;
			break;
		case FIELD_START_AT:
			job->start_at = read_time(place);
			break;
		case FIELD_END_AT:
			job->end_at = read_time(place);
			break;
		case FIELD_CONCURRENCY:
			job->concurrency = cw_read_choice(place, fields[field], policies);
			break;
		case FIELD_DEADLINE:
			job->starting_deadline =
				read_count(place, 0) > 0 ? read_count(place, 0) * USECS_PER_SEC : CW_NO_DURATION;
			break;
		case FIELD_CATCH_UP:
			job->catch_up =
				place != NULL ? cw_read_choice(place, fields[field], catch_ups) : CATCH_UP_ALL;
			break;
		case FIELD_SUSPEND:
			job->suspended = cw_read_bool(place);
			break;
		case FIELD_KEEP_SUCCESSFUL:
			job->keep_successful = read_count(place, CW_DEFAULT_KEEP);
			break;
		default:
			job->keep_failed = read_count(place, CW_DEFAULT_KEEP);
			break;
	}
}

static JsonbValue *
text_or_null(const char *text)
{
	return text != NULL ? cw_json_string(text) : cw_json_null();
}

static JsonbValue *
time_or_null(TimestampTz time)
{
	return time != CW_NO_TIME ? cw_json_time(time) : cw_json_null();
}

static JsonbValue *
seconds_or_null(int64 duration)
{
	if (duration == CW_NO_DURATION)
		return cw_json_null();
	return cw_json_root(cw_json_parse(psprintf("%.15g", (double) duration / USECS_PER_SEC)));
}

/* In one spelling for each meaning. */
static JsonbValue *
field_value(SpecField field, const Job *job)
{
	switch (field)
	{
		case FIELD_SCHEDULE:
			return text_or_null(job->schedule);
		case FIELD_TIMEZONE:
			return text_or_null(job->timezone);
		case FIELD_START_AT:
			return time_or_null(job->start_at);
		case FIELD_END_AT:
			return time_or_null(job->end_at);
		case FIELD_CONCURRENCY:
			return cw_json_string(policies[job->concurrency]);
		case FIELD_DEADLINE:
			return seconds_or_null(job->starting_deadline);
		case FIELD_CATCH_UP:
			return cw_json_string(job->catch_up == CATCH_UP_NONE ? "None"
																 : catch_ups[job->catch_up]);
		case FIELD_SUSPEND:
			return cw_json_bool(job->suspended);
		case FIELD_KEEP_SUCCESSFUL:
			return cw_json_int(job->keep_successful);
		default:
			return cw_json_int(job->keep_failed);
	}
}

/* Does the field, as written at "place", mean what the job has? */
static bool
field_holds(SpecField field, const Place *place, const Job *job)
{
	Job read = *job;

	if (place != NULL && cw_values_equal(place->value, field_value(field, job)))
		return true;
	read_field(field, place, &read);
	return cw_values_equal(field_value(field, &read), field_value(field, job));
}

static Place *
stored_resource(const Job *job)
{
	return cw_place(NULL, NULL, cw_json_root(DatumGetJsonbP(job->resource)));
}

static JsonbValue *
workflow_spec_of(const Job *job)
{
	return cw_json_field(DatumGetJsonbP(job->action), "spec");
}

/* As cw_place_field(), but a null is there too. */
static JsonbValue *
given_value(const Place *object, const char *key)
{
	if (object == NULL)
		return NULL;
	return getKeyJsonValueFromContainer(object->value->val.binary.data, key, (int) strlen(key),
										NULL);
}

/*
 * Spells each field as "changes" does, or else as the resource does, if that is
 * still true of the job.  With no status, it is the resource as it is stored.
 */
static Jsonb *
build_resource(const Job *job, const Place *resource, const Place *changes, Jsonb *status)
{
	JsonbParseState *object = cw_json_begin_object();
	JsonbParseState *spec = cw_json_begin_object();

	for (SpecField field = 0; field < FIELD_WORKFLOW_SPEC; field++)
	{
		Place *place = cw_place_field(changes, fields[field]);
		JsonbValue *value;

		if (given_value(changes, fields[field]) == NULL)
			place = cw_place_field(cw_place_field(resource, "spec"), fields[field]);
		if (!field_holds(field, place, job))
			value = field_value(field, job);
		else
			value = place != NULL ? place->value : NULL;
		if (value != NULL && value->type != jbvNull)
			cw_json_put(&spec, fields[field], value);
	}
	if (status != NULL)
		cw_json_put(&spec, "workflowSpec", workflow_spec_of(job));

	cw_json_put_text(&object, "apiVersion", "aether/v1");
	cw_json_put_text(&object, "kind", "CronWorkflow");
	cw_json_put(&object, "metadata", cw_json_get(resource->value, "metadata"));
	cw_json_put_jsonb(&object, "spec", cw_json_end_object(&spec));
	cw_json_put_jsonb(&object, "status", status);
	return cw_json_end_object(&object);
}

static void
parse_zone(void *job)
{
	cw_schedule_parse("* * * * *", ((Job *) job)->timezone);
}

static void
parse_schedule(void *job)
{
	cw_schedule_parse(((Job *) job)->schedule, ((Job *) job)->timezone);
}

/* Creating or changing the job checks these too, but could not say where they stand. */
static void
check_timing(const Place *spec, Job *job)
{
	ErrorData *error;

	if (job->schedule == NULL)
		cw_place_required(spec, "schedule");
	if ((error = cw_catch(parse_zone, job)) != NULL)
		cw_place_rethrow(cw_place(spec, "timezone", NULL), error);
	if ((error = cw_catch(parse_schedule, job)) != NULL)
		cw_place_rethrow(cw_place(spec, "schedule", NULL), error);
	if (job->start_at != CW_NO_TIME && job->end_at != CW_NO_TIME && job->end_at < job->start_at)
		ereport(ERROR, cw_errmsg_at(cw_place(spec, "endAt", NULL), "endAt is before startAt"));
}

void
cw_resource_read(const Place *resource, Job *job)
{
	Place *spec = cw_place_required(resource, "spec");

	cw_read_object(spec, fields);
	for (SpecField field = 0; field < FIELD_WORKFLOW_SPEC; field++)
		read_field(field, cw_place_field(spec, fields[field]), job);
	check_timing(spec, job);
	job->resource = PointerGetDatum(build_resource(job, resource, NULL, NULL));
}

static void
refuse_change(const Place *object, const char *key)
{
	ereport(ERROR, cw_errmsg_at(cw_place(object, key, NULL), "immutable field \"%s\" differs", key),
			errhint("Delete the CronWorkflow with cron_unschedule(), and submit it again."));
}

static void
check_repeated(const Place *object, const char *key, JsonbValue *current)
{
	JsonbValue *given = given_value(object, key);

	if (given != NULL && !cw_values_equal(given, current != NULL ? current : cw_json_null()))
		refuse_change(object, key);
}

static void
check_metadata_repeated(const Place *resource, const Job *job)
{
	JsonbValue *current = cw_json_get(stored_resource(job)->value, "metadata");
	Place *metadata = cw_place_field(resource, "metadata");
	JsonbIterator *members;
	JsonbValue value;
	char *key;

	if (metadata == NULL)
		return;
	for (members = cw_json_members(metadata->value); cw_json_next_member(&members, &key, &value);)
		check_repeated(metadata, key, cw_json_get(current, key));
}

void
cw_resource_update(const Place *resource, Job *job)
{
	Place *spec = cw_place_field(resource, "spec");
	bool retimed = false;

	cw_read_object(spec, fields);
	check_metadata_repeated(resource, job);
	check_repeated(spec, "workflowSpec", workflow_spec_of(job));
	for (SpecField field = 0; field < FIELD_WORKFLOW_SPEC; field++)
	{
		Place *place = cw_place_field(spec, fields[field]);

		if (given_value(spec, fields[field]) == NULL || field_holds(field, place, job))
			continue;
		if (field > FIELD_SUSPEND)
			refuse_change(spec, fields[field]);
		read_field(field, place, job);
		retimed |= field <= FIELD_END_AT;
	}
	if (retimed)
		check_timing(spec, job);
	job->resource = PointerGetDatum(build_resource(job, stored_resource(job), spec, NULL));
}

bool
cw_resource_matches(const Place *resource, const Job *job)
{
	Place *spec = cw_place_field(resource, "spec");

	if (job->resource == (Datum) 0)
		return false;
	for (SpecField field = 0; field < FIELD_WORKFLOW_SPEC; field++)
	{
		if (field != FIELD_SUSPEND && !field_holds(field, cw_place_field(spec, fields[field]), job))
			return false;
	}
	return cw_values_equal(cw_json_get(resource->value, "metadata"),
						   cw_json_get(stored_resource(job)->value, "metadata")) &&
		   cw_values_equal(cw_json_get(spec->value, "workflowSpec"), workflow_spec_of(job));
}

Jsonb *
cw_resource_of(const Job *job, Jsonb *status)
{
	return build_resource(job, stored_resource(job), NULL, status);
}
