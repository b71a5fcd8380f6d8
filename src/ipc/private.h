/*
 * private.h
 *		The layout of shared memory.  Only the files of this folder include it.
 */
#ifndef CW_PRIVATE_H
#define CW_PRIVATE_H

#include "port/atomics.h"
#include "storage/lwlock.h"

#include "ipc/claims.h"

typedef struct Usage
{
	int pools;
	int claims;
} Usage;

typedef struct Shared
{
	LWLock *lock;
	int32 epoch;
	bool clean_start;
	TimestampTz enabled_since; /* CW_NO_TIME while cron_workflow.enabled is off */

	Latch *launcher;
	int64 launcher_wakes_at;
	TimestampTz launcher_loaded_at; /* it has been told of reloads up to then */
	bool launcher_reload;			/* as Slot.reload */
	bool databases_changed;
	bool sql_workers_full; /* a pool wants a worker that cannot be started */
	int64 starved_since;   /* no process slot could be had, or 0 */
	Claim *suspect;		   /* of a run that may have caused crashes */
	int64 suspect_until;
	pg_atomic_uint64 payload_bytes; /* in the fixed area */
	FatalRow fatal_rows[CW_FATAL_ROWS];

	dlist_head databases;
	dlist_head free_databases;
	dlist_head sql_pools; /* least recently served first */
	dlist_head http_pools;
	dlist_head free_pools;
	dlist_head free_claims;
	dlist_head express_claims; /* while reserved */
	Usage usage[2];			   /* by SQL, and by HTTP */

	Database database_array[CW_MAX_DATABASES];
	Pool pool_array[CW_MAX_POOLS];
	Claim claims[CW_MAX_CLAIMS];
	Slot slots[FLEXIBLE_ARRAY_MEMBER]; /* max_worker_processes of them */
} Shared;

extern Shared *cw_shared;

/* Room for ordinary payloads of all the claims there can be.  Pages that are never used cost
 * nothing. */
#define CW_PAYLOAD_SPACE ((size_t) 16 * 1024 * 1024)

extern void cw_payloads_start(bool initialize);

/* The caller of the rest holds the lock. */

/* pools.c.  The first finds or adds the pool, or gives NULL if it may have no more claims. */
extern Pool *cw_pool_with_room(PoolKey key, bool only_first);
extern void cw_pool_add_ready(Pool *pool, Claim *claim, bool next);
extern void cw_pool_served(Pool *pool);
extern void cw_pool_leave(Claim *claim);

/* claims.c */
extern Claim *cw_claim_new(Database *database, Pool *pool, bool express);
extern void cw_claim_publish(Claim *claim);
extern bool cw_claim_withdraw_locked(Claim *claim);

/* recall.c.  A set of owners is a bit mask, and those that share a bit are recalled together. */
#define OWNER_BIT(owner) (UINT64CONST(1) << ((owner) % 64))

extern void cw_recall(uint64 owners);
extern void cw_recall_among(dlist_head *claims, uint64 owners);

#endif /* CW_PRIVATE_H */
