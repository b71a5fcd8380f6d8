/*
 * echo.c
 *		The executor that hands back its inputs, and can wait to be resumed.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "util/errors.h"
#include "util/json.h"
#include "util/text.h"
#include "workflow/decide.h"

#define RESUMED "__resumed"

typedef struct Echo
{
	Jsonb *inputs;
	Jsonb *payload;
	int32 attempt;
	StepResult result;
} Echo;

static JsonbValue *
zero_of(const char *type)
{
	static const char *const zeros[][2] = {{"string", "\"\""},	 {"int", "0"},	  {"integer", "0"},
										   {"number", "0"},		 {"float", "0"},  {"bool", "false"},
										   {"boolean", "false"}, {"array", "[]"}, {"object", "{}"}};

	for (size_t i = 0; type != NULL && i < lengthof(zeros); i++)
	{
		if (pg_strcasecmp(type, zeros[i][0]) == 0)
			return cw_json_root(cw_json_parse(zeros[i][1]));
	}
	return cw_json_null();
}

static void
refuse_setting(const char *name, const char *expected)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("input \"%s\" of an echo task must be %s", name, expected));
}

static void
put_members(JsonbParseState **object, Jsonb *source, const char *const *except)
{
	JsonbIterator *members = cw_json_members(cw_json_root(source));
	JsonbValue value;
	char *key;

	while (cw_json_next_member(&members, &key, &value))
	{
		CHECK_FOR_INTERRUPTS();
		if (cw_word_index(key, except) < 0)
			cw_json_put(object, key, &value);
	}
}

/* A later key replaces an earlier one of the same name. */
static void
put_listed_outputs(JsonbParseState **object, Jsonb *inputs)
{
	static const char expected[] = "a list of objects that each have a \"name\"";
	JsonbValue *list = cw_json_field(inputs, "outputs");
	Size size = 0;

	if (list != NULL && !cw_json_is_array(list))
		refuse_setting("outputs", expected);
	for (int i = 0; list != NULL && i < cw_json_length(list); i++)
	{
		JsonbValue *entry = cw_json_element(list, i);
		JsonbValue *value = cw_json_get(entry, "value");
		char *name = cw_json_text(cw_json_get(entry, "name"));

		CHECK_FOR_INTERRUPTS();
		if (name == NULL)
			refuse_setting("outputs", expected);
		if (value == NULL)
			value = cw_json_field(inputs, name);
		if (value == NULL)
			value = zero_of(cw_json_text(cw_json_get(entry, "type")));
		cw_count_value(&size, value);
		cw_json_put(object, name, value);
	}
}

StepResult
cw_echo(Jsonb *inputs, int32 attempt)
{
	JsonbValue *suspend = cw_json_field(inputs, "suspend");
	JsonbValue *fail_count = cw_json_field(inputs, "fail-count");
	JsonbParseState *outputs = cw_json_begin_object();
	StepResult result = {.phase = PHASE_SUCCEEDED};

	if (suspend != NULL && suspend->type != jbvBool)
		refuse_setting("suspend", "true or false");
	if (fail_count != NULL && fail_count->type != jbvNumeric)
		refuse_setting("fail-count", "a number");
	put_members(&outputs, inputs, cw_executor_settings(EXECUTOR_ECHO));
	put_listed_outputs(&outputs, inputs);

	if (suspend != NULL && suspend->val.boolean && cw_json_field(inputs, RESUMED) == NULL)
		return (StepResult){.phase = PHASE_SUSPENDED};
	result.outputs = cw_end_values(&outputs);
	if (fail_count != NULL &&
		DatumGetBool(DirectFunctionCall2(numeric_le, NumericGetDatum(int64_to_numeric(attempt)),
										 NumericGetDatum(fail_count->val.numeric))))
	{
		result.phase = PHASE_FAILED;
		result.error = psprintf("attempt %d failed, as \"fail-count\" asks", attempt);
		result.error_code = "P0001";
	}
	return result;
}

static void
run_echo(void *argument)
{
	Echo *echo = argument;

	echo->result = cw_echo(echo->inputs, echo->attempt);
}

StepResult
cw_try_echo(Jsonb *inputs, int32 attempt)
{
	Echo echo = {.inputs = inputs, .attempt = attempt};
	ErrorData *error = cw_catch(run_echo, &echo);

	return error != NULL ? cw_step_failure(error) : echo.result;
}

static void
merge_payload(void *argument)
{
	static const char *const none[] = {NULL};
	Echo *echo = argument;
	JsonbParseState *merged = cw_json_begin_object();

	put_members(&merged, echo->inputs, none);
	if (echo->payload != NULL)
		put_members(&merged, echo->payload, none);
	cw_json_put(&merged, RESUMED, cw_json_bool(true));
	echo->inputs = cw_end_values(&merged);
}

Jsonb *
cw_resumed_inputs(Jsonb *inputs, Jsonb *payload, StepResult *failure)
{
	Echo echo = {.inputs = inputs, .payload = payload};
	ErrorData *error = cw_catch(merge_payload, &echo);

	if (error == NULL)
		return echo.inputs;
	*failure = cw_step_failure(error);
	return NULL;
}
