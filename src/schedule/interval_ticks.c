/*
 * interval_ticks.c
 *		When an interval fires.
 *
 * Tick k is what "anchor + k * interval" gives in SQL in the job's zone.  The
 * operator itself will not do: it reads the session's zone, multiplies in
 * floating point, and raises an error where we want to say "never".
 */
#include "postgres.h"

#include <math.h>

#include "common/int.h"
#include "utils/datetime.h"

#include "schedule/interval.h"

/* The Gregorian mean.  With it, an estimate is never more than a few days out. */
#define MEAN_DAYS_PER_MONTH (365.2425 / MONTHS_PER_YEAR)

/* More days than timestamps span, and few enough not to overflow a date. */
#define TOO_MANY_DAYS 120000000

#define REWIND_TRIES 4

/* In microseconds. */
double
cw_interval_mean_length(const Interval *interval)
{
	return (interval->month * MEAN_DAYS_PER_MONTH + interval->day) * USECS_PER_DAY +
		   (double) interval->time;
}

/* Moves the date and keeps the local time.  Returns false past the end of time. */
static bool
move_date(TimestampTz *time, pg_tz *zone, int months, int days)
{
	struct pg_tm tm;
	fsec_t fraction;
	int offset;
	int date;

	if (months == 0 && days == 0)
		return true;
	if (timestamp2tm(*time, &offset, &tm, &fraction, NULL, zone) != 0)
		return false;

	months += tm.tm_year * MONTHS_PER_YEAR + tm.tm_mon - 1;
	if (months < 0)
		return false;
	tm.tm_year = months / MONTHS_PER_YEAR;
	tm.tm_mon = months % MONTHS_PER_YEAR + 1;
	tm.tm_mday = Min(tm.tm_mday, day_tab[isleap(tm.tm_year)][tm.tm_mon - 1]);

	date = date2j(tm.tm_year, tm.tm_mon, tm.tm_mday) + days;
	if (date < 0 || date >= TIMESTAMP_END_JULIAN)
		return false;
	j2date(date, &tm.tm_year, &tm.tm_mon, &tm.tm_mday);

	offset = DetermineTimeZoneOffset(&tm, zone);
	return tm2timestamp(&tm, fraction, &offset, time) == 0;
}

/* Tick k, or DT_NOEND if it is past the end of time. */
TimestampTz
cw_interval_tick(const Interval *interval, pg_tz *zone, TimestampTz anchor, int64 k)
{
	TimestampTz tick = anchor;
	int64 time;

	if (!IS_VALID_TIMESTAMP(anchor) ||
		(interval->month * MEAN_DAYS_PER_MONTH + interval->day) * fabs((double) k) >
			TOO_MANY_DAYS ||
		!move_date(&tick, zone, (int) (interval->month * k), 0) ||
		!move_date(&tick, zone, 0, (int) (interval->day * k)) ||
		pg_mul_s64_overflow(interval->time, k, &time) || pg_add_s64_overflow(tick, time, &tick) ||
		!IS_VALID_TIMESTAMP(tick))
		return DT_NOEND;
	return tick;
}

/* How many ticks there are up to and including "until", which is also the k of the next. */
int64
cw_interval_ticks_until(const Interval *interval, pg_tz *zone, TimestampTz anchor,
						TimestampTz until)
{
	uint64 elapsed;
	int64 k;

	until = Min(until, END_TIMESTAMP - 1);
	if (until < anchor || !IS_VALID_TIMESTAMP(anchor))
		return 0;

	elapsed = (uint64) until - (uint64) anchor;
	if (interval->month == 0 && interval->day == 0)
		return (int64) (Min(elapsed, PG_INT64_MAX) / interval->time) + 1;

	k = (int64) ((double) Min(elapsed, PG_INT64_MAX) / cw_interval_mean_length(interval));
	while (k > 0 && cw_interval_tick(interval, zone, anchor, k) > until)
		k--;
	while (cw_interval_tick(interval, zone, anchor, k + 1) <= until)
		k++;
	return k + 1;
}

/*
 * By a multiple of 48 ticks, after which any number of months has the anchor's
 * day again.  Where that day or its local time does not exist, further still.
 */
TimestampTz
cw_interval_rewind(const Interval *interval, pg_tz *zone, TimestampTz anchor, TimestampTz time)
{
	double ticks = ((double) anchor - (double) time) / cw_interval_mean_length(interval);
	int64 stride = interval->month != 0 ? 48 : 1;
	int64 least = ((int64) (ticks + 1) / stride + 1) * stride;
	TimestampTz rewound;

	if (anchor <= time)
		return anchor;
	for (int64 k = least; k < least + REWIND_TRIES * stride; k += stride)
	{
		rewound = cw_interval_tick(interval, zone, anchor, -k);
		if (rewound != DT_NOEND && cw_interval_tick(interval, zone, rewound, k) == anchor)
			return rewound;
	}
	rewound = cw_interval_tick(interval, zone, anchor, -least);
	return rewound != DT_NOEND ? rewound : anchor;
}
