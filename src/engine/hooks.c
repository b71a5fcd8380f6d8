/*
 * hooks.c
 *		Notices the commands that our processes must make way for or hear of.
 */
#include "postgres.h"

#include <signal.h>

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_extension.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/syscache.h"
#include "utils/wait_event.h"

#include "compat.h"
#include "engine/hooks.h"
#include "ipc/claims.h"
#include "ipc/databases.h"
#include "ipc/slots.h"
#include "util/clock.h"

/* As long as the commands themselves wait for other sessions. */
#define EVICTION_TIME (5 * USECS_PER_SEC)

static ProcessUtility_hook_type previous_utility_hook;
static object_access_hook_type previous_access_hook;

/* What this transaction has done. */
static bool changed_databases;
static bool changed_logins;

static void
at_transaction_end(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_COMMIT && changed_logins)
		pg_atomic_fetch_add_u32(&cw_shared->login_generation, 1);
	if (event == XACT_EVENT_COMMIT && changed_databases)
	{
		cw_lock();
		cw_shared->databases_changed = true;
		cw_launcher_wake();
		cw_unlock();
	}
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		changed_databases = changed_logins = false;
}

static bool
is_other_process_in(const Slot *slot, Oid database)
{
	return slot->state != SLOT_FREE && slot->state != SLOT_EXITED && slot->database == database &&
		   slot->pid != MyProcPid;
}

/* WITH (FORCE) fails at once if it finds a process that the caller may not signal. */
static void
wait_until_left(Oid database)
{
	int64 deadline = cw_monotonic_now() + EVICTION_TIME;

	for (;;)
	{
		bool occupied = false;

		cw_lock();
		foreach_slot(slot)
			occupied |= is_other_process_in(slot, database) && slot->pid != 0;
		cw_unlock();
		if (!occupied || cw_monotonic_now() > deadline)
			return;
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, 2,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}

/* Its run, if it has one, will be run again. */
static void
end_process(Slot *slot)
{
	if (slot->claim != NULL && slot->claim->stop == STOP_NONE)
		slot->claim->stop = STOP_EVICT;
	slot->leave_at = cw_monotonic_now();
	cw_slot_signal(slot, SIGTERM);
}

/*
 * Ends our processes in a database.  We take the lock that the command is about
 * to, which keeps new ones out until it is done.
 */
static void
evict(Oid database, LOCKMODE lockmode)
{
	LockSharedObject(DatabaseRelationId, database, 0, lockmode);
	cw_lock();
	foreach_slot(slot)
	{
		if (is_other_process_in(slot, database))
			end_process(slot);
	}
	cw_unlock();
	wait_until_left(database);
}

static void
evict_for_owner(const char *name)
{
	Oid database = get_database_oid(name, true);

	if (OidIsValid(database) && database != MyDatabaseId && cw_owns_database(database, GetUserId()))
		evict(database, AccessExclusiveLock);
}

static bool
may_create_databases(void)
{
	HeapTuple role = SearchSysCache1(AUTHOID, ObjectIdGetDatum(GetUserId()));
	bool may = HeapTupleIsValid(role) && ((Form_pg_authid) GETSTRUCT(role))->rolcreatedb;

	if (HeapTupleIsValid(role))
		ReleaseSysCache(role);
	return may || superuser();
}

static bool
may_name_database(const char *name)
{
	return may_create_databases() && !OidIsValid(get_database_oid(name, true));
}

static DefElem *
find_option(List *options, const char *name)
{
	ListCell *cell;

	foreach(cell, options)
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return lfirst_node(DefElem, cell);
	}
	return NULL;
}

static void
evict_template(const CreatedbStmt *statement)
{
	DefElem *option = find_option(statement->options, "template");
	Oid database = get_database_oid(
		option != NULL && option->arg != NULL ? defGetString(option) : "template1", true);
	HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(database));
	bool is_template;

	if (!HeapTupleIsValid(tuple))
		return;
	is_template = ((Form_pg_database) GETSTRUCT(tuple))->datistemplate;
	ReleaseSysCache(tuple);

	if (may_name_database(statement->dbname) &&
		(is_template || cw_owns_database(database, GetUserId())))
		evict(database, ShareLock);
}

/*
 * A run that has read our views or enqueued another holds locks that DROP
 * EXTENSION would wait for.  The extension's lock keeps the scheduler from
 * starting it again.
 */
static void
evict_for_extension(const DropStmt *statement)
{
	Oid extension = get_extension_oid("cron_workflow", true);

	if (!OidIsValid(extension) || !superuser() ||
		!list_member(statement->objects, makeString("cron_workflow")))
		return;
	LockDatabaseObject(ExtensionRelationId, extension, 0, AccessExclusiveLock);
	cw_lock();
	foreach_slot(slot)
	{
		if (is_other_process_in(slot, MyDatabaseId) && slot->kind == SLOT_SQL)
			end_process(slot);
	}
	cw_unlock();
}

/* Only where the command will get as far as looking for other sessions. */
static void
make_way(Node *statement, bool top_level)
{
	bool alone = top_level && !IsInTransactionBlock(true);

	if (IsA(statement, DropdbStmt) && alone)
		evict_for_owner(castNode(DropdbStmt, statement)->dbname);
	else if (IsA(statement, CreatedbStmt) && alone)
		evict_template(castNode(CreatedbStmt, statement));
	else if (IsA(statement, AlterDatabaseStmt) && alone &&
			 find_option(castNode(AlterDatabaseStmt, statement)->options, "tablespace") != NULL)
		evict_for_owner(castNode(AlterDatabaseStmt, statement)->dbname);
	else if (IsA(statement, RenameStmt) &&
			 castNode(RenameStmt, statement)->renameType == OBJECT_DATABASE &&
			 may_name_database(castNode(RenameStmt, statement)->newname))
		evict_for_owner(castNode(RenameStmt, statement)->subname);
	else if (IsA(statement, DropStmt) &&
			 castNode(DropStmt, statement)->removeType == OBJECT_EXTENSION)
		evict_for_extension(castNode(DropStmt, statement));
}

/* What it left for the scheduler was forgotten when it prepared.  It may have installed us. */
static void
hear_of_prepared_transaction(void)
{
	AcceptInvalidationMessages();
	if (OidIsValid(get_extension_oid("cron_workflow", true)))
		cw_wake_for_everything();
	else
		cw_wake_now();
}

static bool
may_take_right_away(Node *statement)
{
	if (IsA(statement, GrantStmt))
		return !castNode(GrantStmt, statement)->is_grant &&
			   castNode(GrantStmt, statement)->objtype != OBJECT_TABLE;
	if (IsA(statement, GrantRoleStmt))
		return !castNode(GrantRoleStmt, statement)->is_grant;
	return IsA(statement, AlterRoleStmt) || IsA(statement, DropRoleStmt) ||
		   IsA(statement, DropOwnedStmt);
}

static void
process_utility(PlannedStmt *planned, const char *query, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
				DestReceiver *receiver, QueryCompletion *completion)
{
	Node *statement = planned->utilityStmt;
	bool commits_prepared =
		IsA(statement, TransactionStmt) &&
		castNode(TransactionStmt, statement)->kind == TRANS_STMT_COMMIT_PREPARED;

	/* A role may have CONNECT through another, and no hook tells of memberships. */
	changed_logins |= IsA(statement, GrantRoleStmt) || IsA(statement, AlterRoleStmt) ||
					  IsA(statement, DropRoleStmt);
	if (may_take_right_away(statement))
		cw_claims_recall();
	if (!XactReadOnly)
		make_way(statement, context == PROCESS_UTILITY_TOPLEVEL);
	(previous_utility_hook != NULL ? previous_utility_hook : standard_ProcessUtility)(
		planned, query, read_only_tree, context, params, environment, receiver, completion);

	if (commits_prepared)
		hear_of_prepared_transaction();
}

static bool
is_our_extension(Oid id)
{
	char *name = get_extension_name(id);

	return name != NULL && strcmp(name, "cron_workflow") == 0;
}

static void
object_access(ObjectAccessType access, Oid class, Oid id, int sub_id, void *argument)
{
	if (previous_access_hook != NULL)
		previous_access_hook(access, class, id, sub_id, argument);
	if (access != OAT_POST_CREATE && access != OAT_POST_ALTER && access != OAT_DROP)
		return;

	if (class == DatabaseRelationId)
		changed_databases = true;
	else if (class == DbRoleSettingRelationId)
		changed_logins = true;

	/* A new extension's row is not visible yet, so any of them causes a visit. */
	else if (class == ExtensionRelationId && (access == OAT_POST_CREATE || is_our_extension(id)))
		cw_wake_for_everything();
}

void
cw_install_hooks(void)
{
	previous_utility_hook = ProcessUtility_hook;
	ProcessUtility_hook = process_utility;
	previous_access_hook = object_access_hook;
	object_access_hook = object_access;
	RegisterXactCallback(at_transaction_end, NULL);
}
