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
#include "utils/syscache.h"

#include "compat.h"
#include "engine/hooks.h"
#include "ipc/databases.h"
#include "ipc/slots.h"
#include "util/clock.h"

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

/*
 * Ends our processes in a database; their runs will be run again.  We take the
 * lock that the command is about to, which keeps new ones out until it is done.
 */
static void
evict(Oid database, LOCKMODE lockmode)
{
	LockSharedObject(DatabaseRelationId, database, 0, lockmode);
	cw_lock();
	foreach_slot(slot)
	{
		if (slot->state == SLOT_FREE || slot->database != database || slot->pid == MyProcPid)
			continue;
		if (slot->claim != NULL && slot->claim->stop == STOP_NONE)
			slot->claim->stop = STOP_EVICT;
		slot->leave_at = cw_monotonic_now();
		cw_slot_signal(slot, SIGTERM);
	}
	cw_unlock();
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

	if (may_create_databases() && (is_template || cw_owns_database(database, GetUserId())) &&
		!OidIsValid(get_database_oid(statement->dbname, true)))
		evict(database, ShareLock);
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
			 may_create_databases())
		evict_for_owner(castNode(RenameStmt, statement)->subname);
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

	if (!XactReadOnly)
		make_way(statement, context == PROCESS_UTILITY_TOPLEVEL);
	(previous_utility_hook != NULL ? previous_utility_hook : standard_ProcessUtility)(
		planned, query, read_only_tree, context, params, environment, receiver, completion);

	/* What a prepared transaction left for the scheduler was forgotten when it prepared. */
	if (commits_prepared)
		cw_wake_now();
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
