/*
 * wakeup.c
 *		Tells a database's scheduler what a transaction has left for it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "ipc/private.h"
#include "ipc/settings.h"
#include "util/clock.h"

/* A subtransaction that aborts leaves its part here, which costs a needless look. */
static Wakeup pending;
static bool have_pending;
static uint64 entries_saved;

void
cw_wakeup_clear(Wakeup *wakeup)
{
	wakeup->sweep = SWEEP_NONE;
	wakeup->recalled = 0;
	wakeup->request_id = CW_NO_REQUEST;
	wakeup->tick = CW_POSITION_NONE;
	wakeup->expiry = CW_POSITION_NONE;
	wakeup->alert = CW_POSITION_NONE;
	for (Pruned kind = 0; kind < CW_PRUNED_KINDS; kind++)
		wakeup->pruning[kind] = DT_NOEND;
	wakeup->other_lanes = CW_POSITION_NONE;
	wakeup->nlanes = 0;
	wakeup->other_queues = CW_POSITION_NONE;
	wakeup->nqueues = 0;
}

bool
cw_position_is_before(Position a, Position b)
{
	if (a.time != b.time)
		return a.time < b.time;
	return a.id != b.id ? a.id < b.id : a.step_id < b.step_id;
}

void
cw_position_lower(Position *position, Position other)
{
	if (cw_position_is_before(other, *position))
		*position = other;
}

static void
add_lane(Wakeup *wakeup, LaneId lane, Position from)
{
	for (int i = 0; i < wakeup->nlanes; i++)
	{
		if (memcmp(&wakeup->lanes[i].id, &lane, sizeof(LaneId)) == 0)
		{
			cw_position_lower(&wakeup->lanes[i].from, from);
			return;
		}
	}
	if (wakeup->nlanes == CW_WAKEUP_LANES)
		cw_position_lower(&wakeup->other_lanes, from);
	else
	{
		wakeup->lanes[wakeup->nlanes].id = lane;
		wakeup->lanes[wakeup->nlanes++].from = from;
	}
}

static void
add_queue(Wakeup *wakeup, int64 queue_id, Position from)
{
	int i = 0;

	while (i < wakeup->nqueues && wakeup->queues[i].id != queue_id)
		i++;
	if (i < wakeup->nqueues)
		cw_position_lower(&wakeup->queues[i].from, from);
	else if (i == CW_WAKEUP_QUEUES)
		cw_position_lower(&wakeup->other_queues, from);
	else
	{
		wakeup->queues[i].id = queue_id;
		wakeup->queues[wakeup->nqueues++].from = from;
	}
}

static void
merge(Wakeup *into, const Wakeup *from)
{
	into->sweep = Max(into->sweep, from->sweep);
	into->request_id = Min(into->request_id, from->request_id);
	cw_position_lower(&into->tick, from->tick);
	cw_position_lower(&into->expiry, from->expiry);
	cw_position_lower(&into->alert, from->alert);
	for (Pruned kind = 0; kind < CW_PRUNED_KINDS; kind++)
		into->pruning[kind] = Min(into->pruning[kind], from->pruning[kind]);
	cw_position_lower(&into->other_lanes, from->other_lanes);
	for (int i = 0; i < from->nlanes; i++)
		add_lane(into, from->lanes[i].id, from->lanes[i].from);
	cw_position_lower(&into->other_queues, from->other_queues);
	for (int i = 0; i < from->nqueues; i++)
		add_queue(into, from->queues[i].id, from->queues[i].from);
}

TimestampTz
cw_wakeup_time(const Wakeup *wakeup)
{
	TimestampTz time = wakeup->alert.time;

	if (wakeup->sweep != SWEEP_NONE || wakeup->request_id != CW_NO_REQUEST)
		return DT_NOBEGIN;
	for (Pruned kind = 0; kind < CW_PRUNED_KINDS; kind++)
		time = Min(time, cw_time_plus(wakeup->pruning[kind], cw_history_ttl * USECS_PER_SEC));
	time = Min(time, Min(wakeup->tick.time, Min(wakeup->expiry.time, wakeup->other_lanes.time)));
	for (int i = 0; i < wakeup->nlanes; i++)
		time = Min(time, wakeup->lanes[i].from.time);
	for (int i = 0; i < wakeup->nqueues; i++)
		time = Min(time, wakeup->queues[i].from.time);
	return Min(time, wakeup->other_queues.time);
}

static void
deliver(const Wakeup *wakeup, bool add_database)
{
	TimestampTz time = cw_wakeup_time(wakeup);
	Database *database;

	cw_lock();
	if (wakeup->recalled != 0)
		cw_recall(wakeup->recalled);
	database = add_database ? cw_database_add(MyDatabaseId) : cw_database_find(MyDatabaseId);
	if (database != NULL)
	{
		database->gone = false;
		merge(&database->wakeup, wakeup);
		if (time < database->wake_at)
		{
			database->wake_at = time;
			cw_database_wake(database);
		}
	}
	cw_unlock();

	if (database == NULL && add_database)
		ereport(WARNING, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cron_workflow cannot serve more than %d databases", CW_MAX_DATABASES));
}

/* By XACT_EVENT_COMMIT the transaction is visible, so whoever we wake will see its rows. */
static void
at_transaction_end(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_COMMIT && have_pending)
		deliver(&pending, true);
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		have_pending = false;
}

static Wakeup *
at_commit(void)
{
	static bool registered;

	if (!registered)
		RegisterXactCallback(at_transaction_end, NULL);
	registered = true;
	if (!have_pending)
	{
		cw_wakeup_clear(&pending);
		entries_saved = 0;
	}
	have_pending = true;
	return &pending;
}

void
cw_wake_for_lane(LaneId lane, Position from)
{
	add_lane(at_commit(), lane, from);
	entries_saved++;
}

void
cw_wake_for_queue(int64 queue_id, Position from)
{
	add_queue(at_commit(), queue_id, from);
}

void
cw_wake_for_tick(TimestampTz tick, int64 job_id)
{
	cw_position_lower(&at_commit()->tick, (Position){tick, job_id});
}

void
cw_wake_for_expiry(TimestampTz expiry, int64 run_id)
{
	cw_position_lower(&at_commit()->expiry, (Position){expiry, run_id});
}

void
cw_wake_for_alert(TimestampTz alert_at, int64 job_id)
{
	cw_position_lower(&at_commit()->alert, (Position){alert_at, job_id});
}

void
cw_wake_for_request(int64 request_id)
{
	Wakeup *wakeup = at_commit();

	wakeup->request_id = Min(wakeup->request_id, request_id);
}

void
cw_wake_for_pruning(Pruned kind, TimestampTz finished_at)
{
	Wakeup *wakeup = at_commit();

	wakeup->pruning[kind] = Min(wakeup->pruning[kind], finished_at);
}

void
cw_wake_for_everything(void)
{
	at_commit()->sweep = SWEEP_AT_ONCE;
}

void
cw_wake_for_new_limits(Oid owner)
{
	at_commit()->recalled |= OWNER_BIT(owner);
}

void
cw_wake_now(void)
{
	Wakeup wakeup;

	cw_wakeup_clear(&wakeup);
	wakeup.sweep = SWEEP_AT_ONCE;
	deliver(&wakeup, false);
}

bool
cw_wakeup_sole_entry(LaneId *lane, Position *position)
{
	if (!have_pending || entries_saved != 1 || pending.nqueues > 0 || pending.sweep != SWEEP_NONE ||
		pending.request_id != CW_NO_REQUEST)
		return false;
	*lane = pending.lanes[0].id;
	*position = pending.lanes[0].from;
	return true;
}

void
cw_wakeup_forget_entries(void)
{
	pending.nlanes = 0;
}

bool
cw_wakeup_take_own(Wakeup *wakeup)
{
	if (!have_pending)
		return false;
	*wakeup = pending;
	have_pending = false;
	return true;
}
