/*
 * schedule.h
 *		Cron expressions and intervals: parsing, ticks and English.
 *
 * These functions are pure: they read no clock, table or setting, and hold
 * nothing but memory.
 */
#ifndef CW_SCHEDULE_H
#define CW_SCHEDULE_H

#include "datatype/timestamp.h"

#define CW_MAX_SCHEDULE_LENGTH 1000
#define CW_MAX_TICKS 100000

typedef enum ScheduleKind
{
	SCHEDULE_CRON,
	SCHEDULE_INTERVAL,
	SCHEDULE_REBOOT
} ScheduleKind;

typedef struct Schedule Schedule;

/* The ticks of a stretch of time, split into the newest few and the rest. */
typedef struct TickSpan
{
	int64 dropped;			  /* may stop at CW_MAX_TICKS for a cron expression */
	TimestampTz last_dropped; /* set if dropped > 0 */
	int nkept;
	TimestampTz *kept; /* oldest first */
} TickSpan;

/* timezone is NULL if none was given. */
extern Schedule *cw_schedule_parse(const char *text, const char *timezone);
extern ScheduleKind cw_schedule_kind(const Schedule *schedule);

/* The canonical name of the zone in force, which CRON_TZ= may have set. */
extern const char *cw_schedule_zone(const Schedule *schedule);

/* Do they mean the same, in the same zone, however they were spelt? */
extern bool cw_schedule_equal(const Schedule *a, const Schedule *b);

/*
 * The first tick strictly after "after", or DT_NOEND if there is none.  An
 * interval's ticks are anchor + k * interval for k >= 0, so the anchor is one.
 */
extern TimestampTz cw_schedule_next(const Schedule *schedule, TimestampTz anchor,
									TimestampTz after);

/* An anchor for the same ticks that is not after "time", to find those before the real one. */
extern TimestampTz cw_schedule_rewind(const Schedule *schedule, TimestampTz anchor,
									  TimestampTz time);

/* The ticks in (after, until], keeping the newest "keep", which may be zero. */
extern TickSpan cw_schedule_span(const Schedule *schedule, TimestampTz anchor, TimestampTz after,
								 TimestampTz until, int keep);

extern char *cw_schedule_describe(const Schedule *schedule);

#endif /* CW_SCHEDULE_H */
