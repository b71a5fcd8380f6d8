/*
 * http_action.h
 *		The fields of an "http" action.
 */
#ifndef CW_HTTP_ACTION_H
#define CW_HTTP_ACTION_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

/* In a URL or header value, stands for a "{" that opens no placeholder. */
#define CW_LITERAL_BRACE "{{lbrace}}"

extern void cw_http_action_check(Jsonb *action);

/* The names (char *) of the secrets that it uses, sign_with included. */
extern List *cw_http_action_secrets(Jsonb *action);

/* A hash of the URL's host and port as written, placeholders and all.  Never fails. */
extern uint32 cw_http_action_host(Jsonb *action);

/* Raises 22023 unless a placeholder could name it. */
extern void cw_check_secret_name(const char *name);

#endif /* CW_HTTP_ACTION_H */
