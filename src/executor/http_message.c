/*
 * http_message.c
 *		Requests and responses, as they travel between processes.
 *
 * A message is the struct itself, then the bytes of each of its fields.  The
 * receiver uses a pointer in the struct only to tell whether it was NULL.
 */
#include "postgres.h"

#include "compat.h"
#include "executor/http_message.h"

#define REQUEST_FIELDS(r) \
	((Bytes *[]){&(r)->method, &(r)->url, &(r)->body, &(r)->body_header, &(r)->own_headers, \
				 &(r)->caller_headers, &(r)->id, &(r)->signing_key, &(r)->secrets, NULL})

#define RESPONSE_FIELDS(r) \
	((Bytes *[]){&(r)->error_code, &(r)->error, &(r)->error_detail, &(r)->headers, &(r)->body, \
				 NULL})

static bytea *
pack(const void *head, size_t head_size, Bytes **fields)
{
	size_t size = VARHDRSZ + head_size;
	bytea *message;
	char *next;

	for (Bytes **field = fields; *field != NULL; field++)
		size += (*field)->length + 1;
	message = palloc(size);
	SET_VARSIZE(message, size);
	memcpy(VARDATA(message), head, head_size);

	next = VARDATA(message) + head_size;
	for (Bytes **field = fields; *field != NULL; field++)
	{
		if ((*field)->data != NULL)
			memcpy(next, (*field)->data, (*field)->length);
		next += (*field)->length;
		*next++ = '\0';
	}
	return message;
}

static void
unpack(const bytea *message, void *head, size_t head_size, Bytes **fields)
{
	const char *next = (const char *) message + VARHDRSZ;

	memcpy(head, next, head_size);
	next += head_size;
	for (Bytes **field = fields; *field != NULL; field++)
	{
		if ((*field)->data != NULL)
			(*field)->data = next;
		next += (*field)->length + 1;
	}
}

bytea *
cw_pack_request(HttpRequest *request)
{
	return pack(request, sizeof(*request), REQUEST_FIELDS(request));
}

void
cw_unpack_request(const bytea *message, HttpRequest *request)
{
	unpack(message, request, sizeof(*request), REQUEST_FIELDS(request));
}

bytea *
cw_pack_response(HttpResponse *response)
{
	return pack(response, sizeof(*response), RESPONSE_FIELDS(response));
}

void
cw_unpack_response(const bytea *message, HttpResponse *response)
{
	unpack(message, response, sizeof(*response), RESPONSE_FIELDS(response));
}
