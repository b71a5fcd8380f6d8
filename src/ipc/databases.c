/*
 * databases.c
 *		What each database's scheduler shares with the launcher and with users' sessions.
 */
#include "postgres.h"

#include "ipc/launcher.h"
#include "ipc/private.h"
#include "ipc/process.h"
#include "ipc/settings.h"
#include "util/clock.h"

Database *
cw_database_after(Database *database)
{
	dlist_node *head = &cw_shared->databases.head;
	dlist_node *next = database != NULL ? database->node.next : head->next;

	Assert(cw_lock_is_held());
	return next != head ? dlist_container(Database, node, next) : NULL;
}

Database *
cw_database_find(Oid id)
{
	static Database *last_found;
	dlist_iter iter;

	Assert(cw_lock_is_held());
	if (last_found != NULL && last_found->id == id)
		return last_found;
	dlist_foreach(iter, &cw_shared->databases)
	{
		Database *database = dlist_container(Database, node, iter.cur);

		if (database->id == id)
			return last_found = database;
	}
	return NULL;
}

Database *
cw_database_add(Oid id)
{
	Database *database = cw_database_find(id);

	if (database != NULL || dlist_is_empty(&cw_shared->free_databases))
		return database;

	database = dlist_container(Database, node, dlist_pop_head_node(&cw_shared->free_databases));
	*database = (Database){.id = id, .wake_at = DT_NOBEGIN};
	cw_wakeup_clear(&database->wakeup);
	dlist_init(&database->claims);
	dlist_init(&database->reserved);
	dlist_init(&database->ended);
	dlist_push_tail(&cw_shared->databases, &database->node);
	cw_launcher_wake();
	return database;
}

void
cw_database_remove(Database *database)
{
	Assert(database->scheduler == NULL && dlist_is_empty(&database->claims));
	database->id = InvalidOid;
	dlist_delete(&database->node);
	dlist_push_head(&cw_shared->free_databases, &database->node);
}

void
cw_database_wake(Database *database)
{
	if (database->scheduler == NULL)
		cw_launcher_wake();
	else
		cw_slot_wake(database->scheduler);
}

Database *
cw_database_attach(bool *has_work)
{
	Database *database;

	cw_lock();
	database = cw_database_find(MyDatabaseId);
	Assert(database != NULL && database->scheduler->pid == MyProcPid);
	database->pass_began = 0;
	*has_work = cw_monotonic_at(database->wake_at) == 0 || !dlist_is_empty(&database->ended);
	cw_unlock();
	return database;
}

void
cw_database_take_events(Database *database, bool everything, DatabaseEvents *events)
{
	int64 now = cw_monotonic_now();

	cw_lock();
	events->wakeup = database->wakeup;
	cw_wakeup_clear(&database->wakeup);

	/* The scheduler is awake, so commits need not set its latch until it rests. */
	database->wake_at = DT_NOBEGIN;
	database->pass_began = now;
	database->recalled = 0;
	if (everything)
		events->wakeup.sweep = SWEEP_AT_ONCE;
	else if (now >= database->poll_at)
		events->wakeup.sweep = Max(events->wakeup.sweep, SWEEP_SLOWLY);
	if (events->wakeup.sweep != SWEEP_NONE)
		database->poll_at = cw_next_poll(now);
	events->claims_ended = !dlist_is_empty(&database->ended);
	events->urgent = database->urgent;
	events->enabled_since = cw_enabled ? cw_shared->enabled_since : CW_NO_TIME;
	cw_unlock();
}

int64
cw_database_rest(Database *database, TimestampTz due, int64 not_before, bool *has_claims)
{
	int64 until;

	cw_lock();
	database->wake_at = Min(due, cw_wakeup_time(&database->wakeup));
	database->retry_at = not_before;
	foreach_pool(pool, false)
		(void) cw_slots_wake_some(pool, CW_ALL_WORKERS);
	database->pass_began = 0;
	until = Min(cw_monotonic_at(database->wake_at), database->poll_at);
	*has_claims = !dlist_is_empty(&database->claims);
	if (database->scheduler->idle_since == 0)
		database->scheduler->idle_since = cw_monotonic_now();
	cw_unlock();
	return until;
}

/*
 * A session may have created the extension again since the scheduler looked,
 * and will have left a wake-up if so.  In that case keep the entry, or the
 * launcher would never start another scheduler for the database.
 */
void
cw_database_extension_gone(Database *database)
{
	cw_lock();
	database->gone = cw_wakeup_time(&database->wakeup) == DT_NOEND;
	cw_unlock();
}

void
cw_databases_changed(void)
{
	cw_lock();
	cw_shared->databases_changed = true;
	cw_launcher_wake();
	cw_unlock();
}
