/*
 * processors.c
 *		Keeps a busy scheduler and its SQL workers out of each other's way.
 *
 * Where processors are few, the kernel often wakes a worker on the scheduler's.
 * Then one of the two waits, while another processor may have nothing to do.
 */
#include "postgres.h"

#include <sched.h>
#include <unistd.h>

#include "utils/wait_event.h"

#include "ipc/private.h"
#include "ipc/processors.h"
#include "util/clock.h"

/* Microseconds: about as long as a flush takes on a quick disk. */
#define YIELD_INTERVAL 300

/* A yield that lasts so long went to other work, which is to get only a small part of our time. */
#define LONG_YIELD (2 * CW_MSEC)
#define LONG_YIELDS_APART 10

int
cw_processors(void)
{
	static int processors;

	if (processors == 0)
		processors = (int) Max(sysconf(_SC_NPROCESSORS_ONLN), 1);
	return processors;
}

/*
 * Workers that wait for their own flushes are all woken, so that many share each.
 * Under share_flushes a busy scheduler is what sets the pace, and workers beyond
 * those that keep up would only take its time.  If they do not keep up, each pass
 * doubles them.  It wakes all the others as it rests.
 */
int
cw_workers_to_wake(const Pool *pool)
{
	int busy = 0;

	foreach_slot(slot)
	{
		if (!cw_slot_serves(slot, pool))
			continue;
		if (slot->flushes_itself)
			return CW_ALL_WORKERS;
		busy += slot->claim != NULL;
	}
	return Max(busy, cw_processors());
}

static bool
workers_wait_for_flush(void)
{
	bool waiting = false;

	cw_lock_for_reading();
	foreach_slot(slot)
		waiting |= slot->claim != NULL && slot->database == MyDatabaseId &&
				   cw_slot_wait_event(slot) == (PG_WAIT_LWLOCK | WALWriteLock->tranche);
	cw_unlock();
	return waiting;
}

/*
 * The worker that flushes WAL holds a lock which every commit waits for.  Woken
 * on our processor, it would hold it for the rest of our time slice.
 */
void
cw_let_commits_through(void)
{
	static int64 not_before;
	int64 now = cw_monotonic_now();
	int64 away;

	if (now < not_before)
		return;
	if (workers_wait_for_flush())
		(void) sched_yield();
	away = cw_monotonic_now() - now;
	not_before = now + (away < LONG_YIELD ? away + YIELD_INTERVAL : LONG_YIELDS_APART * away);
}
