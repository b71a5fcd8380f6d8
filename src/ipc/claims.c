/*
 * claims.c
 *		Hands claimed entries from schedulers to workers, and back.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "ipc/private.h"
#include "ipc/processors.h"
#include "util/clock.h"

/* A token is the epoch, how often its place in the array has been used, and that place. */
#define EPOCH_SHIFT 40
#define SERIAL_MASK ((INT64CONST(1) << EPOCH_SHIFT) - 1)

Claim *
cw_claim_new(Database *database, Pool *pool, bool express)
{
	Claim *claim = dlist_container(Claim, node, dlist_pop_head_node(&cw_shared->free_claims));
	int64 serial = claim->token != 0 ? claim->token + CW_MAX_CLAIMS : claim - cw_shared->claims;

	Assert(claim->state == CLAIM_FREE);
	*claim = (Claim){.token = ((int64) cw_shared->epoch << EPOCH_SHIFT) | (serial & SERIAL_MASK),
					 .state = CLAIM_RESERVED,
					 .http = pool->key.http,
					 .express = express,
					 .database = database,
					 .database_id = database->id,
					 .pool = pool,
					 .host = pool->key.host,
					 .started_at = CW_NO_TIME};
	cw_shared->usage[claim->http].claims++;
	pool->nreserved++;
	dlist_push_tail(express ? &cw_shared->express_claims : &database->reserved, &claim->node);
	dlist_push_tail(&database->claims, &claim->database_node);
	return claim;
}

Claim *
cw_claim_reserve(Database *database, PoolKey key, const void *payload, bool only_first)
{
	Claim *claim = NULL;
	Pool *pool;

	cw_lock();
	if ((pool = cw_pool_with_room(key, only_first)) != NULL)
	{
		claim = cw_claim_new(database, pool, false);
		claim->subtransaction = GetCurrentSubTransactionId();
		claim->bytes = VARSIZE(payload);
		pool->bytes += claim->bytes;
	}
	cw_unlock();

	if (claim != NULL)
		cw_claim_set_payload(claim, payload);
	return claim;
}

void
cw_claim_publish(Claim *claim)
{
	Pool *pool = claim->pool;

	Assert(claim->state == CLAIM_RESERVED);
	dlist_delete(&claim->node);
	pool->nreserved--;
	cw_pool_add_ready(pool, claim, false);
	pool->low_water = pool->nready / 2;
}

void
cw_claims_publish(Database *database)
{
	cw_lock();
	if (database->recalled != 0)
		cw_recall_among(&database->reserved, database->recalled);
	while (!dlist_is_empty(&database->reserved))
	{
		Claim *claim = dlist_head_element(Claim, node, &database->reserved);
		Pool *pool = claim->pool;

		cw_claim_publish(claim);
		if (dlist_is_empty(&database->reserved) ||
			dlist_head_element(Claim, node, &database->reserved)->pool != pool)
			cw_slots_wake_for(pool, cw_workers_to_wake(pool));
	}
	cw_unlock();
}

/* The claims stay on the list until they are freed, so a pass that fails loses no outcome. */
int
cw_claims_ended(Database *database, Claim **claims, int max)
{
	dlist_iter iter;
	int count = 0;

	cw_lock();
	dlist_foreach(iter, &database->ended)
	{
		if (count == max)
			break;
		claims[count++] = dlist_container(Claim, node, iter.cur);
	}
	database->urgent = count == max;
	cw_unlock();
	return count;
}

List *
cw_claims_ended_so_far(Database *database)
{
	List *claims = NIL;
	dlist_iter iter;

	cw_lock_for_reading();
	dlist_foreach(iter, &database->ended)
		claims = lappend(claims, dlist_container(Claim, node, iter.cur));
	cw_unlock();
	return claims;
}

/* A freed claim is the last to be used again, so older snapshots go on seeing it as started. */
void
cw_claims_free(Claim **claims, int count)
{
	for (int i = 0; i < count; i++)
		cw_claim_set_payload(claims[i], NULL);

	cw_lock();
	for (int i = 0; i < count; i++)
	{
		Assert(claims[i]->state == CLAIM_ENDED);
		cw_shared->usage[claims[i]->http].claims--;
		claims[i]->state = CLAIM_FREE;
		dlist_delete(&claims[i]->node);
		dlist_delete(&claims[i]->database_node);
		dlist_push_tail(&cw_shared->free_claims, &claims[i]->node);
		if (cw_shared->suspect == claims[i])
			cw_shared->suspect = NULL;
	}
	cw_unlock();
}

Claim *
cw_claim_find(int64 token)
{
	Claim *claim = &cw_shared->claims[(uint64) token % CW_MAX_CLAIMS];

	Assert(cw_lock_is_held());
	return claim->token == token && claim->database_id == MyDatabaseId ? claim : NULL;
}

Claim *
cw_claim_of(int64 token)
{
	Claim *claim;

	cw_lock_for_reading();
	claim = cw_claim_find(token);
	if (claim != NULL && claim->state == CLAIM_FREE)
		claim = NULL;
	cw_unlock();
	return claim;
}

bool
cw_token_is_of_this_epoch(int64 token)
{
	return token >> EPOCH_SHIFT == cw_shared->epoch;
}

List *
cw_claims_of_passes(Database *database)
{
	List *claims = NIL;
	dlist_iter iter;

	cw_lock_for_reading();
	dlist_foreach(iter, &database->claims)
	{
		Claim *claim = dlist_container(Claim, database_node, iter.cur);

		if (!claim->express)
			claims = lappend(claims, claim);
	}
	cw_unlock();
	return claims;
}

static int
compare_starts(const ListCell *a, const ListCell *b)
{
	return timestamp_cmp_internal(((ClaimStart *) lfirst(a))->started_at,
								  ((ClaimStart *) lfirst(b))->started_at);
}

List *
cw_claims_of_queue(Database *database, int64 queue_id)
{
	List *starts = NIL;
	dlist_iter iter;

	cw_lock_for_reading();
	dlist_foreach(iter, &database->claims)
	{
		Claim *claim = dlist_container(Claim, database_node, iter.cur);
		ClaimStart start = {claim->started_at, claim->group_hash};

		if (claim->queue_id == queue_id && (claim->pool != NULL || start.started_at != CW_NO_TIME))
			starts = lappend(starts, memcpy(palloc(sizeof(start)), &start, sizeof(start)));
	}
	cw_unlock();
	list_sort(starts, compare_starts);
	return starts;
}

void
cw_claims_withdraw_below(Database *database, LaneId lane)
{
	dlist_iter iter;

	cw_lock();
	dlist_foreach(iter, &database->claims)
	{
		Claim *claim = dlist_container(Claim, database_node, iter.cur);

		if (claim->state == CLAIM_READY && claim->lane.owner == lane.owner &&
			claim->lane.number == lane.number && claim->lane.priority > lane.priority)
			(void) cw_claim_withdraw_locked(claim);
	}
	cw_unlock();
}

bool
cw_claims_leave_sql_worker_free(void)
{
	int busy = 0;

	cw_lock_for_reading();
	foreach_pool(pool, false)
		busy += pool->nready + pool->nreserved;
	foreach_slot(slot)
		busy += slot->claim != NULL;
	cw_unlock();
	return busy < cw_sql_worker_limit();
}

void
cw_suspect_set(int64 token, int64 until)
{
	cw_lock();
	cw_shared->suspect = cw_claim_find(token);
	cw_shared->suspect_until = until;
	cw_unlock();
}

bool
cw_suspect_is_running(void)
{
	bool running;

	cw_lock_for_reading();
	running = cw_shared->suspect != NULL && cw_monotonic_now() < cw_shared->suspect_until;
	cw_unlock();
	return running;
}

bool
cw_claim_withdraw_locked(Claim *claim)
{
	if (claim->pool != NULL)
	{
		cw_pool_leave(claim);
		cw_claim_end(claim, END_UNSTARTED);
	}
	return claim->state == CLAIM_ENDED && claim->end == END_UNSTARTED;
}

static void
cancel(Claim *claim)
{
	if (claim->state == CLAIM_EXECUTING && claim->stop == STOP_NONE)
	{
		claim->stop = STOP_CANCEL;
		cw_slot_stop_now(claim->slot);
	}
}

bool
cw_claim_withdraw(Claim *claim)
{
	bool withdrawn;

	cw_lock();
	withdrawn = cw_claim_withdraw_locked(claim);
	cw_unlock();
	return withdrawn;
}

void
cw_claims_unreserve(Database *database, SubTransactionId subtransaction)
{
	for (;;)
	{
		Claim *claim = NULL;

		cw_lock();
		if (!dlist_is_empty(&database->reserved) &&
			dlist_tail_element(Claim, node, &database->reserved)->subtransaction >= subtransaction)
		{
			claim = dlist_tail_element(Claim, node, &database->reserved);
			(void) cw_claim_withdraw_locked(claim);
		}
		cw_unlock();
		if (claim == NULL)
			return;
		cw_claims_free(&claim, 1);
	}
}

void
cw_claim_cancel(Claim *claim)
{
	cw_lock();
	cancel(claim);
	cw_unlock();
}

/*
 * Reserved claims are left by a scheduler that died before it could publish
 * them, except express ones, which their own transactions will see to.
 */
void
cw_claims_abandon(Database *database, Oid extension)
{
	dlist_iter iter;

	cw_lock();
	dlist_foreach(iter, &database->claims)
	{
		Claim *claim = dlist_container(Claim, database_node, iter.cur);
		bool stale =
			claim->state == CLAIM_RESERVED ? !claim->express : claim->extension != extension;

		if (stale && !cw_claim_withdraw_locked(claim))
			cancel(claim);
	}
	cw_unlock();
}

Claim *
cw_claim_take(Pool *pool, Slot *slot)
{
	Claim *claim = dlist_head_element(Claim, node, &pool->ready);
	TimestampTz now = GetCurrentTimestamp();

	claim->urgent = pool->nready - 1 <= pool->low_water;
	cw_pool_served(pool);
	cw_pool_leave(claim);

	if (claim->expires_at != CW_NO_TIME && now > claim->expires_at)
	{
		cw_claim_end(claim, END_UNSTARTED);
		return NULL;
	}
	claim->state = CLAIM_EXECUTING;
	claim->slot = slot;
	claim->started_at = now;
	claim->pid = slot->pid;
	return claim;
}

bool
cw_claim_put_back(Claim *claim, PoolKey key)
{
	Pool *pool = cw_pool_find(key);

	Assert(claim->state == CLAIM_EXECUTING && claim->stop == STOP_NONE);
	if (pool == NULL && (pool = cw_pool_with_room(key, true)) == NULL)
		return false;
	claim->slot->claim = NULL;
	claim->slot = NULL;
	claim->started_at = CW_NO_TIME;
	cw_pool_add_ready(pool, claim, true);
	cw_slots_wake_for(pool, CW_ALL_WORKERS);
	return true;
}

void
cw_claim_end(Claim *claim, ClaimEnd end)
{
	Database *database = claim->database;

	Assert(cw_lock_is_held());
	Assert(claim->pool == NULL && claim->state != CLAIM_ENDED && claim->state != CLAIM_FREE);
	if (dlist_is_empty(&database->ended) || (claim->urgent && !database->urgent))
		cw_database_wake(database);
	database->urgent |= claim->urgent;

	if (claim->slot != NULL)
		claim->slot->claim = NULL;
	if (end == END_UNSTARTED)
		claim->started_at = CW_NO_TIME;
	claim->slot = NULL;
	claim->state = CLAIM_ENDED;
	claim->end = end;
	if (end != END_RECORDED)
		claim->finished_at = GetCurrentTimestamp();
	dlist_push_tail(&database->ended, &claim->node);
}
