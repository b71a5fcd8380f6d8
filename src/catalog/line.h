/*
 * line.h
 *		The entries that wait in a queue: each group's line, and arrivals in it.
 */
#ifndef CW_LINE_H
#define CW_LINE_H

#include "utils/hsearch.h"

#include "catalog/entry.h"

/* A place in the line of a group that is not ordered. */
typedef struct LinePlace
{
	int32 priority;
	TimestampTz due_at;
	int64 run_id;
} LinePlace;

#define CW_LINE_END ((LinePlace){PG_INT32_MAX, DT_NOEND, 0})

extern LinePlace cw_line_place(const Entry *entry);

/* Moves *place back to "other" if that is earlier, and says whether it was. */
extern bool cw_line_place_lower(LinePlace *place, LinePlace other);

typedef struct GroupId
{
	int64 queue_id;
	const char *key;
} GroupId;

/* The entries that were given no group_key have an empty one. */
extern GroupId cw_group_of(const Entry *entry);
extern int64 cw_group_hash(const char *group_key);

/* A hash table by GroupId.  Whoever enters a group must make its key last. */
extern HTAB *cw_group_table_create(Size entry_size, MemoryContext context);

/* The line of a group that is not ordered. */
extern RowScan *cw_line_scan_by_age(GroupId group, LinePlace from);

/* The next entry of an ordered group, read narrowly.  If it is not due, it holds the rest back. */
extern bool cw_line_first_in_order(GroupId group, Entry *entry);

/* A row of "arrival". */
typedef struct Arrival
{
	ItemPointerData tid;
	GroupId group;
	LinePlace place;
	int64 arrival_id;
} Arrival;

extern Table cw_arrival_table;

/* Tells the scheduler of an entry that has joined a line, unless this transaction has already. */
extern void cw_arrival_add(const Entry *entry);
extern void cw_arrival_delete(const Arrival *arrival);

/* A queue's arrivals, and its entries that are to join a line once they are due. */
extern RowScan *cw_arrival_scan(int64 queue_id, Position from);
extern RowScan *cw_line_scan_later(int64 queue_id, Position from);

#endif /* CW_LINE_H */
