/*
 * claims.h
 *		Hands claimed entries from schedulers to workers, and back.
 *
 * README in this folder describes a claim's life.
 */
#ifndef CW_CLAIMS_H
#define CW_CLAIMS_H

#include "nodes/pg_list.h"
#include "storage/itemptr.h"
#include "utils/dsa.h"

#include "ipc/databases.h"
#include "ipc/slots.h"

#define CW_MAX_EPOCH ((1 << 23) - 1)

/* The claims that one SQL session could execute, or an owner's for one host. */
typedef struct PoolKey
{
	bool http;
	Oid database;
	Oid role;
	uint32 host;
} PoolKey;

typedef struct Pool
{
	dlist_node node;
	PoolKey key;
	int nreserved;
	int nready;
	uint64 bytes;	 /* of their payloads */
	int low_water;	 /* with so few ready, the scheduler should claim more at once */
	int64 served_at; /* or when it came to have ready claims, if that is later */
	dlist_head ready;
} Pool;

typedef enum ClaimState
{
	CLAIM_FREE,
	CLAIM_RESERVED,
	CLAIM_READY,
	CLAIM_EXECUTING,
	CLAIM_ENDED
} ClaimState;

typedef enum ClaimEnd
{
	END_RECORDED, /* the worker has committed a record of its success */
	END_OUTCOME,  /* the payload is an outcome */
	END_RESPONSE, /* the payload is an HTTP response */
	END_LOST,	  /* the worker exited, or dropped the request when told to stop */
	END_UNSTARTED
} ClaimEnd;

typedef enum StopReason
{
	STOP_NONE,
	STOP_CANCEL,
	STOP_TIMEOUT,
	STOP_TRANSACTION_TIMEOUT,
	STOP_EVICT
} StopReason;

/* An entry on its way to a worker and back. */
typedef struct Claim
{
	dlist_node node; /* in the list that its state implies */
	dlist_node database_node;
	int64 token; /* as in the entry's "claim" column */
	ClaimState state;
	ClaimEnd end;
	StopReason stop;
	bool http;
	bool express; /* made by the transaction that enqueued the run, not by a pass */
	bool urgent;  /* its pool was running low when it was taken */
	Database *database;
	uint32 bytes;	   /* that count against its pool */
	Pool *pool;		   /* while reserved or ready */
	struct Slot *slot; /* while executing */
	Oid database_id;
	Oid extension;
	LaneId lane;
	int64 queue_id; /* or 0 */
	int64 group_hash;
	uint32 host;
	int64 run_id;
	int32 step_id;
	ItemPointerData tid;
	int64 timeout;
	TimestampTz expires_at;
	TimestampTz started_at;
	TimestampTz finished_at;
	int32 pid;
	int flush_owed; /* the synchronous_commit that its worker did not wait for, else "off" */
	SubTransactionId subtransaction; /* of the pass, in which it was reserved */

	/* A varlena: see payloads.c. */
	dsa_pointer payload; /* invalid if it is in a file */
	uint32 payload_size; /* 0 if there is none */
	int payload_error;	 /* an errno, if it could not be stored */
} Claim;

/* For the scheduler.  These take the lock themselves. */

/*
 * NULL if there is no room at present, or with only_first if it would not be
 * first in its pool.  The caller fills in what identifies the entry.
 */
extern Claim *cw_claim_reserve(Database *database, PoolKey key, const void *payload,
							   bool only_first);

/* Frees the claims that were reserved since a subtransaction began, which has aborted. */
extern void cw_claims_unreserve(Database *database, SubTransactionId subtransaction);
extern void cw_claims_publish(Database *database);
extern int cw_claims_ended(Database *database, Claim **claims, int max);
extern List *cw_claims_ended_so_far(Database *database);
extern void cw_claims_free(Claim **claims, int count);

/* The claims that earlier passes have made and none has freed. */
extern List *cw_claims_of_passes(Database *database);

/* When a claim in a queue started, or CW_NO_TIME if it has yet to. */
typedef struct ClaimStart
{
	TimestampTz started_at;
	int64 group_hash;
} ClaimStart;

/* A ClaimStart for each claim of the queue that has started or still may, earliest first. */
extern List *cw_claims_of_queue(Database *database, int64 queue_id);

/* Withdraws the claims in the same lane at a lower priority, if no worker has started them. */
extern void cw_claims_withdraw_below(Database *database, LaneId lane);

/* The claim that a token in one of this database's entries stands for, if it is still in use. */
extern Claim *cw_claim_of(int64 token);
extern bool cw_token_is_of_this_epoch(int64 token);

/* True if no worker has started it, and now none will. */
extern bool cw_claim_withdraw(Claim *claim);
extern void cw_claim_cancel(Claim *claim);

/* Withdraws or cancels the claims that were not made for this extension. */
extern void cw_claims_abandon(Database *database, Oid extension);

/* Would another SQL claim find a worker at once? */
extern bool cw_claims_leave_sql_worker_free(void);

/* The cluster's latest claim of a run that may have caused crashes: see scheduler/recovery.c. */
extern void cw_suspect_set(int64 token, int64 until);
extern bool cw_suspect_is_running(void);

/*
 * As this transaction commits, has the owner's unstarted claims made afresh: it
 * changed a right or a secret.  InvalidOid stands for every owner.
 */
extern void cw_claims_recall(Oid owner);

/* For a committing transaction: see backend/express.c.  The claim comes with no payload. */
extern bool cw_express_is_open(PoolKey key);
extern Claim *cw_express_reserve(PoolKey key);
extern void cw_express_finish(int64 token, bool committed);

/*
 * For whoever has the claim, without the lock: what the worker is given, and later its result.
 * A payload that could not be stored raises its error when it is read.
 */
extern const bytea *cw_claim_payload(const Claim *claim);
extern void cw_claim_set_payload(Claim *claim, const void *payload);

/* The caller of the rest holds the lock. */
#define foreach_pool(pool, http) \
	for (Pool *pool = cw_pool_after(NULL, http); (pool) != NULL; (pool) = cw_pool_after(pool, http))

extern Pool *cw_pool_after(Pool *pool, bool http);
extern Pool *cw_pool_find(PoolKey key);

/* The claim with this token, even if it has been freed. */
extern Claim *cw_claim_find(int64 token);

/* The pool's oldest claim, or NULL if that was past its deadline.  May free the pool. */
extern Claim *cw_claim_take(Pool *pool, Slot *slot);

/* Makes an executing claim the next of its pool again.  False if there is no room. */
extern bool cw_claim_put_back(Claim *claim, PoolKey key);
extern void cw_claim_end(Claim *claim, ClaimEnd end);

#endif /* CW_CLAIMS_H */
