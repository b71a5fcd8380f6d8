/*
 * worker.c
 *		How workers take claims and hand them back.
 *
 * The launcher decides that a SQL worker must give way, but not which: it cannot
 * know whose run will end first.  So the first to come here between runs goes.
 */
#include "postgres.h"

#include "access/xact.h"

#include "ipc/launcher.h"
#include "ipc/private.h"
#include "ipc/process.h"
#include "ipc/settings.h"
#include "ipc/worker.h"
#include "util/clock.h"

/* Bounds whatever users' code leaves behind that no reset can undo. */
#define LONGEST_LIFE (15 * USECS_PER_MINUTE)

/* Has another pool, for which no worker can be started, a better right to the slot? */
static bool
should_give_way(const Slot *slot, const Pool *mine, int64 now)
{
	bool busy = mine != NULL && mine->nready > 0;

	/* Its turn begins with its first claim, or workers that are slow to start would get none. */
	if (!cw_shared->sql_workers_full ||
		(busy && (slot->working_since == 0 || now < slot->working_since + CW_TURN_TIME)))
		return false;
	foreach_pool(pool, false)
	{
		if (pool != mine && pool->nready > 0 && cw_slots_available(pool) == 0 &&
			(!busy || now > pool->served_at + CW_TURN_TIME))
		{
			/* Keep the other workers from leaving too.  The launcher will ask again. */
			cw_shared->sql_workers_full = false;
			return true;
		}
	}
	return false;
}

static bool
should_leave(const Slot *slot, const Pool *mine, int64 now)
{
	int staying = 0;
	int of_owner = 0;

	foreach_slot(other)
	{
		bool stays =
			other->state == SLOT_RUNNING && other->kind == SLOT_SQL && other->leave_at == 0;

		staying += stays;
		of_owner += stays && other->role == slot->role;
	}
	if (cw_max_sql_workers_per_owner > 0 && of_owner > cw_max_sql_workers_per_owner)
		return true;
	if (slot->idle_since != 0 && now >= slot->idle_since + CW_IDLE_TIME && mine == NULL)
		return true;
	return slot->interrupted || staying > cw_sql_worker_limit() ||
		   now > slot->started_at + LONGEST_LIFE || should_give_way(slot, mine, now);
}

Claim *
cw_sql_worker_take(Slot *slot)
{
	PoolKey key = {.database = slot->database, .role = slot->role};
	int64 now = cw_monotonic_now();
	Claim *claim = NULL;
	Pool *pool;

	cw_lock();
	Assert(slot->claim == NULL);
	if (slot->leave_at == 0 && should_leave(slot, cw_pool_find(key), now))
		slot->leave_at = now;
	while (claim == NULL && slot->leave_at == 0 && cw_enabled &&
		   (pool = cw_pool_find(key)) != NULL && pool->nready > 0)
		claim = cw_claim_take(pool, slot);

	slot->claim = claim;
	if (claim != NULL)
	{
		if (slot->working_since == 0)
			slot->working_since = now;
		slot->idle_since = 0;
		slot->stop_at = claim->timeout != CW_NO_DURATION ? now + claim->timeout : CW_NEVER;
		if (slot->stop_at < cw_shared->launcher_wakes_at)
			cw_launcher_wake();
	}
	else if (slot->idle_since == 0)
	{
		slot->idle_since = now;
		if (cw_shared->sql_workers_full)
			cw_launcher_wake();
	}
	cw_unlock();
	return claim;
}

/*
 * The first test is without the lock.  If it misses a cancel that is being set
 * just now, the run succeeds, as it would have if the cancel had come later.
 */
bool
cw_sql_worker_must_stop(Slot *slot)
{
	if (slot->claim->stop == STOP_NONE && cw_monotonic_now() < slot->stop_at)
		return false;
	cw_lock();
	if (slot->claim->stop == STOP_NONE)
		slot->claim->stop = STOP_TIMEOUT;
	cw_unlock();
	return true;
}

/*
 * The launcher's signal may still be on its way to a worker that it has
 * interrupted, and would cancel the next run.  So such a worker exits.
 */
bool
cw_sql_worker_end(Slot *slot, ClaimEnd end)
{
	bool stays;

	cw_lock();
	if (end == END_UNSTARTED || slot->interrupted)
		slot->leave_at = cw_monotonic_now();
	slot->flushes_itself = slot->claim->flush_owed == SYNCHRONOUS_COMMIT_OFF;

	/* Claimed afresh, it would wait behind the backlog, and could be turned away again. */
	if (end != END_UNSTARTED || slot->claim->stop != STOP_NONE ||
		!cw_claim_put_back(slot->claim, (PoolKey){.database = slot->database, .role = slot->role}))
		cw_claim_end(slot->claim, end);
	stays = slot->leave_at == 0;
	cw_unlock();
	return stays;
}

/* Taking a claim sends its pool to the back, so hosts and owners take turns. */
static Pool *
next_http_pool(bool (*host_has_room)(uint32 host))
{
	foreach_pool(pool, true)
	{
		if (pool->nready > 0 && host_has_room(pool->key.host))
			return pool;
	}
	return NULL;
}

Claim *
cw_http_worker_take(Slot *slot, bool (*host_has_room)(uint32 host))
{
	Claim *claim = NULL;
	Pool *pool;

	cw_lock();
	while (claim == NULL && slot->leave_at == 0 && (pool = next_http_pool(host_has_room)) != NULL)
		claim = cw_claim_take(pool, slot);
	if (claim != NULL)
		slot->idle_since = 0;
	cw_unlock();
	return claim;
}

void
cw_http_worker_end(Claim *claim, ClaimEnd end)
{
	cw_lock();
	cw_claim_end(claim, end);
	cw_unlock();
}

/* Whoever sets has_stops also sets our latch, so a stale read only costs another time round. */
bool
cw_http_worker_take_stops(Slot *slot)
{
	if (!slot->has_stops)
		return false;
	cw_lock();
	slot->has_stops = false;
	cw_unlock();
	return true;
}

int64
cw_http_worker_rest(Slot *slot)
{
	int64 until;

	cw_lock();
	if (slot->idle_since == 0)
		slot->idle_since = cw_monotonic_now();
	until = slot->leave_at != 0 ? 0 : slot->idle_since + CW_IDLE_TIME;
	cw_unlock();
	return until;
}
