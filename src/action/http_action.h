/*
 * http_action.h
 *		The fields of an "http" action.
 */
#ifndef CW_HTTP_ACTION_H
#define CW_HTTP_ACTION_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "util/url.h"

/* In a URL or header value, stands for a "{" that opens no placeholder. */
#define CW_LITERAL_BRACE "{{lbrace}}"

typedef struct HttpHeader
{
	char *name;
	char *value;
} HttpHeader;

/* An action with its secrets filled in.  All of its text is UTF-8. */
typedef struct HttpAction
{
	char *method;
	char *url;
	Url url_parts;
	bool secret_host; /* a secret stands before the URL's path */
	List *headers;	  /* of HttpHeader */
	char *body;		  /* NULL if there is none */
	bool body_is_json;
	char *sign_with;
	bool follow_redirects;
} HttpAction;

/* All but "kind", and NULL-terminated.  The first is required. */
extern const char *const cw_http_fields[];

extern void cw_http_action_check(Jsonb *action);

/* secrets maps names to values, and may be NULL.  No error quotes a value. */
extern void cw_http_action_read(Jsonb *action, Jsonb *secrets, HttpAction *result);

/* Does this status count as success? */
extern bool cw_http_action_expects(Jsonb *action, int status);

/* The names (char *) of the secrets that it uses, sign_with included. */
extern List *cw_http_action_secrets(Jsonb *action);

/* A hash of the URL's host and port as written, placeholders and all.  Never fails. */
extern uint32 cw_http_action_host(Jsonb *action);

/* Raises 22023 unless a placeholder could name it. */
extern void cw_check_secret_name(const char *name);

#endif /* CW_HTTP_ACTION_H */
