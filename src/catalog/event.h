/*
 * event.h
 *		The events that each owner has signalled.
 */
#ifndef CW_EVENT_H
#define CW_EVENT_H

#include "datatype/timestamp.h"
#include "utils/jsonb.h"

#include "catalog/table.h"

extern Table cw_event_table;

/*
 * Unless the event is there already, stores it for the steps that will wait for
 * it, and leaves a request for those that do.  Returns whether it was new.
 */
extern bool cw_event_signal(Oid owner, const char *name, Jsonb *payload);

/* Has it been signalled?  *payload is NULL if it had none. */
extern bool cw_event_get(Oid owner, const char *name, Jsonb **payload);

extern bool cw_event_drop(Oid owner, const char *name);

/* Where both have an event of one name, the new owner's stays. */
extern void cw_event_reassign(Oid old_owner, Oid new_owner);

/*
 * Deletes events that were signalled from "from" to "until", while *budget
 * lasts.  Returns the time of the oldest that is left, or DT_NOEND.
 */
extern TimestampTz cw_event_prune(TimestampTz from, TimestampTz until, int *budget);

#endif /* CW_EVENT_H */
