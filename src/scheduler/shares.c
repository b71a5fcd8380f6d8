/*
 * shares.c
 *		Divides the time of a pass among its duties, and a duty's among owners.
 *
 * No row is interrupted, so one may take longer than its owner's share.  The
 * owner then pays that back by sitting out the duty in the next passes.  If
 * nobody else has work those passes are empty, and it loses almost nothing.
 */
#include "postgres.h"

#include "utils/hsearch.h"

#include "scheduler/shares.h"
#include "util/clock.h"

/* Enough for about a thousand ordinary rows, beside which the pass's flush costs little. */
#define OWNER_TIME (20 * CW_MSEC)

/* With every duty busy, a pass still takes less than half the shortest period of a job. */
#define DUTY_TIME (50 * CW_MSEC)

/* A row that took longer than this was probably waiting for a lock, which is not its doing. */
#define MOST_OWED (10 * OWNER_TIME)

/*
 * Firing a job counts as at least this long, since its entry is written later in the
 * pass.  So an owner fires at most a thousand, which the same pass can claim.
 */
#define LEAST_TICK_TIME (OWNER_TIME / 1000)

typedef struct Share
{
	Oid owner;
	int64 used;
} Share;

static HTAB *shares_by_duty[CW_DUTIES];
static HTAB *shares;
static Share *last_share; /* rows of one owner tend to come together */
static int64 duty_ends_at;
static int64 least_row_time;
static int64 row_began_at;

void
cw_duty_begin(Duty duty)
{
	HASH_SEQ_STATUS scan;
	Share *share;

	if (shares_by_duty[duty] == NULL)
		shares_by_duty[duty] = hash_create(
			"cron_workflow shares", 4,
			&(HASHCTL){.keysize = sizeof(Oid), .entrysize = sizeof(Share)}, HASH_ELEM | HASH_BLOBS);
	shares = shares_by_duty[duty];
	last_share = NULL;
	least_row_time = duty == DUTY_TICKS ? LEAST_TICK_TIME : 0;

	hash_seq_init(&scan, shares);
	while ((share = hash_seq_search(&scan)) != NULL)
	{
		if ((share->used -= OWNER_TIME) <= 0)
			hash_search(shares, &share->owner, HASH_REMOVE, NULL);
	}
	cw_duty_renew();
}

void
cw_duty_renew(void)
{
	duty_ends_at = cw_monotonic_now() + DUTY_TIME;
}

bool
cw_duty_has_time(void)
{
	return cw_monotonic_now() < duty_ends_at;
}

static Share *
share_of(Oid owner)
{
	bool found;

	if (last_share == NULL || last_share->owner != owner)
	{
		last_share = hash_search(shares, &owner, HASH_ENTER, &found);
		if (!found)
			last_share->used = 0;
	}
	return last_share;
}

bool
cw_owner_has_time(Oid owner)
{
	return share_of(owner)->used < OWNER_TIME && cw_duty_has_time();
}

void
cw_share_begin(void)
{
	row_began_at = cw_monotonic_now();
}

void
cw_share_end(Oid owner)
{
	Share *share = share_of(owner);
	int64 time = Max(cw_monotonic_now() - row_began_at, least_row_time);

	share->used = Min(share->used + time, MOST_OWED);
}

void
cw_share_leave_out(int64 since)
{
	row_began_at += cw_monotonic_now() - since;
}

bool
cw_row_has_time(void)
{
	return cw_monotonic_now() < row_began_at + OWNER_TIME;
}
