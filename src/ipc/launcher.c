/*
 * launcher.c
 *		What the launcher shares with the other processes.
 */
#include "postgres.h"

#include "storage/ipc.h"
#include "utils/timestamp.h"

#include "ipc/launcher.h"
#include "ipc/private.h"
#include "ipc/settings.h"
#include "util/clock.h"

static void
detach(int code, Datum argument)
{
	LWLockReleaseAll();
	cw_lock();
	cw_shared->launcher = NULL;
	cw_unlock();
}

void
cw_launcher_attach(void)
{
	before_shmem_exit(detach, (Datum) 0);
	cw_lock();
	cw_shared->launcher = MyLatch;
	cw_unlock();
}

void
cw_launcher_apply_settings(void)
{
	cw_lock();
	cw_shared->launcher_loaded_at = Max(cw_shared->launcher_loaded_at, PgReloadTime);
	if (!cw_enabled)
		cw_shared->enabled_since = CW_NO_TIME;
	else if (cw_shared->enabled_since == CW_NO_TIME)
		cw_shared->enabled_since = GetCurrentTimestamp();
	foreach_database(database)
	{
		database->wakeup.sweep = SWEEP_AT_ONCE;
		database->wake_at = DT_NOBEGIN;
		cw_database_wake(database);
	}
	cw_unlock();
}

bool
cw_launcher_take_database_changes(void)
{
	bool changed;

	cw_lock();
	changed = cw_shared->databases_changed;
	cw_shared->databases_changed = false;
	cw_unlock();
	return changed;
}

void
cw_launcher_wake(void)
{
	Assert(cw_lock_is_held());
	if (cw_shared->launcher != NULL)
		SetLatch(cw_shared->launcher);
}

void
cw_launcher_sleeps_until(int64 until)
{
	Assert(cw_lock_is_held());
	cw_shared->launcher_wakes_at = until;
}

void
cw_launcher_report_shortage(bool sql_workers_full, bool starved)
{
	Assert(cw_lock_is_held());
	cw_shared->sql_workers_full = sql_workers_full;
	if (!starved)
		cw_shared->starved_since = 0;
	else if (cw_shared->starved_since == 0)
		cw_shared->starved_since = cw_monotonic_now();
}
