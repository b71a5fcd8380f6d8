/*
 * url.h
 *		Takes a URL apart, as libcurl will.
 */
#ifndef CW_URL_H
#define CW_URL_H

typedef struct Url
{
	char *scheme; /* in lower case */
	char *user;	  /* decoded; this and the next may be NULL */
	char *password;
	char *host; /* in lower case */
	char *port; /* the scheme's own if none was written; NULL if it has none */
	char *path;
	char *query; /* may be NULL */
} Url;

/* Returns NULL, or a sentence that says what is wrong and quotes none of the text. */
extern const char *cw_parse_url(const char *text, Url *url);

extern bool cw_url_is_http(const Url *url);

#endif /* CW_URL_H */
