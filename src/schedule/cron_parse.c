/*
 * cron_parse.c
 *		Reading the fields of a cron expression.
 */
#include "postgres.h"

#include "schedule/cron.h"
#include "schedule/words.h"

#define SHORT_NAME_LENGTH 3
#define MAX_DAYS_FROM_END 30
#define MAX_NTH_WEEKDAY 5

const char *const cw_month_names[] = {"January",  "February", "March",	"April",	 "May",
									  "June",	  "July",	  "August", "September", "October",
									  "November", "December", NULL};
const char *const cw_weekday_names[] = {"Sunday",	"Monday", "Tuesday",  "Wednesday",
										"Thursday", "Friday", "Saturday", NULL};

typedef struct Field
{
	const char *name;
	int min;
	int max;
	int cycle;				  /* how many different values there are */
	const char *const *names; /* of the values from min on */
	const char *allowed;

	/* Reads a form that only this field has, if the item is one. */
	bool (*parse_special)(const char *item, Cron *cron);
} Field;

static bool parse_special_day(const char *item, Cron *cron);
static bool parse_special_weekday(const char *item, Cron *cron);

static const Field second_field = {"second", 0, 59, 60, NULL, "0-59", NULL};
static const Field minute_field = {"minute", 0, 59, 60, NULL, "0-59", NULL};
static const Field hour_field = {"hour", 0, 23, 24, NULL, "0-23", NULL};
static const Field day_field = {
	"day of month", 1, 31, 31, NULL, "1-31, L, L-1 to L-30, 15W, LW, ?", parse_special_day};
static const Field month_field = {"month", 1, 12, 12, cw_month_names, "1-12, JAN-DEC", NULL};
static const Field weekday_field = {
	"day of week",		  0, 7, CW_WEEK, cw_weekday_names, "0-7, SUN-SAT, FRIL, FRI#1 to FRI#5, ?",
	parse_special_weekday};

/* The take_ functions step over what they read, and return false if it is not there. */
static bool
take_number(const char **text, int min, int max, int *result)
{
	const char *p = *text;
	int64 number = 0;

	for (; cw_is_digit(*p) && number <= max; p++)
		number = number * 10 + (*p - '0');
	if (p == *text || number < min || number > max)
		return false;
	*text = p;
	*result = (int) number;
	return true;
}

static bool
take_value(const char **text, const Field *field, int *result)
{
	if (field->names == NULL || !cw_is_letter(**text))
		return take_number(text, field->min, field->max, result);

	for (int i = 0; field->names[i] != NULL; i++)
	{
		const char *name = field->names[i];
		const char short_name[SHORT_NAME_LENGTH + 1] = {name[0], name[1], name[2], '\0'};

		if (cw_take(text, name) || cw_take(text, short_name))
		{
			*result = field->min + i;
			return true;
		}
	}
	return false;
}

/* L, L-3, LW, L-3W and 15W */
static bool
parse_special_day(const char *item, Cron *cron)
{
	int number = 0;

	if (cw_take(&item, "L") || cw_take(&item, "$"))
	{
		if (cw_take(&item, "-") && !take_number(&item, 0, MAX_DAYS_FROM_END, &number))
			return false;
		if (*item == '\0')
			cron->days_from_end |= CW_BIT(number);
		else if (cw_is_word(item, "W"))
			cron->workdays_from_end |= CW_BIT(number);
		else
			return false;
		return true;
	}

	if (!take_value(&item, &day_field, &number) || !cw_is_word(item, "W"))
		return false;
	cron->workdays |= CW_BIT(number);
	return true;
}

/* FRIL and FRI#2 */
static bool
parse_special_weekday(const char *item, Cron *cron)
{
	int weekday;
	int nth;

	if (!take_value(&item, &weekday_field, &weekday))
		return false;
	weekday %= CW_WEEK;

	if (cw_is_word(item, "L"))
		cron->last_weekdays |= CW_BIT(weekday);
	else if (cw_take(&item, "#") && take_number(&item, 1, MAX_NTH_WEEKDAY, &nth) && *item == '\0')
		cron->nth_weekdays |= CW_BIT((nth - 1) * CW_WEEK + weekday);
	else
		return false;
	return true;
}

/* A value, a range or a star, each with an optional step.  Returns 0 for anything else. */
static uint64
parse_range(const char *item, const Field *field)
{
	int first = field->min;
	int last = field->max;
	int step = 1;
	uint64 set = 0;

	if (!cw_take(&item, "*") && !(field->parse_special != NULL && cw_take(&item, "?")))
	{
		if (!take_value(&item, field, &first))
			return 0;
		if (cw_take(&item, "-"))
		{
			if (!take_value(&item, field, &last))
				return 0;
		}
		else if (*item != '/')
			last = first;
	}
	if (cw_take(&item, "/") && !take_number(&item, 1, PG_INT32_MAX, &step))
		return 0;
	if (*item != '\0')
		return 0;

	if (last < first)
		last += field->cycle;
	for (int64 value = first; value <= last; value += step)
		set |= CW_BIT(value < field->min + field->cycle ? value : value - field->cycle);
	return set;
}

static void
reject_item(const char *item, const Field *field, const char *text, bool has_seconds)
{
	ereport(ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("invalid %s \"%s\" in schedule \"%s\"", field->name, item, text),
			 errdetail("The %s field takes %s, *, ranges (a-b), steps of 1 or more (*/n, a-b/n) "
					   "and lists (a,b).",
					   field->name, field->allowed),
			 has_seconds ? errhint("An expression with six fields starts with the seconds.") : 0));
}

/* Reads the field at *position, and moves on to the next. */
static uint64
parse_field(const char **position, const Field *field, const char *text, Cron *cron)
{
	const char *end = cw_skip_word(*position);
	char *list = pnstrdup(*position, end - *position);
	uint64 set = 0;

	for (char *item = list, *next; item != NULL; item = next)
	{
		uint64 range;

		next = strchr(item, ',');
		if (next != NULL)
			*next++ = '\0';

		range = parse_range(item, field);
		if (range == 0 && (field->parse_special == NULL || !field->parse_special(item, cron)))
			reject_item(*item != '\0' ? item : pnstrdup(*position, end - *position), field, text,
						cw_count_words(text) == 6);
		set |= range;
	}
	pfree(list);
	*position = cw_skip_space(end);
	return set;
}

static void
reject_field_count(const char *text, int count)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg_plural("schedule \"%s\" has %d field", "schedule \"%s\" has %d fields",
								  count, text, count),
					errdetail("A cron expression has five fields (minute, hour, day of month, "
							  "month, day of week), or six with the seconds in front."),
					count == 7 ? errhint("A seventh field for the year, as in Quartz, is not "
										 "supported. Use start_at and end_at instead.")
							   : 0));
}

static bool
starts_with_star(const char *field)
{
	return *field == '*' || *field == '?';
}

/* text has no surrounding space. */
void
cw_cron_parse(const char *text, Cron *cron)
{
	int count = cw_count_words(text);
	const char *p = text;

	if (count != 5 && count != 6)
		reject_field_count(text, count);

	memset(cron, 0, sizeof(Cron));
	cron->seconds = count == 6 ? parse_field(&p, &second_field, text, cron) : CW_BIT(0);

	cron->wildcard = starts_with_star(p);
	cron->minutes = parse_field(&p, &minute_field, text, cron);
	cron->wildcard |= starts_with_star(p);
	cron->hours = parse_field(&p, &hour_field, text, cron);

	cron->either_day = !starts_with_star(p);
	cron->days = parse_field(&p, &day_field, text, cron);
	cron->months = parse_field(&p, &month_field, text, cron);
	cron->either_day &= !starts_with_star(p);
	cron->weekdays = parse_field(&p, &weekday_field, text, cron);

	if (!cw_cron_can_fire(cron))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("schedule \"%s\" can never fire", text),
						errdetail("No date matches its day of month, month and day of week.")));
}
