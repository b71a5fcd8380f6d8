/*
 * url.c
 *		Takes a URL apart, as libcurl will.
 */
#include "postgres.h"

#include <curl/curl.h>

#include "util/url.h"

static char *
get_part(CURLU *handle, CURLUPart which, unsigned int flags)
{
	char *part;
	char *copy;

	if (curl_url_get(handle, which, &part, flags) != CURLUE_OK)
		return NULL;
	copy = pstrdup(part);
	curl_free(part);
	return copy;
}

static void
get_parts(CURLU *handle, Url *url)
{
	url->scheme = get_part(handle, CURLUPART_SCHEME, 0);
	url->user = get_part(handle, CURLUPART_USER, CURLU_URLDECODE);
	url->password = get_part(handle, CURLUPART_PASSWORD, CURLU_URLDECODE);
	url->host = get_part(handle, CURLUPART_HOST, 0);
	url->port = get_part(handle, CURLUPART_PORT, CURLU_DEFAULT_PORT);
	url->path = get_part(handle, CURLUPART_PATH, 0);
	url->query = get_part(handle, CURLUPART_QUERY, 0);
}

const char *
cw_parse_url(const char *text, Url *url)
{
	CURLU *handle = curl_url();
	CURLUcode code = curl_url_set(handle, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME);

	PG_TRY();
	{
		if (code == CURLUE_OK)
			get_parts(handle, url);
	}
	PG_FINALLY();
	{
		curl_url_cleanup(handle);
	}
	PG_END_TRY();

	if (code != CURLUE_OK)
		return psprintf("%s.", curl_url_strerror(code));
	if (url->scheme == NULL || url->host == NULL || url->path == NULL)
		return "It names no host.";
	for (char *c = url->host; *c != '\0'; c++)
		*c = (char) pg_ascii_tolower((unsigned char) *c);
	return NULL;
}

bool
cw_url_is_http(const Url *url)
{
	return (strcmp(url->scheme, "http") == 0 || strcmp(url->scheme, "https") == 0) &&
		   url->port != NULL;
}
