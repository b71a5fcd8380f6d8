/*
 * clock.h
 *		Instants that may be absent, and durations that survive a clock step.
 */
#ifndef CW_CLOCK_H
#define CW_CLOCK_H

#include "datatype/timestamp.h"
#include "portability/instr_time.h"

/* No instant: NULL in a table. */
#define CW_NO_TIME DT_NOBEGIN

#define CW_MSEC INT64CONST(1000)

/* Microseconds on a clock that all processes share and that never steps. */
static inline int64
cw_monotonic_now(void)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	return (int64) INSTR_TIME_GET_MICROSEC(now);
}

/* In microseconds, with a month as 30 days.  A double, since it may not fit an int64. */
static inline double
cw_interval_length(const Interval *interval)
{
	return ((double) interval->month * DAYS_PER_MONTH + interval->day) * USECS_PER_DAY +
		   (double) interval->time;
}

/* An instant a duration later, where infinities stay as they are. */
static inline TimestampTz
cw_time_plus(TimestampTz time, int64 duration)
{
	if (TIMESTAMP_NOT_FINITE(time))
		return time;
	return time < END_TIMESTAMP - duration ? time + duration : DT_NOEND;
}

#endif /* CW_CLOCK_H */
