/*
 * cron.h
 *		Cron expressions, as sets of bits.
 */
#ifndef CW_CRON_H
#define CW_CRON_H

#include "datatype/timestamp.h"
#include "lib/stringinfo.h"
#include "pgtime.h"
#include "port/pg_bitutils.h"

#define CW_WEEK 7
#define CW_BIT(n) (UINT64CONST(1) << (n))
#define CW_BITS(first, last) (CW_BIT((last) + 1) - CW_BIT(first))

/* In each set, bit n stands for the value n.  Sunday is 0. */
typedef struct Cron
{
	uint64 seconds;
	uint64 minutes;
	uint64 hours;
	uint64 months;

	/* Day of month */
	uint64 days;			  /* 15 */
	uint64 days_from_end;	  /* L-3 */
	uint64 workdays;		  /* 15W */
	uint64 workdays_from_end; /* L-3W */

	/* Day of week */
	uint64 weekdays;	  /* FRI */
	uint64 last_weekdays; /* FRIL */
	uint64 nth_weekdays;  /* FRI#2 is bit (2 - 1) * CW_WEEK + 5 */

	bool either_day; /* the two day fields are ORed */
	bool wildcard;	 /* follows the clock through a change of offset */
} Cron;

/* The smallest member of a set.  "set &= set - 1" removes it. */
static inline int
cw_lowest(uint64 set)
{
	return pg_rightmost_one_pos64(set);
}

extern const char *const cw_month_names[];
extern const char *const cw_weekday_names[];

/* cron_parse.c */
extern void cw_cron_parse(const char *text, Cron *cron);

/* cron_ticks.c */
extern bool cw_cron_can_fire(const Cron *cron);
extern bool cw_cron_same_times(const Cron *a, const Cron *b);
extern TimestampTz cw_cron_next(const Cron *cron, const pg_tz *zone, TimestampTz after);

/* cron_describe.c */
extern void cw_cron_describe(const Cron *cron, StringInfo out);

#endif /* CW_CRON_H */
