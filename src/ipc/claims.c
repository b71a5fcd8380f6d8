/*
 * claims.c
 *		Hands claimed entries from schedulers to workers, and back.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/resowner.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "ipc/private.h"
#include "ipc/processors.h"
#include "util/clock.h"

/* A token is the epoch, how often its place in the array has been used, and that place. */
#define EPOCH_SHIFT 40
#define SERIAL_MASK ((INT64CONST(1) << EPOCH_SHIFT) - 1)

/* SQL and HTTP have half each, so that a backlog of one cannot stop the other. */
#define POOL_SHARE (CW_MAX_POOLS / 2)
#define CLAIM_SHARE (CW_MAX_CLAIMS / 2)

/* Past this, only an empty pool gets a claim, so that a backlog cannot keep others out. */
#define CLAIM_BUDGET (CLAIM_SHARE - POOL_SHARE)

/* A pool's payloads may come to this much and one more: a full window of ordinary runs. */
#define POOL_BYTES ((uint64) 2 * 1024 * 1024)

/* A set of owners is a bit mask.  Owners that share a bit are recalled together. */
#define OWNER_BIT(owner) (UINT64CONST(1) << ((owner) % 64))

static uint64 owners_to_recall;

static bool withdraw(Claim *claim);

static dlist_head *
pool_list(PoolKey key)
{
	return key.http ? &cw_shared->http_pools : &cw_shared->sql_pools;
}

Pool *
cw_pool_after(Pool *pool, bool http)
{
	dlist_node *head = &pool_list((PoolKey){.http = http})->head;
	dlist_node *next = pool != NULL ? pool->node.next : head->next;

	Assert(cw_lock_is_held());
	return next != head ? dlist_container(Pool, node, next) : NULL;
}

Pool *
cw_pool_find(PoolKey key)
{
	dlist_iter iter;

	Assert(cw_lock_is_held());
	dlist_reverse_foreach(iter, pool_list(key))
	{
		Pool *pool = dlist_container(Pool, node, iter.cur);

		if (pool->key.database == key.database && pool->key.role == key.role &&
			pool->key.host == key.host)
			return pool;
	}
	return NULL;
}

static Pool *
pool_with_room(PoolKey key, bool only_first)
{
	Usage *usage = &cw_shared->usage[key.http];
	Pool *pool = cw_pool_find(key);

	if (pool != NULL)
		return !only_first && usage->claims < CLAIM_BUDGET && pool->bytes < POOL_BYTES ? pool
																					   : NULL;
	if (usage->pools == POOL_SHARE || usage->claims == CLAIM_SHARE)
		return NULL;

	usage->pools++;
	pool = dlist_container(Pool, node, dlist_pop_head_node(&cw_shared->free_pools));
	*pool = (Pool){.key = key, .served_at = cw_monotonic_now()};
	dlist_init(&pool->ready);
	dlist_push_tail(pool_list(key), &pool->node);
	return pool;
}

static void
leave_pool(Claim *claim)
{
	Pool *pool = claim->pool;

	Assert(claim->state == CLAIM_RESERVED || claim->state == CLAIM_READY);
	dlist_delete(&claim->node);
	claim->pool = NULL;
	pool->bytes -= claim->bytes;
	claim->bytes = 0;
	if (claim->state == CLAIM_RESERVED)
		pool->nreserved--;
	else
		pool->nready--;
	if (pool->nreserved == 0 && pool->nready == 0)
	{
		cw_shared->usage[pool->key.http].pools--;
		dlist_delete(&pool->node);
		dlist_push_head(&cw_shared->free_pools, &pool->node);
	}
}

static Claim *
new_claim(Database *database, Pool *pool, bool express)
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
	if ((pool = pool_with_room(key, only_first)) != NULL)
	{
		claim = new_claim(database, pool, false);
		claim->subtransaction = GetCurrentSubTransactionId();
		claim->bytes = VARSIZE(payload);
		pool->bytes += claim->bytes;
	}
	cw_unlock();

	if (claim != NULL)
		cw_claim_set_payload(claim, payload);
	return claim;
}

/* Behind the claims of its priority or a higher one, which is usually at the end. */
static void
add_ready(Pool *pool, Claim *claim)
{
	dlist_node *before = pool->ready.head.prev;

	while (before != &pool->ready.head &&
		   dlist_container(Claim, node, before)->lane.priority > claim->lane.priority)
		before = before->prev;
	dlist_insert_after(before, &claim->node);
}

static void
publish(Claim *claim)
{
	Pool *pool = claim->pool;

	Assert(claim->state == CLAIM_RESERVED);
	claim->state = CLAIM_READY;
	dlist_delete(&claim->node);
	add_ready(pool, claim);
	pool->nreserved--;
	if (pool->nready++ == 0)
		pool->served_at = cw_monotonic_now();
	pool->low_water = pool->nready / 2;
}

/* A worker in the run's own database checks the owner's rights for itself. */
static bool
is_recalled(const Claim *claim, uint64 owners)
{
	return (owners & OWNER_BIT(claim->pool->key.role)) != 0 &&
		   (claim->http || claim->queue_id != 0 || claim->database_id != claim->pool->key.database);
}

static void
recall(dlist_head *claims, uint64 owners)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, claims)
	{
		Claim *claim = dlist_container(Claim, node, iter.cur);

		if (is_recalled(claim, owners))
			(void) withdraw(claim);
	}
}

void
cw_claims_publish(Database *database)
{
	cw_lock();
	if (database->recalled != 0)
		recall(&database->reserved, database->recalled);
	while (!dlist_is_empty(&database->reserved))
	{
		Claim *claim = dlist_head_element(Claim, node, &database->reserved);
		Pool *pool = claim->pool;

		publish(claim);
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
			(void) withdraw(claim);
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

static bool
withdraw(Claim *claim)
{
	if (claim->pool != NULL)
	{
		leave_pool(claim);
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
	withdrawn = withdraw(claim);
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
			(void) withdraw(claim);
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

static void
recall_ready(dlist_head *pools, uint64 owners)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, pools)
		recall(&dlist_container(Pool, node, iter.cur)->ready, owners);
}

/*
 * By now other processes have been told of the change.  A pass that began
 * earlier may not have seen it, so its claims are recalled as it publishes them.
 */
static void
recall_at_end(ResourceReleasePhase phase, bool is_commit, bool is_top_level, void *argument)
{
	uint64 owners = owners_to_recall;

	if (owners == 0 || phase != RESOURCE_RELEASE_AFTER_LOCKS || !is_top_level)
		return;
	owners_to_recall = 0;
	if (!is_commit)
		return;
	cw_lock();
	recall_ready(&cw_shared->sql_pools, owners);
	recall_ready(&cw_shared->http_pools, owners);
	foreach_database(database)
		database->recalled |= owners;
	cw_unlock();
}

void
cw_claims_recall(Oid owner)
{
	static bool registered;

	if (!registered)
		RegisterResourceReleaseCallback(recall_at_end, NULL);
	registered = true;
	owners_to_recall |= OidIsValid(owner) ? OWNER_BIT(owner) : PG_UINT64_MAX;
}

/* The database, if a worker is free for the key and no other run could be due before a new one. */
static Database *
quiet_database(PoolKey key)
{
	Database *database = cw_database_find(MyDatabaseId);

	if (database == NULL || database->wake_at <= GetCurrentTimestamp() ||
		!dlist_is_empty(&database->ended) || cw_shared->sql_workers_full ||
		cw_slots_available(&(Pool){.key = key}) == 0)
		return NULL;
	return cw_pool_find(key) == NULL ? database : NULL;
}

bool
cw_express_is_open(PoolKey key)
{
	bool open;

	cw_lock_for_reading();
	open = quiet_database(key) != NULL;
	cw_unlock();
	return open;
}

Claim *
cw_express_reserve(PoolKey key)
{
	Claim *claim = NULL;
	Database *database;
	Pool *pool;

	cw_lock();
	if ((database = quiet_database(key)) != NULL && (pool = pool_with_room(key, true)) != NULL)
		claim = new_claim(database, pool, true);
	cw_unlock();
	return claim;
}

/*
 * The entry became visible at commit, so the scheduler may already have served
 * a cancel and withdrawn the claim.  Publishing it then would run a cancelled run.
 */
void
cw_express_finish(int64 token, bool committed)
{
	Claim *claim;

	cw_lock();
	claim = cw_claim_find(token);
	if (claim != NULL && claim->state == CLAIM_RESERVED)
	{
		if (committed)
		{
			publish(claim);
			cw_slots_wake_for(claim->pool, CW_ALL_WORKERS);
		}
		else
			(void) withdraw(claim);
	}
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

		if (stale && !withdraw(claim))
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
	pool->served_at = cw_monotonic_now();
	dlist_move_tail(pool_list(pool->key), &pool->node);
	leave_pool(claim);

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
	if (pool == NULL && (pool = pool_with_room(key, true)) == NULL)
		return false;
	claim->slot->claim = NULL;
	claim->slot = NULL;
	claim->state = CLAIM_READY;
	claim->started_at = CW_NO_TIME;
	claim->pool = pool;
	dlist_push_head(&pool->ready, &claim->node);
	pool->nready++;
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
