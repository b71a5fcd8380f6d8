/*
 * sql_action.c
 *		The fields of "sql" and "call" actions, and what the text of a command tells.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "nodes/value.h"
#include "parser/parser.h"
#include "utils/varlena.h"

#include "action/action.h"
#include "action/sql_action.h"
#include "compat.h"
#include "util/json.h"

/* As many as the wire protocol can bind. */
#define MAX_PARAMS PG_UINT16_MAX

static const char *const sql_fields[] = {"command",	 "params", "settings",
										 "database", "server", NULL};
static const char *const call_fields[] = {"routine", "args", NULL};

/* Returns where "(", ")" or ";" first stands outside double quotes, or else the end. */
static const char *
end_of_name(const char *routine)
{
	bool quoted = false;

	for (; *routine != '\0' && (quoted || strchr("();", *routine) == NULL); routine++)
		quoted ^= *routine == '"';
	return routine;
}

/* People add "()" or ";" to a name out of habit. */
static bool
is_empty_call(const char *rest)
{
	const char *spaces = " \t\r\n\f";

	if (*rest == '(')
	{
		rest += 1 + strspn(rest + 1, spaces);
		if (*rest++ != ')')
			return false;
		rest += strspn(rest, spaces);
	}
	if (*rest == ';')
		rest++;
	return rest[strspn(rest, spaces)] == '\0';
}

/* Splits a name as SQL would. */
static List *
read_routine(const char *routine)
{
	const char *end = end_of_name(routine);
	List *names = NIL;
	List *parts;
	ListCell *cell;

	if (!is_empty_call(end) ||
		!SplitIdentifierString(pnstrdup(routine, end - routine), '.', &parts) || parts == NIL ||
		list_length(parts) > 3)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("routine \"%s\" is not a valid name", routine),
				errhint("Give the name alone, and the arguments as args."));
	foreach(cell, parts)
		names = lappend(names, makeString(lfirst(cell)));
	return names;
}

static SqlAction
read_call(Jsonb *action)
{
	SqlAction call = {.routine = read_routine(cw_action_string(action, "routine", true)),
					  .args = cw_json_field(action, "args")};

	if (call.args != NULL && call.args->type != jbvBinary)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("args must be a JSON object or array"));
	if (call.args != NULL && cw_json_length(call.args) > FUNC_MAX_ARGS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("args must not have more than %d elements", FUNC_MAX_ARGS));
	return call;
}

static void
check_settings(const JsonbValue *settings)
{
	JsonbIterator *members;
	JsonbValue value;
	char *name;

	if (!cw_json_is_object(settings))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("settings must be a JSON object"));
	for (members = cw_json_members(settings); cw_json_next_member(&members, &name, &value);)
	{
		if (value.type == jbvBinary)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("\"%s\" in settings must be a string, number, boolean or null", name));
	}
}

static char *
read_name(Jsonb *action, const char *field)
{
	char *name = cw_action_string(action, field, false);

	if (name != NULL && (name[0] == '\0' || strlen(name) >= NAMEDATALEN))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be a name of 1 to %d bytes", field, NAMEDATALEN - 1));
	return name;
}

static SqlAction
read_sql(Jsonb *action)
{
	SqlAction sql = {.command = cw_action_string(action, "command", true),
					 .params = cw_json_field(action, "params"),
					 .settings = cw_json_field(action, "settings"),
					 .database = read_name(action, "database"),
					 .server = read_name(action, "server")};

	if (sql.params != NULL && !cw_json_is_array(sql.params))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("params must be a JSON array"));
	if (sql.params != NULL && cw_json_length(sql.params) > MAX_PARAMS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("params must not have more than %d elements", MAX_PARAMS));
	if (sql.settings != NULL)
		check_settings(sql.settings);
	if (sql.database != NULL && sql.server != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("database and server cannot both be given"),
				errhint("The foreign server's dbname option chooses the remote database."));
	return sql;
}

SqlAction
cw_sql_action_read(Jsonb *action)
{
	return cw_action_kind(action) == ACTION_CALL ? read_call(action) : read_sql(action);
}

void
cw_sql_action_check(Jsonb *action)
{
	SqlAction sql;

	cw_action_check_fields(action,
						   cw_action_kind(action) == ACTION_CALL ? call_fields : sql_fields);
	sql = cw_sql_action_read(action);
	if (sql.command != NULL)
		cw_sql_parse(sql.command);
}

/* Makes a syntax error point into the command, not into the query that carried it. */
static void
point_into_command(void *command)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(command);
	}
}

static void
check_statement(const Node *node)
{
	if (IsA(node, TransactionStmt) && ((const TransactionStmt *) node)->kind == TRANS_STMT_PREPARE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("command must not contain PREPARE TRANSACTION"),
				errdetail("A run has to know whether its transaction committed."));

	/* With no client, these would use the server's own standard input and output. */
	if (IsA(node, CopyStmt) && ((const CopyStmt *) node)->filename == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("command must not contain COPY FROM STDIN or COPY TO STDOUT"),
				errdetail("A run has no client to exchange the data with."));
}

List *
cw_sql_parse(const char *command)
{
	ErrorContextCallback callback = {.previous = error_context_stack,
									 .callback = point_into_command,
									 .arg = unconstify(char *, command)};
	List *statements;
	ListCell *cell;

	error_context_stack = &callback;
	statements = raw_parser(command, RAW_PARSE_DEFAULT);
	error_context_stack = callback.previous;

	if (statements == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("command must not be empty"));
	foreach(cell, statements)
		check_statement(lfirst_node(RawStmt, cell)->stmt);
	return statements;
}

static DefElem *
find_defelem(List *options, const char *name)
{
	ListCell *cell;

	foreach(cell, options)
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return lfirst(cell);
	}
	return NULL;
}

static StatementKind
reindex_kind(const ReindexStmt *reindex)
{
	DefElem *concurrently = find_defelem(reindex->params, "concurrently");

	if (reindex->relation == NULL || (concurrently != NULL && defGetBoolean(concurrently)))
		return STATEMENT_ALONE;
	return STATEMENT_MAY_COMMIT; /* it does if the table is partitioned */
}

static bool
detaches_concurrently(const AlterTableStmt *alter)
{
	/* The grammar lets DETACH PARTITION stand only by itself. */
	AlterTableCmd *first = linitial_node(AlterTableCmd, alter->cmds);

	return first->subtype == AT_DetachPartition && castNode(PartitionCmd, first->def)->concurrent;
}

static StatementKind
alone_if(bool condition)
{
	return condition ? STATEMENT_ALONE : STATEMENT_PLAIN;
}

/* This follows the callers of PreventInTransactionBlock(). */
StatementKind
cw_statement_kind(const RawStmt *statement)
{
	Node *node = statement->stmt;

	switch (nodeTag(node))
	{
		case T_TransactionStmt:
			if (castNode(TransactionStmt, node)->gid != NULL)
				return STATEMENT_ALONE;
			return STATEMENT_CONTROL;
		case T_CallStmt:
		case T_DoStmt:
		case T_CreateSubscriptionStmt:
		case T_AlterSubscriptionStmt:
		case T_DropSubscriptionStmt:
			return STATEMENT_MAY_COMMIT;
		case T_CreatedbStmt:
		case T_DropdbStmt:
		case T_CreateTableSpaceStmt:
		case T_DropTableSpaceStmt:
		case T_AlterSystemStmt:
			return STATEMENT_ALONE;
		case T_ClusterStmt:
			return castNode(ClusterStmt, node)->relation ? STATEMENT_MAY_COMMIT : STATEMENT_ALONE;
		case T_ReindexStmt:
			return reindex_kind(castNode(ReindexStmt, node));
		case T_VacuumStmt:
			return alone_if(castNode(VacuumStmt, node)->is_vacuumcmd);
		case T_IndexStmt:
			return alone_if(castNode(IndexStmt, node)->concurrent);
		case T_DropStmt:
			return alone_if(castNode(DropStmt, node)->concurrent);
		case T_AlterTableStmt:
			return alone_if(detaches_concurrently(castNode(AlterTableStmt, node)));
		case T_AlterDatabaseStmt:
			return alone_if(find_defelem(castNode(AlterDatabaseStmt, node)->options, "tablespace"));
		case T_DiscardStmt:
			return alone_if(castNode(DiscardStmt, node)->target == DISCARD_ALL);
		default:
			return STATEMENT_PLAIN;
	}
}

char *
cw_statement_text(const char *command, const RawStmt *statement)
{
	const char *start = command + statement->stmt_location;

	return statement->stmt_len > 0 ? pnstrdup(start, statement->stmt_len) : pstrdup(start);
}

/* COMMIT or END, but not AND CHAIN. */
bool
cw_statement_is_commit(const RawStmt *statement)
{
	const TransactionStmt *control = (const TransactionStmt *) statement->stmt;

	return IsA(control, TransactionStmt) && control->kind == TRANS_STMT_COMMIT && !control->chain;
}

bool
cw_statement_leaves_block(const RawStmt *statement, bool in_block)
{
	const TransactionStmt *control = (const TransactionStmt *) statement->stmt;

	if (!IsA(control, TransactionStmt))
		return in_block;
	if (control->kind == TRANS_STMT_COMMIT || control->kind == TRANS_STMT_ROLLBACK)
		return control->chain;
	return in_block || control->kind == TRANS_STMT_BEGIN || control->kind == TRANS_STMT_START;
}
