/*
 * fronts.h
 *		The scheduler's positions in each queue that has work.
 */
#ifndef CW_FRONTS_H
#define CW_FRONTS_H

#include "lib/ilist.h"

#include "catalog/queue.h"

/* The position in the turns of those groups of a queue whose next entry is in one lane. */
typedef struct Front
{
	struct
	{
		int64 queue_id;
		int32 lane;
		int32 priority;
	} key;
	dlist_node node;
	LaneId lane;
	Position from;
	Position unsifted; /* see sift.c */
	bool has_newcomer; /* see newcomers.c */
} Front;

typedef struct BusyQueue
{
	int64 id;
	dlist_node node;
	Position arrivals_from;
	bool behind;		 /* with its arrivals, so it cannot tell who is next */
	TimestampTz open_at; /* its limits allow no claim before this */
	dlist_head fronts;
} BusyQueue;

/* Least recently served first. */
extern dlist_head cw_busy_queues;

/* A copy, for a caller that changes the order as it goes. */
extern List *cw_busy_queue_list(void);

/* These make what is missing. */
extern BusyQueue *cw_busy_queue(int64 queue_id);
extern Front *cw_front_note_turn(const QueueState *state);

extern void cw_fronts_apply_wakeup(const Wakeup *wakeup);

/* Forgets the queues that have no work. */
extern void cw_fronts_forget_idle(void);

#endif /* CW_FRONTS_H */
