/*
 * queue.h
 *		Queues: what users defined, and where each stands.
 */
#ifndef CW_QUEUE_H
#define CW_QUEUE_H

#include "catalog/line.h"
#include "catalog/named.h"
#include "schedule/rate.h"

/* What a queue allows in all, or to each group.  0 and NULL stand for no limit. */
typedef struct Limits
{
	int32 max_running;
	int64 spacing;
	char *rate;
} Limits;

/* A row of "queue_definition". */
typedef struct Queue
{
	Named named;
	Limits whole;
	Limits group;
	int32 burst;
	bool ordered;
	bool suspended;
} Queue;

/* In place of a lane: the row's turn is only to be deleted, or to go on with a review. */
#define CW_LANE_UPKEEP (-1)

/* A row of "queue_state".  The table's definition explains the fields. */
typedef struct QueueState
{
	ItemPointerData tid;
	int64 queue_id;
	bool whole;
	const char *group_key;
	int64 hash;
	int32 running;
	TimestampTz turn_at;
	LaneId lane;
	LinePlace from;
	RateUse use;
	int32 epoch;
	const char *review_from;
} QueueState;

extern const NamedKind cw_queues;
extern Table cw_queue_state_table;

/* A queue that has been dropped comes back as one with no limits. */
extern void cw_queue_load(int64 queue_id, Queue *queue);

/* A group_key of NULL means the queue's own row.  One that is not stored comes back as new. */
extern void cw_queue_state_load(int64 queue_id, const char *group_key, QueueState *state);

/* A queue's groups, in the order of their keys. */
extern RowScan *cw_queue_state_scan_groups(int64 queue_id, const char *from);

/* In the order of turns, within one lane of a queue. */
extern RowScan *cw_queue_state_scan_turns(int64 queue_id, LaneId lane, Position from);

/* Has the queue, or the group, as many attempts executing as it may have? */
extern bool cw_queue_is_full(const Queue *queue, const QueueState *state);

/* When the rate of the queue, or of the group, next allows a claim. */
extern TimestampTz cw_queue_next_claim(const Queue *queue, const QueueState *state,
									   TimestampTz now);

#endif /* CW_QUEUE_H */
