/*
 * http_template.c
 *		Fills in the secrets of an "http" action.
 *
 * A secret's value is data.  It is never read for placeholders, cannot end a
 * header, and cannot leave the part of the URL that it stands in, unless it
 * opens the URL.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "action/action.h"
#include "action/http_template.h"
#include "util/json.h"
#include "util/text.h"
#include "util/size.h"

#define SPACE " \t\r\n"
#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define NAME_CHARACTERS ALPHANUMERIC "_-."
#define NAME_RULE "A secret's name has up to 255 letters, digits, underscores, hyphens and dots."

/* libcurl builds the head of a request in a buffer of 1 MB. */
#define MAX_HEAD_SIZE ((size_t) 256 * 1024)

/* The response is searched for each of them. */
#define MAX_SECRETS 32

/* Valid wherever a secret may stand, as a host and as a port too. */
#define STAND_IN "1"

#define MAX_QUOTED_BYTES 200

typedef enum UrlPart
{
	URL_SCHEME,
	URL_AUTHORITY,
	URL_PATH,
	URL_QUERY
} UrlPart;

typedef struct UrlBuilder
{
	StringInfoData text;
	UrlPart part; /* that the next byte falls in */
} UrlBuilder;

static bool
is_secret_name(const char *name)
{
	size_t length = strspn(name, NAME_CHARACTERS);

	return length > 0 && length <= CW_MAX_NAME_LENGTH && name[length] == '\0';
}

void
cw_check_secret_name(const char *name)
{
	if (!is_secret_name(name))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid secret name"),
				errdetail(NAME_RULE));
}

/* The messages quote nothing, in case it is the secret itself that was given. */
char *
cw_secret_name_field(Jsonb *object, const char *field, bool required)
{
	char *name = cw_action_string(object, field, required);

	if (name == NULL)
		return NULL;
	if (strstr(name, "-----BEGIN") != NULL ||
		(strncmp(name, "whsec_", strlen("whsec_")) == 0 && strlen(name) >= strlen("whsec_") + 32))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be the name of a secret, not its value", field),
				errhint("Store the value with cron_set_secret()."));
	if (strchr(name, '{') != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be the name of a secret, not a placeholder", field));
	if (!is_secret_name(name))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid secret name in %s", field), errdetail(NAME_RULE));
	return name;
}

char *
cw_http_excerpt(const char *text)
{
	return cw_excerpt_within(text, MAX_QUOTED_BYTES);
}

char *
cw_http_trim(const char *text)
{
	size_t length;

	text += strspn(text, SPACE);
	length = strlen(text);
	while (length > 0 && strchr(SPACE, text[length - 1]) != NULL)
		length--;
	return pnstrdup(text, length);
}

char *
cw_to_utf8(char *text)
{
	if (GetDatabaseEncoding() == PG_SQL_ASCII)
		return text;
	return pg_server_to_any(text, (int) strlen(text), PG_UTF8);
}

static bool
has_control_character(const char *text)
{
	for (const unsigned char *c = (const unsigned char *) text; *c != '\0'; c++)
	{
		if ((*c < ' ' && *c != '\t') || *c == 0x7f)
			return true;
	}
	return false;
}

/* Trimmed, since a value that was read from a file tends to end in a line break. */
static char *
secret_value(Jsonb *secrets, const char *name)
{
	char *value = secrets != NULL ? cw_json_field_text(secrets, name) : NULL;

	if (value == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("secret \"%s\" does not exist", name),
				errhint("The run's owner can create it with cron_set_secret()."));
	return cw_to_utf8(cw_http_trim(value));
}

static UsedSecret *
find_secret(Expansion *expansion, const char *name)
{
	UsedSecret *secret;
	ListCell *cell;

	foreach(cell, expansion->used)
	{
		secret = lfirst(cell);
		if (strcmp(secret->name, name) == 0)
			return secret;
	}
	if (list_length(expansion->used) == MAX_SECRETS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("an action may use at most %d secrets", MAX_SECRETS));
	secret = palloc0(sizeof(UsedSecret));
	secret->name = pstrdup(name);
	secret->value = expansion->dry_run ? pstrdup(STAND_IN) : secret_value(expansion->secrets, name);
	expansion->used = lappend(expansion->used, secret);
	return secret;
}

char *
cw_use_unsent_secret(Expansion *expansion, const char *name)
{
	return find_secret(expansion, name)->value;
}

char *
cw_use_secret(Expansion *expansion, const char *name)
{
	UsedSecret *secret = find_secret(expansion, name);

	if (!expansion->in_body && has_control_character(secret->value))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("secret \"%s\" contains a line break or another control character", name));
	secret->sent = true;
	expansion->secret_body |= expansion->in_body;
	return secret->value;
}

/* Is this meant as a secret's placeholder, be it a malformed one? */
static bool
opens_secret(const char *text)
{
	if (text[0] != '{' || text[1] != '{')
		return false;
	text += 2 + strspn(text + 2, " ");
	return pg_strncasecmp(text, "secrets.", strlen("secrets.")) == 0 ||
		   pg_strncasecmp(text, "secret.", strlen("secret.")) == 0;
}

static bool
opens_brace(const char *text)
{
	return strncmp(text, CW_LITERAL_BRACE, strlen(CW_LITERAL_BRACE)) == 0;
}

/* Moves past the secret's placeholder at *cursor, and returns its value. */
static char *
read_placeholder(Expansion *expansion, const char **cursor, const char *field)
{
	const char *start = strchr(*cursor, '.') + 1;
	size_t length = strspn(start, NAME_CHARACTERS);
	const char *end = start + length + strspn(start + length, " ");
	bool plural = pg_ascii_tolower((unsigned char) start[-2]) == 's';
	char name[CW_MAX_NAME_LENGTH + 1];

	if (!plural || length == 0 || length > CW_MAX_NAME_LENGTH || strncmp(end, "}}", 2) != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s has a malformed placeholder", field), errdetail(NAME_RULE),
				errhint("Write {{secrets.NAME}}."));
	*cursor = end + 2;
	memcpy(name, start, length);
	name[length] = '\0';
	return cw_use_secret(expansion, name);
}

void
cw_expansion_begin_body(Expansion *expansion, bool fill_secrets)
{
	expansion->size = 0;
	expansion->in_body = true;
	expansion->literal = !fill_secrets;
}

static void
count_size(Expansion *expansion, size_t size)
{
	expansion->size += size;
	if (expansion->in_body)
		cw_check_size(expansion->size, CW_MAX_ACTION_SIZE, "body of the request");
	else if (expansion->size > MAX_HEAD_SIZE)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("url and headers must not exceed %zu kB", MAX_HEAD_SIZE / 1024));
}

/* The next stretch of plain text, or the next secret's value; NULL at the end. */
static const char *
next_piece(Expansion *expansion, const char **cursor, const char *field, bool *is_secret)
{
	const char *end = *cursor;
	const char *piece;

	CHECK_FOR_INTERRUPTS();
	while (*end != '\0' && (expansion->literal || !(opens_secret(end) || opens_brace(end))))
		end += 1 + strcspn(end + 1, "{");

	*is_secret = false;
	if (end > *cursor)
	{
		piece = *end == '\0' ? *cursor : pnstrdup(*cursor, end - *cursor);
		*cursor = end;
	}
	else if (*end == '\0')
		return NULL;
	else if (opens_brace(end))
	{
		piece = "{";
		*cursor += strlen(CW_LITERAL_BRACE);
	}
	else
	{
		piece = read_placeholder(expansion, cursor, field);
		*is_secret = true;
	}
	count_size(expansion, Max(strlen(piece), 1));
	return piece;
}

char *
cw_expand_text(Expansion *expansion, char *text, const char *field)
{
	const char *cursor = cw_to_utf8(text);
	StringInfoData result;
	const char *piece;
	bool is_secret;
	char *copy;

	initStringInfo(&result);
	while ((piece = next_piece(expansion, &cursor, field, &is_secret)) != NULL)
		appendStringInfoString(&result, piece);

	/* The buffer takes a kilobyte, however short the text. */
	copy = pstrdup(result.data);
	pfree(result.data);
	return copy;
}

char *
cw_expand_header(Expansion *expansion, const char *name, const char *value)
{
	char *field = psprintf("header \"%s\"", name);

	count_size(expansion, strlen(name) + strlen(": \r\n"));
	if (has_control_character(value))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s contains a line break or another control character", field));
	return cw_http_trim(cw_expand_text(expansion, cw_http_trim(value), field));
}

/* Adds URL syntax.  Like a browser, escapes what a path or query cannot carry. */
static void
add_syntax(UrlBuilder *url, const char *piece)
{
	StringInfo text = &url->text;

	for (const char *c = piece; *c != '\0'; c++)
	{
		if (url->part >= URL_PATH && (*c == ' ' || IS_HIGHBIT_SET(*c)))
			appendStringInfo(text, "%%%02X", (unsigned char) *c);
		else
			appendStringInfoCharMacro(text, *c);

		if (*c == '?' || *c == '#')
			url->part = URL_QUERY;
		else if (*c == '/' && url->part == URL_AUTHORITY)
			url->part = URL_PATH;
		else if (*c == '/' && url->part == URL_SCHEME && text->len > 1 &&
				 text->data[text->len - 2] == '/')
			url->part = URL_AUTHORITY;
	}
}

void
cw_percent_encode(StringInfo result, const char *text, const char *kept)
{
	for (const char *c = text; *c != '\0'; c++)
	{
		if (strchr(ALPHANUMERIC "-._~", *c) != NULL || strchr(kept, *c) != NULL)
			appendStringInfoCharMacro(result, *c);
		else
			appendStringInfo(result, "%%%02X", (unsigned char) *c);
	}
}

/* Adds data.  "user:password", "host:port" and "several/path/segments" stay usable. */
static void
add_data(UrlBuilder *url, const char *piece)
{
	const char *kept = url->part == URL_QUERY ? "" : url->part == URL_PATH ? "/:@" : ":";

	cw_percent_encode(&url->text, piece, kept);
}

/* The pairs go after any query that the URL has, and before its fragment. */
static char *
add_query(char *url, const char *pairs)
{
	int end = (int) strcspn(url, "#");
	const char *joint = "?";

	if (pairs[0] == '\0')
		return url;
	if (memchr(url, '?', end) != NULL)
		joint = url[end - 1] == '?' || url[end - 1] == '&' ? "" : "&";
	return psprintf("%.*s%s%s%s", end, url, joint, pairs, url + end);
}

static bool
starts_as_http(const char *url)
{
	const char *rest = NULL;

	if (pg_strncasecmp(url, "http://", strlen("http://")) == 0)
		rest = url + strlen("http://");
	else if (pg_strncasecmp(url, "https://", strlen("https://")) == 0)
		rest = url + strlen("https://");
	return rest != NULL && *rest != '/';
}

HttpUrl
cw_expand_url(Expansion *expansion, const char *url, const JsonbValue *params, const char *field)
{
	const char *cursor = cw_to_utf8(cw_http_trim(url));
	const char *problem = "It must start with http:// or https:// and a host.";
	UrlBuilder builder = {.part = URL_SCHEME};
	HttpUrl result = {0};
	bool secret_scheme = false;
	const char *piece;
	bool is_secret;

	if (has_control_character(cursor))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s contains a line break or another control character", field));
	initStringInfo(&builder.text);
	while ((piece = next_piece(expansion, &cursor, field, &is_secret)) != NULL)
	{
		bool opens = builder.text.len == 0;

		secret_scheme |= is_secret && opens;
		result.secret_host |= is_secret && builder.part < URL_PATH;
		if (is_secret && !opens)
			add_data(&builder, piece);
		else
			add_syntax(&builder, piece);
	}
	result.text = add_query(builder.text.data,
							params != NULL ? cw_expand_pairs(expansion, params, "params") : "");

	if (expansion->dry_run && secret_scheme)
		return result;
	if (starts_as_http(result.text))
		problem = cw_parse_url(result.text, &result.parts);
	if (problem != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid %s \"%s\"", field, cw_http_excerpt(url)), errdetail("%s", problem));
	return result;
}

static void
add_encoded(Expansion *expansion, StringInfo result, char *text, const char *field)
{
	const char *cursor = cw_to_utf8(text);
	const char *piece;
	bool is_secret;

	count_size(expansion, 1);
	while ((piece = next_piece(expansion, &cursor, field, &is_secret)) != NULL)
	{
		int length = result->len;

		cw_percent_encode(result, piece, "");
		count_size(expansion, result->len - length - strlen(piece));
	}
}

static void
add_pair(Expansion *expansion, StringInfo result, char *name, JsonbValue *value, const char *field)
{
	CHECK_FOR_INTERRUPTS();
	if (value->type == jbvNull)
		return;
	if (value->type == jbvBinary)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("each value in %s must be a string, a number, a boolean or a list of those",
					   field));
	if (result->len > 0)
		appendStringInfoChar(result, '&');
	add_encoded(expansion, result, name, field);
	appendStringInfoChar(result, '=');
	add_encoded(expansion, result, cw_json_text(value), field);
}

char *
cw_expand_pairs(Expansion *expansion, const JsonbValue *object, const char *field)
{
	JsonbIterator *members;
	StringInfoData result;
	JsonbValue value;
	char *name;

	if (!cw_json_is_object(object))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be a JSON object", field));
	initStringInfo(&result);
	for (members = cw_json_members(object); cw_json_next_member(&members, &name, &value);)
	{
		if (!cw_json_is_array(&value))
			add_pair(expansion, &result, name, &value, field);
		for (int i = 0; cw_json_is_array(&value) && i < cw_json_length(&value); i++)
			add_pair(expansion, &result, name, cw_json_element(&value, i), field);
	}
	return result.data;
}

/* In every string of the value, keys included. */
static JsonbValue *
expand_strings(Expansion *expansion, JsonbValue *json, const char *field)
{
	JsonbParseState *state = NULL;
	JsonbValue *built = NULL;
	JsonbIterator *iterator;
	JsonbIteratorToken token;
	JsonbValue part;

	if (json->type == jbvString)
		return cw_json_string(cw_expand_text(expansion, cw_json_text(json), field));
	if (json->type != jbvBinary)
		return json;

	iterator = JsonbIteratorInit(json->val.binary.data);
	while ((token = JsonbIteratorNext(&iterator, &part, false)) != WJB_DONE)
		built = pushJsonbValue(&state, token,
							   token >= WJB_BEGIN_ARRAY ? NULL
														: expand_strings(expansion, &part, field));
	return built;
}

char *
cw_expand_json(Expansion *expansion, JsonbValue *json, const char *field)
{
	Jsonb *expanded;

	if (expansion->literal)
		return cw_to_utf8(JsonbToCString(NULL, &JsonbValueToJsonb(json)->root, 0));
	expanded = JsonbValueToJsonb(expand_strings(expansion, json, field));
	return JsonbToCString(NULL, &expanded->root, 0);
}
