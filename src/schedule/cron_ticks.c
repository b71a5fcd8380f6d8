/*
 * cron_ticks.c
 *		When a cron expression fires.
 *
 * The search has two layers.  The lower knows only the calendar, and finds the
 * next matching reading of a wall clock.  The upper walks through the stretches
 * in which the zone's offset is constant, and decides what happens where they meet.
 * Both count seconds from 1970, as the time zone library does.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "schedule/cron.h"

#define SUNDAY 0
#define SATURDAY 6

/* A larger change of offset is a correction of the clock, not daylight saving. */
#define MAX_DST_SHIFT ((pg_time_t) 3 * SECS_PER_HOUR)

/* The calendar repeats after 400 years, so what has not matched by then never will. */
#define SEARCH_HORIZON ((pg_time_t) 401 * 366 * SECS_PER_DAY)

#define EPOCH_DIFFERENCE ((pg_time_t) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)

/* The last answer of the lower layer, which holds for any start in [from, match]. */
typedef struct Search
{
	const Cron *cron;
	pg_time_t from;
	pg_time_t match;
} Search;

/* The smallest member that is at least "from", or -1. */
static inline int
next_member(uint64 set, int from)
{
	set &= ~(CW_BIT(from) - 1);
	return set != 0 ? cw_lowest(set) : -1;
}

static int64
floor_divide(int64 dividend, int64 divisor)
{
	return dividend / divisor - (dividend % divisor < 0);
}

/* A month is known by its length and by the weekday of its first day. */
static uint64
nearest_workday(int day, int length, int first_weekday)
{
	if (day < 1 || day > length)
		return 0;

	switch ((first_weekday + day - 1) % CW_WEEK)
	{
		case SATURDAY:
			return CW_BIT(day == 1 ? day + 2 : day - 1);
		case SUNDAY:
			return CW_BIT(day == length ? day - 2 : day + 1);
		default:
			return CW_BIT(day);
	}
}

static uint64
days_by_date(const Cron *cron, int length, int first_weekday)
{
	uint64 days = cron->days;

	for (uint64 set = cron->days_from_end; set != 0; set &= set - 1)
		days |= cw_lowest(set) < length ? CW_BIT(length - cw_lowest(set)) : 0;
	for (uint64 set = cron->workdays; set != 0; set &= set - 1)
		days |= nearest_workday(cw_lowest(set), length, first_weekday);
	for (uint64 set = cron->workdays_from_end; set != 0; set &= set - 1)
		days |= nearest_workday(length - cw_lowest(set), length, first_weekday);
	return days;
}

static int
first_day_on(int weekday, int first_weekday)
{
	return 1 + (weekday + CW_WEEK - first_weekday) % CW_WEEK;
}

static uint64
days_by_weekday(const Cron *cron, int length, int first_weekday)
{
	const uint64 weekly = CW_BIT(0) | CW_BIT(7) | CW_BIT(14) | CW_BIT(21) | CW_BIT(28);
	uint64 days = 0;

	for (uint64 set = cron->weekdays; set != 0; set &= set - 1)
		days |= weekly << first_day_on(cw_lowest(set), first_weekday);
	for (uint64 set = cron->last_weekdays; set != 0; set &= set - 1)
		days |=
			(weekly << first_day_on(cw_lowest(set), first_weekday)) & CW_BITS(length - 6, length);
	for (uint64 set = cron->nth_weekdays; set != 0; set &= set - 1)
		days |= CW_BIT(first_day_on(cw_lowest(set) % CW_WEEK, first_weekday) +
					   cw_lowest(set) / CW_WEEK * CW_WEEK);
	return days;
}

static uint64
matching_days(const Cron *cron, bool leap, int month, int first_weekday)
{
	int length = day_tab[leap][month - 1];
	uint64 by_date;
	uint64 by_weekday;

	if ((cron->months & CW_BIT(month)) == 0)
		return 0;
	by_date = days_by_date(cron, length, first_weekday);
	by_weekday = days_by_weekday(cron, length, first_weekday);
	return (cron->either_day ? by_date | by_weekday : by_date & by_weekday) & CW_BITS(1, length);
}

/* Sooner or later every month starts on every weekday, in leap years too. */
bool
cw_cron_can_fire(const Cron *cron)
{
	for (uint64 set = cron->months; set != 0; set &= set - 1)
	{
		int month = cw_lowest(set);

		for (int weekday = 0; weekday < CW_WEEK; weekday++)
		{
			if (matching_days(cron, false, month, weekday) != 0 ||
				matching_days(cron, true, month, weekday) != 0)
				return true;
		}
	}
	return false;
}

/* Do they match the same readings of a wall clock? */
bool
cw_cron_same_times(const Cron *a, const Cron *b)
{
	if (a->seconds != b->seconds || a->minutes != b->minutes || a->hours != b->hours)
		return false;

	for (uint64 set = a->months | b->months; set != 0; set &= set - 1)
	{
		int month = cw_lowest(set);

		for (int weekday = 0; weekday < CW_WEEK; weekday++)
		{
			if (matching_days(a, false, month, weekday) !=
					matching_days(b, false, month, weekday) ||
				matching_days(a, true, month, weekday) != matching_days(b, true, month, weekday))
				return false;
		}
	}
	return true;
}

/* The first matching Julian day from this one on.  The parser saw to it that there is one. */
static int
next_date(const Cron *cron, int date)
{
	int year;
	int month;
	int day;

	j2date(date, &year, &month, &day);
	for (int first = date - day + 1;; day = 1)
	{
		day = next_member(matching_days(cron, isleap(year), month, j2day(first)), day);
		if (day >= 0)
			return first + day - 1;

		first += day_tab[isleap(year)][month - 1];
		if (++month > MONTHS_PER_YEAR)
		{
			month = 1;
			year++;
		}
	}
}

/* The first matching second of a day from this one on, or -1. */
static int
next_time(const Cron *cron, int time)
{
	int from_hour = time / SECS_PER_HOUR;
	int from_minute = time / SECS_PER_MINUTE % MINS_PER_HOUR;

	for (int hour = next_member(cron->hours, from_hour); hour >= 0;
		 hour = next_member(cron->hours, hour + 1))
	{
		for (int minute = next_member(cron->minutes, hour == from_hour ? from_minute : 0);
			 minute >= 0; minute = next_member(cron->minutes, minute + 1))
		{
			int start = hour * SECS_PER_HOUR + minute * SECS_PER_MINUTE;
			int second = next_member(cron->seconds, Max(time - start, 0));

			if (second >= 0)
				return start + second;
		}
	}
	return -1;
}

/* The first matching reading of the wall clock from this one on. */
static pg_time_t
next_reading(Search *search, pg_time_t from)
{
	int64 day = floor_divide(from, SECS_PER_DAY);
	int today = (int) (day + UNIX_EPOCH_JDATE);
	int time;
	int date;

	if (from >= search->from && from <= search->match)
		return search->match;

	time = next_time(search->cron, (int) (from - day * SECS_PER_DAY));
	date = next_date(search->cron, Max(time >= 0 ? today : today + 1, 0));
	if (date != today)
		time = next_time(search->cron, 0);

	search->from = from;
	search->match = (pg_time_t) (date - UNIX_EPOCH_JDATE) * SECS_PER_DAY + time;
	return search->match;
}

/* The first tick from this second on.  Returns false if there is none. */
static bool
next_second(const Cron *cron, const pg_tz *zone, pg_time_t from, pg_time_t *tick)
{
	Search search = {cron, PG_INT64_MAX, PG_INT64_MIN};
	pg_time_t unseen = PG_INT64_MIN; /* readings before this one have had their turn */
	pg_time_t end;

	/* Start early enough to notice that "from" is in a repeated hour, or ends a gap. */
	for (pg_time_t start = from - MAX_DST_SHIFT - 1; start < from + SEARCH_HORIZON; start = end)
	{
		long offset;
		long next_offset;
		int is_dst;
		int found =
			pg_next_dst_boundary(&start, &offset, &is_dst, &end, &next_offset, &is_dst, zone);

		if (found < 0)
			return false;

		*tick = next_reading(&search, Max(Max(start, from) + offset, unseen)) - offset;
		if (found == 0 || *tick < end)
			return true;

		if (cron->wildcard || labs(next_offset - offset) > MAX_DST_SHIFT)
			continue;
		if (next_offset < offset)
			unseen = end + offset;
		else if (end >= from && *tick + offset < end + next_offset)
		{
			*tick = end;
			return true;
		}
	}
	return false;
}

TimestampTz
cw_cron_next(const Cron *cron, const pg_tz *zone, TimestampTz after)
{
	pg_time_t from = floor_divide(Max(after, MIN_TIMESTAMP - 1), USECS_PER_SEC) + 1;
	pg_time_t tick;

	if (!next_second(cron, zone, from + EPOCH_DIFFERENCE, &tick) ||
		tick - EPOCH_DIFFERENCE >= END_TIMESTAMP / USECS_PER_SEC)
		return DT_NOEND;
	return (tick - EPOCH_DIFFERENCE) * USECS_PER_SEC;
}
