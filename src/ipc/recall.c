/*
 * recall.c
 *		Takes back an owner's unstarted claims when what they were made from has changed.
 */
#include "postgres.h"

#include "utils/resowner.h"

#include "ipc/private.h"

static uint64 owners_to_recall;

/* A worker in the run's own database checks the owner's rights for itself. */
static bool
is_recalled(const Claim *claim, uint64 owners)
{
	return (owners & OWNER_BIT(claim->pool->key.role)) != 0 &&
		   (claim->http || claim->queue_id != 0 || claim->database_id != claim->pool->key.database);
}

void
cw_recall_among(dlist_head *claims, uint64 owners)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, claims)
	{
		Claim *claim = dlist_container(Claim, node, iter.cur);

		if (is_recalled(claim, owners))
			(void) cw_claim_withdraw_locked(claim);
	}
}

static void
recall_ready(dlist_head *pools, uint64 owners)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, pools)
		cw_recall_among(&dlist_container(Pool, node, iter.cur)->ready, owners);
}

/* A pass under way may not have seen the change, so its claims are recalled as it publishes. */
void
cw_recall(uint64 owners)
{
	recall_ready(&cw_shared->sql_pools, owners);
	recall_ready(&cw_shared->http_pools, owners);
	foreach_database(database)
		database->recalled |= owners;
}

/* By now other processes have been sent the invalidations that tell of changed rights. */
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
	cw_recall(owners);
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
