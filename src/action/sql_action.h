/*
 * sql_action.h
 *		The fields of "sql" and "call" actions.
 */
#ifndef CW_SQL_ACTION_H
#define CW_SQL_ACTION_H

#include "utils/jsonb.h"

/* Checks an action of either kind, and that its command parses (42601). */
extern void cw_sql_action_check(Jsonb *action);

#endif /* CW_SQL_ACTION_H */
