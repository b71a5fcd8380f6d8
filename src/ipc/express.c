/*
 * express.c
 *		Claims that a committing transaction makes for itself: see backend/express.c.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "ipc/private.h"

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
	if ((database = quiet_database(key)) != NULL && (pool = cw_pool_with_room(key, true)) != NULL)
		claim = cw_claim_new(database, pool, true);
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
			cw_claim_publish(claim);
			cw_slots_wake_for(claim->pool, CW_ALL_WORKERS);
		}
		else
			(void) cw_claim_withdraw_locked(claim);
	}
	cw_unlock();
}
