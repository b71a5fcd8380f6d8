/*
 * expression.c
 *		Parses expressions.
 *
 *		or         = and {"||" and}
 *		and        = comparison {"&&" comparison}
 *		comparison = operand [("==" | "!=" | "<=" | ">=" | "<" | ">") operand]
 *		operand    = "!" operand | "(" or ")" | "{{" or "}}" | literal | variable
 */
#include "postgres.h"

#include "miscadmin.h"

#include "schedule/words.h"
#include "util/errors.h"
#include "util/json.h"
#include "util/text.h"
#include "workflow/phase.h"
#include "workflow/term.h"

#define DIGITS "0123456789"

typedef struct Parser
{
	const char *cursor;
	const Place *place;
	int depth;
} Parser;

static Term *parse_chain(Parser *parser, TermKind kind);
static Term *parse_operand(Parser *parser);

static char
peek(Parser *parser)
{
	parser->cursor = cw_skip_space(parser->cursor);
	return *parser->cursor;
}

static bool
take(Parser *parser, const char *token)
{
	if (peek(parser) != token[0] || strncmp(parser->cursor, token, strlen(token)) != 0)
		return false;
	parser->cursor += strlen(token);
	return true;
}

static bool
take_keyword(Parser *parser, const char *word)
{
	size_t length = strlen(word);

	if (pg_strncasecmp(parser->cursor, word, length) != 0 ||
		cw_is_name_char(parser->cursor[length]))
		return false;
	parser->cursor += length;
	return true;
}

static void
syntax_error(Parser *parser)
{
	if (peek(parser) == '\0')
		ereport(ERROR, cw_errmsg_at(parser->place, "expression ends too soon"));
	ereport(
		ERROR,
		cw_errmsg_at(parser->place, "unexpected \"%s\" in expression", cw_excerpt(parser->cursor)),
		errhint("The operators are ==, !=, <, <=, >, >=, &&, || and !."));
}

/* The type that the term always has, as cw_value_type() words it, or NULL. */
static const char *
fixed_type(const Term *term)
{
	if (term->kind == TERM_CONSTANT)
		return cw_value_type(term->constant);
	if (term->kind == TERM_TEXT)
		return "a string";
	if (term->kind != TERM_VARIABLE)
		return "a boolean";
	switch (term->variable->kind)
	{
		case VARIABLE_RUN_ID:
		case VARIABLE_INDEX:
		case VARIABLE_CODE:
			return "a number";
		case VARIABLE_SCHEDULED_AT:
		case VARIABLE_PHASE:
		case VARIABLE_MSG:
			return "a string";
		default:
			return NULL;
	}
}

static Term *
check_boolean(Term *term)
{
	const char *type = fixed_type(term);

	if (type != NULL && strcmp(type, "a boolean") != 0)
		ereport(ERROR, cw_errmsg_at(term->place, "expected true or false but found %s", type));
	return term;
}

static void
check_ordered(const Term *term, const Term *other)
{
	const char *type = fixed_type(term);
	const char *other_type = fixed_type(other);

	if (type != NULL && strcmp(type, "a number") != 0 && strcmp(type, "a string") != 0)
		ereport(ERROR, cw_errmsg_at(term->place, "%s has no order", type));
	if (type != NULL && other_type != NULL && strcmp(type, other_type) != 0)
		ereport(ERROR, cw_errmsg_at(term->place, "cannot compare %s with %s", type, other_type));
}

/* A phase that is misspelt would never match. */
static void
check_phase_name(const Term *term, const Term *other)
{
	const char *name;

	if (term->kind != TERM_VARIABLE || term->variable->kind != VARIABLE_PHASE ||
		other->kind != TERM_CONSTANT || other->constant->type != jbvString)
		return;
	name = cw_json_text(other->constant);
	if (cw_word_index(name, cw_phases) < 0)
		ereport(ERROR, cw_errmsg_at(term->place, "unknown phase \"%s\"", cw_excerpt(name)),
				cw_hint_closest_word(name, cw_phases));
}

static void
convert_number(void *term)
{
	JsonbValue **constant = &((Term *) term)->constant;

	*constant = cw_json_root(cw_json_parse(cw_json_text(*constant)));
}

static Term *
parse_number(Parser *parser)
{
	size_t length = strspn(parser->cursor, DIGITS "+-.eE");
	Term *term = cw_term_constant(cw_json_string(pnstrdup(parser->cursor, length)), parser->place);

	if (cw_catch(convert_number, term) != NULL)
		ereport(ERROR, cw_errmsg_at(parser->place, "invalid number \"%s\"",
									cw_excerpt(cw_json_text(term->constant))));
	parser->cursor += length;
	return term;
}

/* A placeholder in quotes is part of the string, whatever its type. */
static Term *
parse_string(Parser *parser)
{
	Term *term =
		cw_parse_text(cw_scan_quoted(&parser->cursor, parser->place), parser->place, false);
	Term *text;

	if (term->kind == TERM_CONSTANT || term->kind == TERM_TEXT)
		return term;
	text = cw_term(TERM_TEXT, parser->place);
	text->operands = list_make1(term);
	return text;
}

/* What follows "!" if "closer" is NULL, or else an opening bracket. */
static Term *
parse_nested(Parser *parser, const char *closer)
{
	Term *term;

	check_stack_depth();
	if (++parser->depth > CW_MAX_NESTING)
		ereport(
			ERROR,
			cw_errmsg_at(parser->place, "expression is nested more than %d deep", CW_MAX_NESTING),
			errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED));
	if (closer == NULL)
	{
		term = cw_term(TERM_NOT, parser->place);
		term->operands = list_make1(check_boolean(parse_operand(parser)));
	}
	else
	{
		term = parse_chain(parser, TERM_OR);
		if (!take(parser, closer))
			syntax_error(parser);
	}
	parser->depth--;
	return term;
}

static Term *
parse_operand(Parser *parser)
{
	char first = peek(parser);

	CHECK_FOR_INTERRUPTS();
	if (take(parser, "!"))
		return parse_nested(parser, NULL);
	if (take(parser, "("))
		return parse_nested(parser, ")");
	if (take(parser, "{{"))
		return parse_nested(parser, "}}");
	if (first == '"' || first == '\'')
		return parse_string(parser);
	if (!cw_is_name_char(first))
		syntax_error(parser);
	if (strchr("-" DIGITS, first) != NULL)
		return parse_number(parser);
	if (take_keyword(parser, "true"))
		return cw_term_constant(cw_json_bool(true), parser->place);
	if (take_keyword(parser, "false"))
		return cw_term_constant(cw_json_bool(false), parser->place);
	if (take_keyword(parser, "null"))
		return cw_term_constant(cw_json_null(), parser->place);
	return cw_term_variable(cw_scan_variable(&parser->cursor, parser->place));
}

static Term *
parse_comparison(Parser *parser)
{
	static const struct
	{
		const char *token;
		TermKind kind;
	} operators[] = {{"==", TERM_EQ}, {"!=", TERM_NE}, {"<=", TERM_LE},
					 {">=", TERM_GE}, {"<", TERM_LT},  {">", TERM_GT}};
	Term *left = parse_operand(parser);
	Term *right;
	Term *term;
	size_t i = 0;

	while (i < lengthof(operators) && !take(parser, operators[i].token))
		i++;
	if (i == lengthof(operators))
		return left;

	right = parse_operand(parser);
	term = cw_term(operators[i].kind, parser->place);
	term->operands = list_make2(left, right);
	if (term->kind == TERM_EQ || term->kind == TERM_NE)
	{
		check_phase_name(left, right);
		check_phase_name(right, left);
	}
	else
	{
		check_ordered(left, right);
		check_ordered(right, left);
	}
	return term;
}

static Term *
parse_link(Parser *parser, TermKind kind)
{
	return kind == TERM_OR ? parse_chain(parser, TERM_AND) : parse_comparison(parser);
}

/* A chain of || or of && is one term, so that its length costs no depth. */
static Term *
parse_chain(Parser *parser, TermKind kind)
{
	const char *token = kind == TERM_OR ? "||" : "&&";
	Term *first = parse_link(parser, kind);
	Term *chain;

	if (!take(parser, token))
		return first;
	chain = cw_term(kind, parser->place);
	chain->operands = list_make1(check_boolean(first));
	do
		chain->operands = lappend(chain->operands, check_boolean(parse_link(parser, kind)));
	while (take(parser, token));
	return chain;
}

Term *
cw_read_expression(const Place *place)
{
	Parser parser = {.cursor = cw_read_string(place), .place = place};
	Term *term;

	if (place == NULL)
		return NULL;
	term = parse_chain(&parser, TERM_OR);
	if (peek(&parser) != '\0')
		syntax_error(&parser);
	if (cw_term_secret(term) != NULL)
		ereport(ERROR, cw_errmsg_at(place, "a secret cannot be used in an expression"));
	return term;
}

Term *
cw_read_condition(const Place *place)
{
	if (place == NULL)
		return NULL;
	if (place->value->type == jbvBool)
		return cw_term_constant(place->value, place);
	return check_boolean(cw_read_expression(place));
}

/* A variable, bare or in braces. */
Term *
cw_read_variable(const Place *place)
{
	Term *term = cw_read_expression(place);

	if (term != NULL && term->kind != TERM_VARIABLE)
		ereport(ERROR, cw_errmsg_at(place, "expected a variable"));
	return term;
}
