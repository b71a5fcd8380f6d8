/*
 * shares.h
 *		Divides the time of a pass among its duties, and a duty's among owners.
 */
#ifndef CW_SHARES_H
#define CW_SHARES_H

typedef enum Duty
{
	DUTY_SETTLE_SQL,
	DUTY_SETTLE_HTTP,
	DUTY_REQUESTS,
	DUTY_TICKS,
	DUTY_DEADLINES,
	DUTY_ALERTS,
	DUTY_WORKFLOWS,
	DUTY_ARRIVALS,
	DUTY_QUEUES,
	DUTY_CLAIMS,
	DUTY_PRUNING
} Duty;

#define CW_DUTIES (DUTY_PRUNING + 1)

/* A duty calls this in each pass in which it has work.  The rest are about the latest duty. */
extern void cw_duty_begin(Duty duty);

/* For a duty in two parts, of which the first must not starve the second.  Shares stay as they are.
 */
extern void cw_duty_renew(void);
extern bool cw_duty_has_time(void);

/* May the duty begin another of this owner's rows?  Not once the duty itself is out of time. */
extern bool cw_owner_has_time(Oid owner);

/* What is done between these two counts against the owner. */
extern void cw_share_begin(void);
extern void cw_share_end(Oid owner);

/* Except for the time since then. */
extern void cw_share_leave_out(int64 since);

/* For one row's work that can be done in pieces: may it do another in this pass? */
extern bool cw_row_has_time(void);

#endif /* CW_SHARES_H */
