/*
 * executors.c
 *		Which inputs are an executor's settings, and what can be told of them
 *		before any data has arrived.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "action/http_action.h"
#include "action/sql_action.h"
#include "util/errors.h"
#include "util/json.h"
#include "workflow/decide.h"

/* The first setting of each, but for echo's, is required. */
static const char *const *const settings[] = {
	[EXECUTOR_SQL] = cw_sql_fields,
	[EXECUTOR_CALL] = cw_call_fields,
	[EXECUTOR_HTTP] = cw_http_fields,
	[EXECUTOR_ECHO] = (const char *const[]){"suspend", "fail-count", "outputs", NULL}};

/* Gives every variable a value that fits anywhere in a URL or a header. */
typedef struct SampleScope
{
	Scope scope;
	const Variable *opening;
} SampleScope;

typedef struct Sample
{
	Executor executor;
	Jsonb *action;
} Sample;

const char *const *
cw_executor_settings(Executor executor)
{
	return settings[executor];
}

bool
cw_takes_secrets(const Template *template, const char *input)
{
	return template->kind == TEMPLATE_TASK && template->executor == EXECUTOR_HTTP &&
		   (strcmp(input, "url") == 0 || strcmp(input, "headers") == 0);
}

void
cw_check_task_action(Executor executor, Jsonb *action)
{
	if (executor == EXECUTOR_HTTP)
		cw_http_action_check(action);
	else if (executor == EXECUTOR_ECHO)
		(void) cw_echo(action, 1);
	else
		cw_sql_action_check(action);
}

static void
refuse_secret(const Term *term)
{
	const Term *secret = cw_term_secret(term);

	if (secret != NULL)
		ereport(ERROR, cw_errmsg_at(secret->place, "a secret cannot be used"),
				errhint("Write {{secrets.NAME}} in the url or headers of the HTTP task itself."));
}

/* "receiver" is the template whose inputs they become, if any. */
static void
check_secrets(const Parameters *parameters, const Template *receiver)
{
	for (int i = 0; i < parameters->names.count; i++)
	{
		const Parameter *parameter = &parameters->items[i];

		if (receiver != NULL && cw_takes_secrets(receiver, parameter->name))
			continue;
		refuse_secret(parameter->value);
		refuse_secret(parameter->fallback);
	}
}

static void
check_template_secrets(const Template *template)
{
	check_secrets(&template->inputs, template);
	check_secrets(&template->outputs, NULL);
	refuse_secret(template->items);
}

/* Returns the term that is tried first, or NULL. */
static const Term *
check_sources(const Call *call, const char *setting)
{
	bool is_secret = strcmp(setting, "sign_with") == 0;
	bool is_sql = strcmp(setting, "command") == 0 || strcmp(setting, "routine") == 0;
	Source sources[CW_NUM_SOURCES];
	const Term *first = NULL;

	cw_input_sources(call, setting, sources);
	for (int i = CW_NUM_SOURCES - 1; i >= 0; i--)
	{
		const Term *term = sources[i].term;

		if (term == NULL)
			continue;
		if ((is_sql || is_secret) && cw_term_variables(term, NIL) != NIL)
			ereport(ERROR, cw_errmsg_at(term->place, "\"%s\" cannot come from a variable", setting),
					is_sql ? errhint("Pass values through \"params\" as $1, $2, ..., or through "
									 "\"args\".")
						   : 0);
		first = term;
	}
	return first;
}

static JsonbValue *
find_sample(Scope *scope, const Variable *variable)
{
	return cw_json_string(variable == ((SampleScope *) scope)->opening ? "https://example.com/"
																	   : "1");
}

/* Do the elements, or the keys, depend on no variable as a whole? */
static bool
has_fixed_shape(const Term *term, TermKind kind)
{
	ListCell *cell;

	if (term->kind != kind)
		return false;
	foreach(cell, term->operands)
	{
		TermKind operand = ((Term *) lfirst(cell))->kind;

		if (kind == TERM_ARRAY ? operand == TERM_VARIABLE
							   : foreach_current_index(cell) % 2 == 0 && operand != TERM_CONSTANT)
			return false;
	}
	return true;
}

/* NULL if too little is known of the setting. */
static JsonbValue *
sample_setting(const Template *task, const char *setting, const Term *term)
{
	bool is_url = strcmp(setting, "url") == 0;
	int quoting = cw_takes_secrets(task, setting) ? QUOTE_BRACES | (is_url ? QUOTE_URL : 0) : 0;
	SampleScope sample = {.scope.find = find_sample};

	if (cw_term_variables(term, NIL) == NIL)
		return cw_evaluate(term, &sample.scope, quoting);
	if (is_url && (term->kind == TERM_TEXT || term->kind == TERM_VARIABLE))
	{
		sample.opening = term->kind == TERM_TEXT ? ((Term *) linitial(term->operands))->variable
												 : term->variable;
		return cw_evaluate(term, &sample.scope, quoting);
	}
	if (quoting != 0 && (has_fixed_shape(term, TERM_OBJECT) || has_fixed_shape(term, TERM_ARRAY)))
		return cw_evaluate(term, &sample.scope, quoting);
	return NULL;
}

static void
check_sample(void *argument)
{
	Sample *sample = argument;

	cw_check_task_action(sample->executor, sample->action);
}

static void
refuse_missing(const Call *call, const char *setting)
{
	const Names *names = &call->template->inputs.names;
	const char *near = names->count > 0 ? cw_closest_word(setting, names->names) : NULL;
	bool misspelt = near != NULL && strcmp(near, setting) != 0;

	ereport(ERROR,
			cw_errmsg_at(misspelt ? cw_find_parameter(&call->template->inputs, near)->place
								  : call->place,
						 "%s task \"%s\" has no value for its input \"%s\"",
						 cw_executors[call->template->executor], call->name, setting),
			misspelt ? errhint("Perhaps you meant \"%s\".", setting) : 0);
}

static SampleAction *
check_task(const Call *call, const Place *place)
{
	const Template *task = call->template;
	const char *const *names = settings[task->executor];
	SampleAction *result = palloc(sizeof(SampleAction));
	JsonbParseState *action = cw_json_begin_object();
	Sample sample = {.executor = task->executor};
	ErrorData *error;

	*result = (SampleAction){.place = place, .complete = true};
	cw_json_put_text(&action, "kind", cw_executors[task->executor]);
	for (int i = 0; names[i] != NULL; i++)
	{
		const Term *term = check_sources(call, names[i]);
		JsonbValue *value = term != NULL ? sample_setting(task, names[i], term) : NULL;

		if (term == NULL && i == 0 && task->executor != EXECUTOR_ECHO)
			refuse_missing(call, names[i]);
		result->complete &= term == NULL || value != NULL;
		cw_json_put(&action, names[i], value);
	}
	result->action = sample.action = cw_json_end_object(&action);
	if ((error = cw_catch(check_sample, &sample)) != NULL)
		cw_place_rethrow(place, error);
	return result;
}

static bool
passes_settings(const Call *call)
{
	for (const char *const *name = settings[call->template->executor]; *name != NULL; name++)
	{
		if (cw_find_parameter(&call->arguments, *name) != NULL)
			return true;
	}
	return false;
}

/* Returns a SampleAction for each distinct use of a task that needs a worker. */
List *
cw_check_settings(const Workflow *workflow)
{
	bool *checked = palloc0(workflow->template_names.count * sizeof(bool));
	List *samples = NIL;
	ListCell *cell;

	check_secrets(&workflow->parameters, NULL);
	for (int i = 0; i < workflow->template_names.count; i++)
		check_template_secrets(&workflow->templates[i]);

	foreach(cell, workflow->calls)
	{
		const Call *call = lfirst(cell);
		const Template *template = call->template;
		SampleAction *sample;
		bool own = template->name == NULL || passes_settings(call);

		CHECK_FOR_INTERRUPTS();
		check_secrets(&call->arguments, template);
		if (template->name == NULL)
			check_template_secrets(template);
		if (template->kind != TEMPLATE_TASK || (!own && checked[template->position]))
			continue;
		if (!own)
			checked[template->position] = true;
		sample = check_task(call, own ? call->place : template->place);
		if (template->executor != EXECUTOR_ECHO)
			samples = lappend(samples, sample);
	}
	return samples;
}
