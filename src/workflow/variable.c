/*
 * variable.c
 *		Parses the name of a variable, such as tasks.a.outputs.parameters.b.c.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "util/errors.h"
#include "util/json.h"
#include "util/text.h"
#include "workflow/term.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const roots[] = {"workflow", "inputs", "loop_iter", "iterator", "tasks",
									"phase",	"code",	  "msg",	   "outputs",  NULL};

/* The keys of a variable's name, and how many of them have been understood. */
typedef struct Keys
{
	Variable *variable;
	List *keys;
	int next;
} Keys;

static const char *
name_end(const char *text)
{
	while (cw_is_name_char(*text))
		text++;
	return text;
}

/* Does the text start with one of the words that a variable starts with? */
bool
cw_starts_variable(const char *text)
{
	size_t length = name_end(text) - text;

	for (const char *const *root = roots; *root != NULL; root++)
	{
		if (strlen(*root) == length && strncmp(*root, text, length) == 0)
			return true;
	}
	return false;
}

/* Reads a string in single or double quotes. */
char *
cw_scan_quoted(const char **cursor, const Place *place)
{
	static const char escapes[] = "nrt\\'\"";
	static const char meanings[] = "\n\r\t\\'\"";
	const char *start = *cursor;
	const char *end = start + 1;
	char *string;
	char *out;

	while (*end != *start && *end != '\0')
		end += end[0] == '\\' && end[1] != '\0' ? 2 : 1;
	if (*end == '\0')
		ereport(ERROR, cw_errmsg_at(place, "unterminated string %s", cw_excerpt(start)));

	out = string = palloc(end - start);
	for (const char *in = start + 1; in < end; in++)
	{
		const char *escape = *in == '\\' ? strchr(escapes, in[1]) : NULL;

		if (*in == '\\' && escape == NULL)
			ereport(ERROR, cw_errmsg_at(place, "invalid escape in string %s", cw_excerpt(start)),
					errhint("Write a backslash twice."));
		if (escape != NULL)
		{
			*out++ = meanings[escape - escapes];
			in++;
		}
		else
			*out++ = *in;
	}
	*out = '\0';
	*cursor = end + 1;
	return string;
}

static char *
scan_name(const char **cursor)
{
	const char *start = *cursor;

	*cursor = name_end(start);
	return *cursor > start ? pnstrdup(start, *cursor - start) : NULL;
}

/* Reads .key, ["any key"] or [0].  NULL if it is malformed. */
static char *
scan_key(const char **cursor, const Place *place)
{
	char *key;

	if (*(*cursor)++ == '.')
		return scan_name(cursor);
	if (**cursor == '"' || **cursor == '\'')
		key = cw_scan_quoted(cursor, place);
	else if (**cursor >= '0' && **cursor <= '9')
		key = scan_name(cursor);
	else
		return NULL;
	if (**cursor != ']')
		return NULL;
	(*cursor)++;
	return key;
}

static const char *
take_name(Keys *keys)
{
	if (keys->next == list_length(keys->keys))
		ereport(ERROR, cw_errmsg_at(keys->variable->place, "incomplete variable \"%s\"",
									cw_excerpt(keys->variable->text)));
	return list_nth(keys->keys, keys->next++);
}

/* The next key must be one of the words: which? */
static int
take_word(Keys *keys, const char *const *words)
{
	const char *key = take_name(keys);
	int index = cw_word_index(key, words);

	if (index >= 0)
		return index;
	ereport(ERROR,
			cw_errmsg_at(keys->variable->place, "unknown variable \"%s\"",
						 cw_excerpt(keys->variable->text)),
			strcmp(key, "secrets") == 0
				? errhint("Write {{secrets.NAME}} in the url or headers of an HTTP task.")
				: cw_hint_closest_word(key, words));
}

static void
take_parameter(Keys *keys, VariableKind kind)
{
	take_word(keys, WORDS("parameters"));
	keys->variable->kind = kind;
	keys->variable->name = take_name(keys);
}

static void
take_workflow_field(Keys *keys)
{
	int field = take_word(keys, WORDS("runId", "scheduledAt", "parameters", "arguments"));

	if (field < 2)
	{
		keys->variable->kind = field == 0 ? VARIABLE_RUN_ID : VARIABLE_SCHEDULED_AT;
		return;
	}
	/* It may also be spelt workflow.arguments.parameters.X. */
	if (field == 2)
		keys->next--;
	take_parameter(keys, VARIABLE_WORKFLOW_PARAMETER);
}

static void
take_result_field(Keys *keys)
{
	keys->variable->kind =
		VARIABLE_PHASE + take_word(keys, WORDS("phase", "code", "msg", "outputs"));
	if (keys->variable->kind == VARIABLE_OUTPUT)
		take_parameter(keys, VARIABLE_OUTPUT);
}

static void
classify(Keys *keys)
{
	Variable *variable = keys->variable;
	const char *root = roots[take_word(keys, roots)];

	if (strcmp(root, "workflow") == 0)
		take_workflow_field(keys);
	else if (strcmp(root, "inputs") == 0)
		take_parameter(keys, VARIABLE_INPUT);
	else if (strcmp(root, "loop_iter") == 0 || strcmp(root, "iterator") == 0)
		variable->kind = VARIABLE_INDEX + take_word(keys, WORDS("index", "item"));
	else
	{
		if (strcmp(root, "tasks") == 0)
			variable->task = take_name(keys);
		else
			keys->next--;
		take_result_field(keys);
	}

	variable->members = list_copy_tail(keys->keys, keys->next);
	if (variable->members != NIL && variable->name == NULL && variable->kind != VARIABLE_ITEM)
		ereport(ERROR, cw_errmsg_at(variable->place, "unknown variable \"%s\"",
									cw_excerpt(variable->text)));
}

Variable *
cw_scan_variable(const char **cursor, const Place *place)
{
	const char *start = *cursor;
	Keys keys = {.variable = palloc0(sizeof(Variable))};
	char *key = scan_name(cursor);

	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		if (key == NULL)
			ereport(ERROR, cw_errmsg_at(place, "malformed variable \"%s\"", cw_excerpt(start)));
		keys.keys = lappend(keys.keys, key);
		if (**cursor != '.' && **cursor != '[')
			break;
		key = scan_key(cursor, place);
	}
	keys.variable->text = pnstrdup(start, *cursor - start);
	keys.variable->place = place;
	classify(&keys);
	list_free(keys.keys);
	return keys.variable;
}

/* Follows the variable's further keys into the value of its parameter or item. */
JsonbValue *
cw_variable_reach(const Variable *variable, JsonbValue *value)
{
	ListCell *cell;

	foreach(cell, variable->members)
	{
		const char *key = lfirst(cell);
		size_t ndigits = strspn(key, "0123456789");

		if (cw_json_is_array(value) && ndigits > 0 && ndigits < 10 && key[ndigits] == '\0')
			value = cw_json_element(value, (int) strtol(key, NULL, 10));
		else
			value = cw_json_get(value, key);
	}
	return value;
}
