/*
 * wakeup.h
 *		Tells a database's scheduler what a transaction has left for it.
 *
 * The scheduler keeps a position in each index that it works through, and
 * never looks behind one unless it is told to.  That keeps it clear of dead
 * rows, however long another session's snapshot keeps them.
 */
#ifndef CW_WAKEUP_H
#define CW_WAKEUP_H

#include "datatype/timestamp.h"

typedef struct Position
{
	TimestampTz time;
	int64 id; /* of a job or a run */
	int32 step_id;
} Position;

#define CW_POSITION_FIRST ((Position){DT_NOBEGIN, 0, PG_INT32_MIN})
#define CW_POSITION_NONE ((Position){DT_NOEND, 0, 0})
#define CW_NO_REQUEST PG_INT64_MAX

typedef struct LaneId
{
	Oid owner;
	int32 number;
	int32 priority;
} LaneId;

/* More than most transactions touch.  For any others the scheduler searches the index. */
#define CW_WAKEUP_LANES 32
#define CW_WAKEUP_QUEUES 16

/* Whether to search for work that no wake-up names: see scheduler/sweep.c. */
typedef enum Sweep
{
	SWEEP_NONE,
	SWEEP_SLOWLY, /* none is known of, but poll_interval has passed */
	SWEEP_AT_ONCE
} Sweep;

/* The first two have a position, and the rest only a time to be looked at. */
typedef enum Pruned
{
	PRUNE_ONE_OFFS,
	PRUNE_EVENTS,
	PRUNE_OTHERS
} Pruned;

#define CW_PRUNED_KINDS (PRUNE_OTHERS + 1)

/* The earliest place in each index at which there may be something new. */
typedef struct Wakeup
{
	Sweep sweep;
	uint64 recalled; /* owners: see recall.c */
	int64 request_id;
	Position tick;
	Position expiry;
	Position alert;
	TimestampTz pruning[CW_PRUNED_KINDS];
	Position other_lanes; /* for the lanes that did not fit below */
	int nlanes;
	struct
	{
		LaneId id;
		Position from;
	} lanes[CW_WAKEUP_LANES];
	Position other_queues;
	int nqueues;
	struct
	{
		int64 id;
		Position from; /* among its arrivals, and its entries that are not due yet */
	} queues[CW_WAKEUP_QUEUES];
} Wakeup;

extern void cw_wakeup_clear(Wakeup *wakeup);
extern bool cw_position_is_before(Position a, Position b);
extern void cw_position_lower(Position *position, Position other);

/* The earliest time at which a wakeup calls for a pass. */
extern TimestampTz cw_wakeup_time(const Wakeup *wakeup);

/* These take effect when the transaction commits. */
extern void cw_wake_for_lane(LaneId lane, Position from);
extern void cw_wake_for_queue(int64 queue_id, Position from);
extern void cw_wake_for_tick(TimestampTz tick, int64 job_id);
extern void cw_wake_for_expiry(TimestampTz expiry, int64 run_id);
extern void cw_wake_for_alert(TimestampTz alert_at, int64 job_id);
extern void cw_wake_for_request(int64 request_id);
extern void cw_wake_for_pruning(Pruned kind, TimestampTz finished_at);
extern void cw_wake_for_everything(void);

/*
 * Takes back the owner's unstarted claims with the wake-up.  Later would be too late,
 * since the scheduler might have made some under the new limits.
 */
extern void cw_wake_for_new_limits(Oid owner);

/* For a change that has committed already. */
extern void cw_wake_now(void);

/* Has this transaction left one entry to be claimed, and no request? */
extern bool cw_wakeup_sole_entry(LaneId *lane, Position *position);
extern void cw_wakeup_forget_entries(void);

/* For the scheduler: what its own transaction has left so far.  False if nothing. */
extern bool cw_wakeup_take_own(Wakeup *wakeup);

#endif /* CW_WAKEUP_H */
