/*
 * slots.c
 *		The shared entries of the processes that the launcher starts.
 */
#include "postgres.h"

#include <signal.h>

#include "replication/logicallauncher.h"
#include "storage/proc.h"

#include "ipc/launcher.h"
#include "ipc/private.h"
#include "ipc/settings.h"
#include "util/clock.h"

const Run *cw_current_run;

Slot *
cw_slot(int index)
{
	Assert(index >= 0 && index < max_worker_processes);
	return &cw_shared->slots[index];
}

int
cw_slot_capacity(void)
{
	return max_worker_processes - 1 - (max_logical_replication_workers > 0 ? 1 : 0);
}

/* Long SQL runs must leave a slot for schedulers and one for HTTP. */
int
cw_sql_worker_limit(void)
{
	return Max(1, Min(cw_max_sql_workers, cw_slot_capacity() - 2));
}

int
cw_slots_count(SlotKind kind)
{
	int count = 0;

	Assert(cw_lock_is_held());
	foreach_slot(slot)
		count += slot->state != SLOT_FREE && slot->kind == kind;
	return count;
}

bool
cw_slot_serves(const Slot *slot, const Pool *pool)
{
	if (slot->state == SLOT_FREE || slot->state == SLOT_EXITED || slot->leave_at != 0)
		return false;
	if (pool->key.http)
		return slot->kind == SLOT_HTTP;
	return slot->kind == SLOT_SQL && slot->database == pool->key.database &&
		   slot->role == pool->key.role;
}

static bool
is_available(const Slot *slot, const Pool *pool)
{
	return slot->claim == NULL && cw_slot_serves(slot, pool);
}

int
cw_slots_available(const Pool *pool)
{
	int count = 0;

	foreach_slot(slot)
		count += is_available(slot, pool);
	return count;
}

/* A process that is still starting has no latch yet, and looks at its slot before it sleeps. */
void
cw_slot_wake(const Slot *slot)
{
	if (slot->proc != NULL)
		SetLatch(&slot->proc->procLatch);
}

uint32
cw_slot_wait_event(const Slot *slot)
{
	return slot->proc != NULL ? *(volatile uint32 *) &slot->proc->wait_event_info : 0;
}

bool
cw_slots_wake_some(const Pool *pool, int most)
{
	int wanted = pool->key.http ? 1 : pool->nready;
	int woken = 0;

	foreach_slot(slot)
	{
		if (woken < Min(wanted, most) && is_available(slot, pool))
		{
			woken++;
			cw_slot_wake(slot);
		}
	}
	return woken >= wanted;
}

void
cw_slots_wake_for(const Pool *pool, int most)
{
	if (!cw_slots_wake_some(pool, most))
		cw_launcher_wake();
}

void
cw_slot_stop_now(Slot *slot)
{
	if (slot->kind == SLOT_HTTP)
	{
		slot->has_stops = true;
		cw_slot_wake(slot);
	}
	else
	{
		slot->stop_at = 0;
		cw_launcher_wake();
	}
}

/* To its process group, as pg_cancel_backend() does, so that COPY PROGRAM stops too. */
void
cw_slot_signal(const Slot *slot, int signal)
{
	if (slot->state == SLOT_CONNECTING || slot->state == SLOT_RUNNING)
		(void) kill(-slot->pid, signal);
}

static bool
is_other_process_in(const Slot *slot, Oid database)
{
	return slot->state != SLOT_FREE && slot->state != SLOT_EXITED && slot->database == database &&
		   slot->pid != MyProcPid;
}

void
cw_slots_evict(Oid database, bool only_sql_workers)
{
	cw_lock();
	foreach_slot(slot)
	{
		if (!is_other_process_in(slot, database) || (only_sql_workers && slot->kind != SLOT_SQL))
			continue;
		if (slot->claim != NULL && slot->claim->stop == STOP_NONE)
			slot->claim->stop = STOP_EVICT;
		slot->leave_at = cw_monotonic_now();
		cw_slot_signal(slot, SIGTERM);
	}
	cw_unlock();
}

bool
cw_slots_any_in(Oid database)
{
	bool any = false;

	cw_lock_for_reading();
	foreach_slot(slot)
		any |= is_other_process_in(slot, database) && slot->pid != 0;
	cw_unlock();
	return any;
}

void
cw_slots_login_changed(Oid database, Oid role)
{
	cw_lock();
	foreach_slot(slot)
	{
		if ((!OidIsValid(database) || slot->database == database) &&
			(!OidIsValid(role) || slot->role == role))
			slot->login_changed = true;
	}
	cw_unlock();
}
