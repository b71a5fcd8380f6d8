/*
 * processors.h
 *		Keeps a busy scheduler and its SQL workers out of each other's way.
 */
#ifndef CW_PROCESSORS_H
#define CW_PROCESSORS_H

#include "ipc/claims.h"

extern int cw_processors(void);

/* For the scheduler, between rows.  This takes the lock itself, when it needs it. */
extern void cw_let_commits_through(void);

/* How many of a pool's idle workers a pass may wake.  The caller holds the lock. */
extern int cw_workers_to_wake(const Pool *pool);

#endif /* CW_PROCESSORS_H */
