/*
 * guard.h
 *		Keeps an error, or a crash of the scheduler, with the row that caused it.
 */
#ifndef CW_GUARD_H
#define CW_GUARD_H

#include "scheduler/pass.h"
#include "scheduler/shares.h"

typedef enum RowResult
{
	ROW_DONE,
	ROW_UNDONE, /* it raised an error or was put off: a later pass finds it, if it is still there */
	ROW_IS_SET_ASIDE
} RowResult;

/*
 * Every duty does its work through this, one row at a time, and the time counts
 * against the owner.  Unless the result is ROW_DONE the work has changed no table
 * and reserved no claim, and the caller's copies of rows may be stale.
 */
extern RowResult cw_row_do(RowId row, Oid owner, void (*work)(void *), void *argument);

/* For the scheduler's main loop. */
extern void cw_guard_start(void);
extern void cw_guard_pass(void (*run_pass)(void));

#endif /* CW_GUARD_H */
