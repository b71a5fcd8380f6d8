/*
 * databases.c
 *		The shared entry of each database, and waking those who watch it.
 */
#include "postgres.h"

#include "ipc/databases.h"
#include "ipc/slots.h"

Database *
cw_database_find(Oid id)
{
	static Database *last_found;
	dlist_iter iter;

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

void
cw_launcher_wake(void)
{
	if (cw_shared->launcher != NULL)
		SetLatch(cw_shared->launcher);
}
