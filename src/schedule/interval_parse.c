/*
 * interval_parse.c
 *		Intervals from text, and back into English.
 *
 * PostgreSQL does the arithmetic, but its own scanner is too forgiving for a
 * schedule: it drops punctuation, reads "1h30" as an hour and thirty seconds,
 * and follows IntervalStyle where there is a minus sign.  So the text is split
 * here, and only numbers with units are passed on.
 */
#include "postgres.h"

#include "utils/datetime.h"
#include "utils/formatting.h"

#include "schedule/interval.h"
#include "schedule/words.h"

#define SHORTEST_INTERVAL 10000 /* microseconds */
#define LONGEST_INTERVAL_YEARS 10000

typedef struct Fields
{
	int count;
	char *text[MAXDATEFIELDS];
	int type[MAXDATEFIELDS];
} Fields;

static void
reject(const char *text, const char *detail)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("invalid schedule \"%s\"", text), errdetail_internal("%s", detail),
					errhint("Write an interval with units, such as \"5 minutes\" or \"1h30m\", or "
							"a cron expression, such as \"0 9 * * *\" for 09:00 every day.")));
}

static const char *
skip_number(const char *p)
{
	while (cw_is_digit(*p) || *p == '.')
		p++;
	return p;
}

/* The letters at the start of the text, in lower case. */
static char *
copy_letters(const char *text)
{
	const char *end = text;

	while (cw_is_letter(*end))
		end++;
	return asc_tolower(text, end - text);
}

static bool
is_unit(char *word)
{
	int unit;

	/* DecodeUnits() looks no further than this. */
	if (strlen(word) > TOKMAXLEN && strncmp(word, "milliseconds", strlen(word)) != 0 &&
		strncmp(word, "microseconds", strlen(word)) != 0 && strcmp(word, "millenniums") != 0)
		return false;
	return DecodeUnits(0, word, &unit) == UNITS && unit != DTK_QUARTER && unit != DTK_TZ &&
		   unit != DTK_TZ_HOUR && unit != DTK_TZ_MINUTE;
}

/* Steps over "every", "@every" or the "@" that IntervalStyle postgres_verbose prints. */
static const char *
skip_introduction(const char *text)
{
	const char *p = text;

	if (cw_take(&p, "every") || cw_take(&p, "@every"))
		return cw_is_letter(*p) ? text : cw_skip_space(p);
	return cw_take(&p, "@") && cw_is_space(*p) ? cw_skip_space(p) : text;
}

/* Is this an attempt at an interval, rather than at a cron expression? */
bool
cw_interval_is_meant(const char *text)
{
	const char *unit = cw_skip_space(skip_number(text + (*text == '+' || *text == '-')));

	if (skip_introduction(text) != text)
		return true;
	if (*text == '@' || strpbrk(text, "*?") != NULL)
		return false;
	if (cw_count_words(text) >= 5)
		return is_unit(copy_letters(unit));
	return cw_count_words(text) <= 2 || cw_is_letter(*unit) || strchr(text, ':') != NULL;
}

static void
add_field(Fields *fields, char *field, int type, const char *text)
{
	if (fields->count == MAXDATEFIELDS)
		reject(text, "A unit is given more than once.");
	fields->text[fields->count] = field;
	fields->type[fields->count++] = type;
}

/* PostgreSQL prints "1 day 02:00:00".  Any other time may be meant as a time of day. */
static bool
is_trailing_time(const char *p, const Fields *fields)
{
	return fields->count > 0 && p[strspn(p, "0123456789:.")] == '\0' &&
		   strchr(p, ':') != strrchr(p, ':');
}

/* Splits off one number and its unit, and returns what follows. */
static const char *
split_quantity(const char *p, Fields *fields, const char *text)
{
	const char *number = p + (*p == '+');
	const char *end = skip_number(number);
	char *unit = copy_letters(cw_skip_space(end));

	if (*p == '-')
		reject(text, "No part of an interval may be negative.");
	if (!cw_is_digit(number[*number == '.']))
		reject(text, *p == '\0' ? "The interval is missing."
								: psprintf("A number was expected at \"%s\".", p));
	if (*unit == '\0')
		reject(text, psprintf("\"%s\" has no unit, so it could mean several things.",
							  pnstrdup(p, cw_skip_word(p) - p)));
	if (!is_unit(unit))
		reject(text, psprintf("\"%s\" is not a unit. The units are milliseconds, seconds, minutes, "
							  "hours, days, weeks, months and years.",
							  unit));

	add_field(fields, pnstrdup(number, end - number), DTK_NUMBER, text);
	add_field(fields, unit, DTK_STRING, text);

	p = cw_skip_space(cw_skip_space(end) + strlen(unit));
	return *p == ',' && p[1] != '\0' ? cw_skip_space(p + 1) : p;
}

static int
decode_words(const char *p, const char *text, struct pg_itm_in *parts)
{
	Fields fields;
	int type;

	fields.count = 0;
	do
	{
		if (is_trailing_time(p, &fields))
		{
			add_field(&fields, pstrdup(p), DTK_TIME, text);
			break;
		}
		p = split_quantity(p, &fields, text);
	} while (*p != '\0');

	return DecodeInterval(fields.text, fields.type, fields.count, INTERVAL_FULL_RANGE, &type,
						  parts);
}

/* Only the form with designators: PostgreSQL would take "P5" for five years. */
static int
decode_iso_8601(const char *p, const char *text, struct pg_itm_in *parts)
{
	char *upper = asc_toupper(p, strlen(p));
	int type;

	for (p = upper + 1; *p != '\0'; p++)
	{
		const char *end;

		if (*p == 'T')
			p++;
		end = skip_number(p);
		if (end == p || *end == '\0' || strchr("YMWDHS", *end) == NULL)
			reject(text, "An ISO 8601 duration has a letter after each number, as in \"P1DT12H\".");
		p = end;
	}
	return DecodeISO8601Interval(upper, &type, parts);
}

/* text has no surrounding space. */
void
cw_interval_parse(const char *text, Interval *interval)
{
	const char *p = skip_introduction(text);
	struct pg_itm_in parts = {0};
	int error;

	if ((p[0] == 'P' || p[0] == 'p') && (cw_is_digit(p[1]) || p[1] == 'T' || p[1] == 't'))
		error = decode_iso_8601(p, text, &parts);
	else
		error = decode_words(p, text, &parts);

	if (error == DTERR_BAD_FORMAT)
		reject(text, "A number is malformed, or a unit is repeated or out of place.");
	if (error != 0 || itmin2interval(&parts, interval) != 0 ||
		cw_interval_mean_length(interval) > LONGEST_INTERVAL_YEARS * DAYS_PER_YEAR * USECS_PER_DAY)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("interval of schedule \"%s\" is out of range", text),
						errdetail("The longest interval is %d years.", LONGEST_INTERVAL_YEARS)));
	if (cw_interval_mean_length(interval) < SHORTEST_INTERVAL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("interval of schedule \"%s\" is too short", text),
						errdetail("The shortest interval is %d ms.", SHORTEST_INTERVAL / 1000)));
}

/* "Every hour", "Every 2 weeks", "Every 1 day, 2 hours and 30 minutes" */
void
cw_interval_describe(const Interval *interval, StringInfo out)
{
	bool whole_weeks = interval->day % 7 == 0;
	const struct
	{
		int64 amount;
		const char *unit;
	} parts[] = {
		{interval->month / MONTHS_PER_YEAR, "year"},
		{interval->month % MONTHS_PER_YEAR, "month"},
		{whole_weeks ? interval->day / 7 : interval->day, whole_weeks ? "week" : "day"},
		{interval->time / USECS_PER_HOUR, "hour"},
		{interval->time / USECS_PER_MINUTE % MINS_PER_HOUR, "minute"},
		{interval->time / USECS_PER_SEC % SECS_PER_MINUTE, "second"},
		{interval->time / 1000 % 1000, "millisecond"},
		{interval->time % 1000, "microsecond"},
	};
	int total = 0;
	int done = 0;

	for (size_t i = 0; i < lengthof(parts); i++)
		total += parts[i].amount != 0;

	appendStringInfoString(out, "Every");
	for (size_t i = 0; i < lengthof(parts); i++)
	{
		if (parts[i].amount == 0)
			continue;
		if (done++ > 0)
			appendStringInfoString(out, done == total ? " and" : ",");
		if (total > 1 || parts[i].amount > 1)
			appendStringInfo(out, " " INT64_FORMAT, parts[i].amount);
		appendStringInfo(out, " %s%s", parts[i].unit, parts[i].amount > 1 ? "s" : "");
	}
}
