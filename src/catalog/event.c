/*
 * event.c
 *		The events that each owner has signalled.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "catalog/event.h"
#include "catalog/named.h"
#include "catalog/request.h"
#include "ipc/wakeup.h"

typedef struct Event
{
	Named named;
	TimestampTz signalled_at;
	Datum payload;
} Event;

static const Column columns[] = {
	NAMED_COLUMNS(Event, "event_id"),
	COLUMN(Event, signalled_at, COL_TIME),
	COLUMN(Event, payload, COL_TOASTED),
	{NULL},
};

Table cw_event_table = {"event", columns, sizeof(Event)};
static const NamedKind events = {"event", &cw_event_table, "event_name_idx", NAME_OF_EVENT};

static Jsonb *
payload_of(const Event *event)
{
	return event->payload != (Datum) 0 ? DatumGetJsonbP(event->payload) : NULL;
}

/* The request has the payload too, since the event may be dropped before it is served. */
static bool
add(Oid owner, const char *name, Jsonb *payload, TimestampTz signalled_at)
{
	Request request;
	Event event;

	if (cw_named_lock(&events, owner, name, &event))
		return false;
	event.signalled_at = signalled_at;
	event.payload = PointerGetDatum(payload);
	cw_named_save(&events, &event);
	cw_wake_for_pruning(PRUNE_EVENTS, signalled_at);

	cw_request_init(&request, REQUEST_SIGNAL);
	request.run.owner = owner;
	request.run.key = event.named.name;
	request.payload = payload;
	cw_request_insert(&request);
	return true;
}

bool
cw_event_signal(Oid owner, const char *name, Jsonb *payload)
{
	return add(owner, name, payload, GetCurrentTimestamp());
}

bool
cw_event_get(Oid owner, const char *name, Jsonb **payload)
{
	Event event;

	if (!cw_named_get(&events, owner, name, &event))
		return false;
	*payload = payload_of(&event);
	return true;
}

/* Locking the row waits for the scheduler, which may be pruning it. */
static bool
take(Oid owner, const char *name, Event *event)
{
	return cw_named_lock(&events, owner, name, event) &&
		   cw_table_lock(&cw_event_table, event, true);
}

bool
cw_event_drop(Oid owner, const char *name)
{
	Event event;

	if (!take(owner, name, &event))
		return false;
	cw_table_delete(&cw_event_table, &event);
	return true;
}

void
cw_event_reassign(Oid old_owner, Oid new_owner)
{
	RowScan *scan = cw_scan_row_by_row(cw_scan_begin(&cw_event_table, events.index, 0, 0, NULL));
	Event event;

	while (cw_scan_next(scan, &event))
	{
		if (event.named.owner == old_owner && take(old_owner, event.named.name, &event))
		{
			add(new_owner, event.named.name, payload_of(&event), event.signalled_at);
			cw_table_delete(&cw_event_table, &event);
		}
	}
	cw_scan_end(scan);
}

TimestampTz
cw_event_prune(TimestampTz from, TimestampTz until, int *budget)
{
	RowScan *scan = cw_scan_begin(&cw_event_table, "event_expiry_idx", 0, 1,
								  (Datum[]){TimestampTzGetDatum(from)});
	TimestampTz oldest_left = DT_NOEND;
	bool reached = true;
	Event event;

	scan->narrow = true;
	while (reached && cw_scan_next(scan, &event))
	{
		reached = event.signalled_at <= until && *budget > 0;
		if (reached && cw_table_try_delete(&cw_event_table, &event))
			(*budget)--;
		else
			oldest_left = Min(oldest_left, event.signalled_at);
	}
	cw_scan_end(scan);
	return oldest_left;
}
