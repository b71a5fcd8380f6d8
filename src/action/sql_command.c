/*
 * sql_command.c
 *		Parses a command, and tells how each statement gets on with transactions.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "parser/parser.h"

#include "action/sql_action.h"
#include "util/defelem.h"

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

static StatementKind
reindex_kind(const ReindexStmt *reindex)
{
	DefElem *concurrently = cw_find_defelem(reindex->params, "concurrently");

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
			return alone_if(
				cw_find_defelem(castNode(AlterDatabaseStmt, node)->options, "tablespace"));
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
