/*
 * pools.c
 *		The pools in which claims wait for a worker, and how many claims each may have.
 */
#include "postgres.h"

#include "ipc/private.h"
#include "util/clock.h"

/* SQL and HTTP have half each, so that a backlog of one cannot stop the other. */
#define POOL_SHARE (CW_MAX_POOLS / 2)
#define CLAIM_SHARE (CW_MAX_CLAIMS / 2)

/* Past this, only an empty pool gets a claim, so that a backlog cannot keep others out. */
#define CLAIM_BUDGET (CLAIM_SHARE - POOL_SHARE)

/* A pool's payloads may come to this much and one more: a full window of ordinary runs. */
#define POOL_BYTES ((uint64) 2 * 1024 * 1024)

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

Pool *
cw_pool_with_room(PoolKey key, bool only_first)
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
	*pool = (Pool){.key = key};
	dlist_init(&pool->ready);
	dlist_push_tail(pool_list(key), &pool->node);
	return pool;
}

void
cw_pool_leave(Claim *claim)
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

/* Unless it is to be next, it goes behind those of its priority or a higher one. */
void
cw_pool_add_ready(Pool *pool, Claim *claim, bool next)
{
	dlist_node *before = next ? &pool->ready.head : pool->ready.head.prev;

	while (before != &pool->ready.head &&
		   dlist_container(Claim, node, before)->lane.priority > claim->lane.priority)
		before = before->prev;
	dlist_insert_after(before, &claim->node);
	claim->state = CLAIM_READY;
	claim->pool = pool;
	if (pool->nready++ == 0)
		cw_pool_served(pool);
}

void
cw_pool_served(Pool *pool)
{
	pool->served_at = cw_monotonic_now();
	dlist_move_tail(pool_list(pool->key), &pool->node);
}
