/*
 * walk.h
 *		Finds where the live rows begin in the indexes that the scheduler works through.
 */
#ifndef CW_WALK_H
#define CW_WALK_H

#include "catalog/table.h"
#include "ipc/wakeup.h"

/*
 * Each is in the order of a Position, within each part of it: a lane, a queue, or
 * else the whole.  Requests have their id in place of the time.
 */
typedef enum WorkIndex
{
	INDEX_REQUESTS,
	INDEX_TICKS,
	INDEX_LANES,	/* its rows are read as Entry */
	INDEX_ARRIVALS, /* for this and the next, keys[0] is the queue's id */
	INDEX_LATER,
	INDEX_TURNS, /* its rows are read as QueueState */
	INDEX_EXPIRIES,
	INDEX_ALERTS,
	INDEX_ONE_OFFS,
	INDEX_EVENTS
} WorkIndex;

#define CW_WORK_INDEXES (INDEX_EVENTS + 1)

/* It can be left off in one transaction and taken up in another. */
typedef struct Walk
{
	bool under_way;
	WorkIndex index;
	Position from;	   /* in each part; earlier rows are of no interest */
	int budget;		   /* how many more dead rows it may pass; for the caller to set */
	Position position; /* of the row that it has found */
	int64 keys[CW_MAX_KEYS];

	/* private */
	int nkeys;
	bool part_done;
} Walk;

extern void cw_walk_begin(Walk *walk, WorkIndex index, Position from);

/*
 * Finds the first row of the next part that has any, not counting those that is_wanted()
 * refuses.  That and "row" may be NULL.  False if the walk has ended or spent its budget.
 */
extern bool cw_walk_next(Walk *walk, bool (*is_wanted)(const void *row), void *row);

#endif /* CW_WALK_H */
