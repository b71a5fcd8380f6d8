/*
 * staffing.h
 *		Decides which processes run.  For the launcher.
 */
#ifndef CW_STAFFING_H
#define CW_STAFFING_H

extern void cw_staffing_init(void);

/* Frees the slots of processes that have gone. */
extern void cw_staffing_reap(void);

/* Starts one process, and sets *again, or returns when to look next. */
extern int64 cw_staffing_adjust(bool *again);

#endif /* CW_STAFFING_H */
