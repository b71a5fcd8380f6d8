/*
 * interval.h
 *		Schedules that repeat at an interval from an anchor.
 */
#ifndef CW_INTERVAL_H
#define CW_INTERVAL_H

#include "datatype/timestamp.h"
#include "lib/stringinfo.h"
#include "pgtime.h"

/* interval_parse.c */
extern bool cw_interval_is_meant(const char *text);
extern void cw_interval_parse(const char *text, Interval *interval);
extern void cw_interval_describe(const Interval *interval, StringInfo out);

/* interval_ticks.c */
extern double cw_interval_mean_length(const Interval *interval);
extern TimestampTz cw_interval_tick(const Interval *interval, pg_tz *zone, TimestampTz anchor,
									int64 k);
extern TimestampTz cw_interval_rewind(const Interval *interval, pg_tz *zone, TimestampTz anchor,
									  TimestampTz time);
extern int64 cw_interval_ticks_until(const Interval *interval, pg_tz *zone, TimestampTz anchor,
									 TimestampTz until);

#endif /* CW_INTERVAL_H */
