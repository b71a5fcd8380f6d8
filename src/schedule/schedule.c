/*
 * schedule.c
 *		What kind of schedule a text is, its zone, and its ticks over a stretch of time.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "schedule/cron.h"
#include "schedule/interval.h"
#include "schedule/schedule.h"
#include "schedule/words.h"
#include "schedule/zone.h"
#include "util/errors.h"

#define WIDEST_WINDOW (USECS_PER_DAY * 366 * 1000)

struct Schedule
{
	ScheduleKind kind;
	pg_tz *zone;
	bool names_zone; /* with CRON_TZ= */
	Cron cron;
	Interval interval;
};

static const struct
{
	const char *name;
	const char *expression; /* NULL for the server's start */
} macros[] = {
	{"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
	{"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},	  {"@midnight", "0 0 * * *"},
	{"@hourly", "0 * * * *"}, {"@reboot", NULL},		  {"@restart", NULL},
};

static void
check_length(const char *text)
{
	const size_t most_bytes = (size_t) CW_MAX_SCHEDULE_LENGTH * MAX_MULTIBYTE_CHAR_LEN;
	size_t bytes = strnlen(text, most_bytes + 1);

	if (bytes > CW_MAX_SCHEDULE_LENGTH &&
		(bytes > most_bytes || pg_mbstrlen(text) > CW_MAX_SCHEDULE_LENGTH))
		ereport(ERROR,
				(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("schedule is too long"),
				 errdetail("A schedule may have at most %d characters.", CW_MAX_SCHEDULE_LENGTH)));
}

/* Sets the zone, and returns the text that follows any CRON_TZ=. */
static const char *
parse_zone(Schedule *schedule, const char *text, const char *timezone)
{
	const char *p = text;
	const char *end;

	if (!cw_take(&p, "CRON_TZ") && !cw_take(&p, "TZ"))
		p = "";
	p = cw_skip_space(p);
	if (!cw_take(&p, "="))
	{
		schedule->zone = cw_zone_find(timezone != NULL ? timezone : "UTC");
		return text;
	}

	p = cw_skip_space(p);
	end = cw_skip_word(p);
	schedule->zone = cw_zone_find(pnstrdup(p, end - p));
	schedule->names_zone = true;

	if (timezone != NULL && !cw_zone_equal(schedule->zone, cw_zone_find(timezone)))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("timezone \"%s\" conflicts with \"%s\" in the schedule",
							   pg_get_timezone_name(cw_zone_find(timezone)),
							   pg_get_timezone_name(schedule->zone)),
						errhint("Give the zone in one place only.")));
	return cw_skip_space(end);
}

static void
reject_macro(const char *text)
{
	const char *names[lengthof(macros) + 1] = {NULL};

	for (size_t i = 0; i < lengthof(macros); i++)
		names[i] = macros[i].name;
	ereport(ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid schedule \"%s\"", text),
			 errdetail("The named schedules are @yearly, @annually, @monthly, @weekly, @daily, "
					   "@midnight, @hourly, @reboot and @restart. Nothing may follow them."),
			 cw_hint_closest_word(text, names)));
}

static void
parse_macro(Schedule *schedule, const char *text)
{
	for (size_t i = 0; i < lengthof(macros); i++)
	{
		if (!cw_is_word(text, macros[i].name))
			continue;

		if (macros[i].expression == NULL)
			schedule->kind = SCHEDULE_REBOOT;
		else
			cw_cron_parse(macros[i].expression, &schedule->cron);
		return;
	}
	reject_macro(text);
}

/* "daily" deserves the same hint as "@dayly". */
static bool
macro_is_meant(const char *text)
{
	for (size_t i = 0; cw_is_letter(*text) && i < lengthof(macros); i++)
	{
		if (cw_is_word(text, macros[i].name + 1))
			return true;
	}
	return *text == '@' && !cw_interval_is_meant(text);
}

Schedule *
cw_schedule_parse(const char *text, const char *timezone)
{
	Schedule *schedule = palloc0(sizeof(Schedule));

	check_length(text);
	text = parse_zone(schedule, cw_trim(text), timezone);
	if (*text == '\0')
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("schedule is empty"),
						errhint("Write a cron expression, such as \"0 9 * * *\", or an interval, "
								"such as \"5 minutes\".")));

	schedule->kind = SCHEDULE_CRON;
	if (macro_is_meant(text))
		parse_macro(schedule, text);
	else if (cw_interval_is_meant(text))
	{
		schedule->kind = SCHEDULE_INTERVAL;
		cw_interval_parse(text, &schedule->interval);
	}
	else
		cw_cron_parse(text, &schedule->cron);
	return schedule;
}

ScheduleKind
cw_schedule_kind(const Schedule *schedule)
{
	return schedule->kind;
}

const char *
cw_schedule_zone(const Schedule *schedule)
{
	return pg_get_timezone_name(schedule->zone);
}

bool
cw_schedule_equal(const Schedule *a, const Schedule *b)
{
	if (a->kind != b->kind || !cw_zone_equal(a->zone, b->zone))
		return false;
	if (a->kind == SCHEDULE_CRON)
		return cw_cron_same_times(&a->cron, &b->cron) &&
			   (a->cron.wildcard == b->cron.wildcard || cw_zone_is_fixed(a->zone));
	return a->interval.month == b->interval.month && a->interval.day == b->interval.day &&
		   a->interval.time == b->interval.time;
}

TimestampTz
cw_schedule_next(const Schedule *schedule, TimestampTz anchor, TimestampTz after)
{
	const Interval *interval = &schedule->interval;

	if (schedule->kind == SCHEDULE_REBOOT)
		return DT_NOEND;
	if (schedule->kind == SCHEDULE_CRON)
		return cw_cron_next(&schedule->cron, schedule->zone, after);
	return cw_interval_tick(interval, schedule->zone, anchor,
							cw_interval_ticks_until(interval, schedule->zone, anchor, after));
}

/* Counts the ticks in (after, until] up to "limit", and stores the first "room" of them. */
static int64
walk_ticks(const Schedule *schedule, TimestampTz anchor, TimestampTz after, TimestampTz until,
		   int64 limit, TimestampTz *ticks, int room)
{
	int64 count = 0;

	for (; count < limit; count++)
	{
		CHECK_FOR_INTERRUPTS();
		after = cw_schedule_next(schedule, anchor, after);
		if (after > until)
			break;
		if (count < room)
			ticks[count] = after;
	}
	return count;
}

/*
 * The nth tick of a cron expression counting back from "until".  There must be
 * that many.  Ticks can only be found forwards, so this steps back in windows
 * that widen until one holds too many, and then narrow.
 */
static TimestampTz
nth_newest_tick(const Schedule *schedule, TimestampTz until, int64 n)
{
	int64 width = USECS_PER_SEC;
	bool widening = true;

	for (;;)
	{
		TimestampTz oldest = DT_NOEND;
		int64 count = walk_ticks(schedule, 0, until - width, until, n + 1, &oldest, 1);

		if (count == n)
			return oldest;
		if (count > n)
		{
			widening = false;
			width /= 2;
			continue;
		}
		n -= count;
		until -= width;
		if (widening && width < WIDEST_WINDOW)
			width *= 2;
	}
}

TickSpan
cw_schedule_span(const Schedule *schedule, TimestampTz anchor, TimestampTz after, TimestampTz until,
				 int keep)
{
	TickSpan span = {.kept = palloc(sizeof(TimestampTz) * keep)};
	int64 count;

	until = Min(until, END_TIMESTAMP - 1);
	if (schedule->kind == SCHEDULE_INTERVAL)
	{
		const Interval *interval = &schedule->interval;
		int64 end = cw_interval_ticks_until(interval, schedule->zone, anchor, until);

		count = end - cw_interval_ticks_until(interval, schedule->zone, anchor, after);
		if (count > keep)
			span.last_dropped = cw_interval_tick(interval, schedule->zone, anchor, end - keep - 1);
	}
	else
	{
		count = walk_ticks(schedule, anchor, after, until, (int64) keep + CW_MAX_TICKS, span.kept,
						   keep);
		if (count <= keep)
		{
			span.nkept = (int) count;
			return span;
		}
		span.last_dropped = nth_newest_tick(schedule, until, (int64) keep + 1);
	}

	span.dropped = Max(count - keep, 0);
	span.nkept = (int) walk_ticks(schedule, anchor, span.dropped > 0 ? span.last_dropped : after,
								  until, keep, span.kept, keep);
	return span;
}

char *
cw_schedule_describe(const Schedule *schedule)
{
	StringInfoData out;

	initStringInfo(&out);
	if (schedule->kind == SCHEDULE_CRON)
		cw_cron_describe(&schedule->cron, &out);
	else if (schedule->kind == SCHEDULE_INTERVAL)
		cw_interval_describe(&schedule->interval, &out);
	else
		appendStringInfoString(&out, "Each time the server starts");

	if (schedule->names_zone)
		appendStringInfo(&out, " (%s)", cw_schedule_zone(schedule));
	return out.data;
}

TimestampTz
cw_schedule_rewind(const Schedule *schedule, TimestampTz anchor, TimestampTz time)
{
	if (schedule->kind != SCHEDULE_INTERVAL)
		return anchor;
	return cw_interval_rewind(&schedule->interval, schedule->zone, anchor, time);
}
