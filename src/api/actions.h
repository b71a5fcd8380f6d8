/*
 * actions.h
 *		Takes actions from callers, and checks them.
 */
#ifndef CW_ACTIONS_H
#define CW_ACTIONS_H

#include "fmgr.h"

#include "action/action.h"

/* A jsonb argument is an action.  Text is SQL, unless it starts with "{". */
extern Jsonb *cw_action_arg(FunctionCallInfo fcinfo, int number);

/* Checks it in full for this owner, rights included, and returns it as it is to be stored. */
extern Jsonb *cw_checked_action(Jsonb *action, Oid owner);

#endif /* CW_ACTIONS_H */
