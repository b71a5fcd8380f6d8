/*
 * processes.c
 *		Decides which processes run.
 *
 * There may be far more databases and roles with work than process slots, so
 * processes take turns.  Nothing can deadlock, since no process of ours waits
 * for another: a scheduler leaves its claims in shared memory and goes.  A
 * worker is started only while a scheduler holds a slot, so that long runs can
 * never take the last one.
 */
#include "postgres.h"

#include "catalog/pg_database.h"
#include "storage/lock.h"
#include "utils/memutils.h"

#include "ipc/claims.h"
#include "ipc/databases.h"
#include "ipc/launcher.h"
#include "ipc/process.h"
#include "ipc/processors.h"
#include "ipc/settings.h"
#include "ipc/slots.h"
#include "launcher/processes.h"
#include "util/clock.h"
#include "worker/payload.h"

/* How soon to try again when nothing will wake us: unnoticed by users, and cheap for the server. */
#define RETRY_TIME (100 * CW_MSEC)

/* Other extensions and parallel queries free their slots unannounced, and often soon. */
#define SLOT_RETRY_TIME (10 * CW_MSEC)

/* About as long as a worker takes to start, so that each is at work before the next is considered.
 */
#define GROWTH_TIME (5 * CW_MSEC)

/* A scheduler that keeps failing is started less and less often, to spare the log. */
#define LONGEST_BACKOFF (10 * USECS_PER_SEC)

/* A process that there is work for. */
typedef struct Need
{
	bool wanted;
	SlotKind kind;
	Oid database;
	Oid role;
} Need;

/* What could not be had. */
typedef struct Shortage
{
	bool sql_worker;
	bool any_slot; /* for a kind of process of which none is running */
} Shortage;

/* By slot.  NULL for a process that an earlier launcher started. */
static BackgroundWorkerHandle **handles;

/* OIDs of those that allow no connections. */
static List *closed_databases;

static int64 now;
static int64 look_at;
static int64 sql_retry_at;

/* A scheduler could not connect, so its database may have been dropped or closed. */
static bool database_refused;

void
cw_processes_init(void)
{
	handles = MemoryContextAllocZero(TopMemoryContext, max_worker_processes * sizeof(*handles));

	/*
	 * An earlier launcher asked for these processes, and its handles are gone, so
	 * we could not tell if they fail to start.  Free their slots.  One that does
	 * start will find that the slot is no longer its own, and exit.
	 */
	cw_lock();
	foreach_slot(slot)
	{
		if (slot->state == SLOT_STARTING)
			slot->state = SLOT_EXITED;
	}
	cw_unlock();
}

static void
ask_to_leave(Slot *slot)
{
	slot->leave_at = now;
	cw_slot_wake(slot);
}

void
cw_processes_keep_out_of(List *databases)
{
	list_free(closed_databases);
	closed_databases = databases;

	cw_lock();
	foreach_slot(slot)
	{
		if (slot->state != SLOT_FREE && slot->kind == SLOT_SCHEDULER &&
			list_member_oid(closed_databases, slot->database))
			ask_to_leave(slot);
	}
	cw_unlock();
}

static void
look_again_at(int64 instant)
{
	look_at = Min(look_at, instant);
}

/*
 * No process could log in for this pool, so its claims fail.  If the database
 * allows no connections, its own runs are put back to wait until it does.
 */
static void
refuse_pool(const Slot *slot)
{
	PoolKey key = {.database = slot->database, .role = slot->role};
	ErrorData error = {.sqlerrcode = slot->sqlerrcode, .message = pstrdup(slot->error)};
	Outcome outcome = cw_outcome_from_error(&error);
	bytea *packed = cw_outcome_pack(&outcome);
	bool closed = slot->sqlerrcode == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
	Pool *pool;

	while ((pool = cw_pool_find(key)) != NULL && pool->nready > 0)
	{
		Claim *claim = cw_claim_take(pool, unconstify(Slot *, slot));

		if (claim != NULL && closed && claim->database_id == slot->database)
			cw_claim_end(claim, END_UNSTARTED);
		else if (claim != NULL)
		{
			cw_claim_set_payload(claim, packed);
			cw_claim_end(claim, END_OUTCOME);
		}
	}
}

static bool
is_refusal(int sqlerrcode)
{
	int category = ERRCODE_TO_CATEGORY(sqlerrcode);

	return category != ERRCODE_OPERATOR_INTERVENTION && category != ERRCODE_INSUFFICIENT_RESOURCES;
}

static void
scheduler_gone(const Slot *slot)
{
	Database *database = cw_database_find(slot->database);

	if (database == NULL || database->scheduler != slot)
		return;
	database->scheduler = NULL;
	if (database->current_row.kind != ROW_NONE)
		cw_row_count_crash(database->id, database->current_row);
	database->current_row.kind = ROW_NONE;
	if (slot->sqlerrcode == 0 && slot->connected)
		return;

	/* What it knew of the next due time has gone with it. */
	database->wake_at = DT_NOBEGIN;
	if (database->row_failed)
		return;
	database->retry_at = now + Min(RETRY_TIME << Min(database->failures, 8), LONGEST_BACKOFF);
	if (slot->sqlerrcode != 0 && slot->sqlerrcode != ERRCODE_ADMIN_SHUTDOWN)
	{
		database->failures++;
		strlcpy(database->error, slot->error, sizeof(database->error));
		database_refused |= !slot->connected;
	}
}

static void
free_slot(Slot *slot)
{
	if (slot->kind == SLOT_SCHEDULER)
		scheduler_gone(slot);
	else if (!slot->connected && slot->leave_at == 0)
	{
		if (slot->kind == SLOT_SQL && slot->sqlerrcode != 0 && is_refusal(slot->sqlerrcode))
			refuse_pool(slot);
		else
			sql_retry_at = now + RETRY_TIME;
	}
	slot->state = SLOT_FREE;
}

void
cw_processes_reap(void)
{
	now = cw_monotonic_now();
	for (int i = 0; i < max_worker_processes; i++)
	{
		Slot *slot = cw_slot(i);
		pid_t pid;

		/* The server frees its own slot a moment after the process has left ours. */
		if (handles[i] != NULL ? GetBackgroundWorkerPid(handles[i], &pid) != BGWH_STOPPED
							   : slot->state != SLOT_EXITED)
			continue;
		if (handles[i] != NULL)
			pfree(handles[i]);
		handles[i] = NULL;

		cw_lock();
		free_slot(slot);
		cw_unlock();
	}
	if (database_refused)
		cw_databases_changed();
	database_refused = false;
}

/* False while DROP DATABASE or the like has it locked: a new process would only wait. */
static bool
can_connect(Oid database)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, 0);
	if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
	{
		look_again_at(now + RETRY_TIME);
		return false;
	}
	LockRelease(&tag, RowExclusiveLock, true);
	return true;
}

static int64
wants_scheduler_at(const Database *database)
{
	int64 due = dlist_is_empty(unconstify(dlist_head *, &database->ended))
					? Min(cw_monotonic_at(database->wake_at), database->poll_at)
					: 0;

	return Max(due, database->retry_at);
}

/* A scheduler is needed first by the database that has gone longest without one. */
static Need
scheduler_need(bool workers_wanted)
{
	bool any_will_do = workers_wanted && cw_slots_count(SLOT_SCHEDULER) == 0;
	Database *best = NULL;

	foreach_database(database)
	{
		int64 due;

		if (database->scheduler != NULL || database->gone)
			continue;
		due = any_will_do && !dlist_is_empty(&database->claims) ? database->retry_at
																: wants_scheduler_at(database);
		if (due > now)
			look_again_at(due);
		else if ((best == NULL || database->served_at < best->served_at) &&
				 !list_member_oid(closed_databases, database->id) && can_connect(database->id))
			best = database;
	}
	return (Need){best != NULL, SLOT_SCHEDULER, best != NULL ? best->id : InvalidOid};
}

/*
 * Has the pool's owner all the workers that one owner may have?  If none of them is
 * in the pool's database, one that has had its turn is asked to give way.
 */
static bool
owner_is_at_limit(const Pool *pool)
{
	Slot *oldest = NULL;
	bool provided = false;
	int count = 0;

	if (cw_max_sql_workers_per_owner == 0)
		return false;
	foreach_slot(slot)
	{
		if (slot->state == SLOT_FREE || slot->kind != SLOT_SQL || slot->role != pool->key.role)
			continue;
		count++;
		provided |= slot->database == pool->key.database || slot->leave_at != 0;
		if (oldest == NULL || slot->started_at < oldest->started_at)
			oldest = slot;
	}
	if (oldest == NULL || count < cw_max_sql_workers_per_owner)
		return false;
	if (!provided && oldest->state == SLOT_RUNNING && now >= oldest->started_at + CW_TURN_TIME)
		ask_to_leave(oldest);
	else if (!provided)
		look_again_at(now + CW_TURN_TIME);
	return true;
}

/*
 * Would the pool's claims start sooner with one more worker?  They would if all of its
 * workers are in long runs, or if so many are waiting, as for a flush, that a processor
 * is free.  Otherwise it would only take time from the scheduler and from users.
 */
static bool
another_would_help(const Pool *pool)
{
	int64 last_start = 0;
	int workers = 0;
	int computing = 0;

	foreach_slot(slot)
	{
		if (!cw_slot_serves(slot, pool))
			continue;
		workers++;
		computing += slot->claim == NULL || cw_slot_wait_event(slot) == 0;
		last_start = Max(last_start, slot->started_at);
	}

	/* At the limit nothing is started anyway, and the caller reports the shortage. */
	if (workers < CW_BASE_SQL_WORKERS || workers >= cw_sql_worker_limit())
		return true;
	look_again_at(now + GROWTH_TIME);
	return cw_slots_available(pool) == 0 &&
		   (now >= pool->served_at + GROWTH_TIME ||
			(now >= last_start + GROWTH_TIME && computing < cw_processors()));
}

/* A pass leaves some idle workers asleep, but claims must not wait for them behind long runs. */
static void
wake_idle_workers(void)
{
	foreach_pool(pool, false)
	{
		if (pool->nready == 0 || cw_slots_available(pool) == 0)
			continue;
		look_again_at(now + GROWTH_TIME);
		if (now >= pool->served_at + GROWTH_TIME)
			(void) cw_slots_wake_some(pool, CW_ALL_WORKERS);
	}
}

/* A pool with no worker on its way goes before one that could use another. */
static Need
sql_need(void)
{
	Need need = {.kind = SLOT_SQL};

	foreach_pool(pool, false)
	{
		int available = cw_slots_available(pool);

		if (pool->nready > available && (available == 0 || !need.wanted) &&
			!owner_is_at_limit(pool) && another_would_help(pool) && can_connect(pool->key.database))
		{
			need = (Need){true, SLOT_SQL, pool->key.database, pool->key.role};
			if (available == 0)
				break;
		}
	}
	return need;
}

static Need
http_need(void)
{
	foreach_pool(pool, true)
	{
		if (pool->nready > 0)
			return (Need){cw_slots_count(SLOT_HTTP) == 0, SLOT_HTTP};
	}
	return (Need){false};
}

static bool
register_process(Slot *slot)
{
	static const char *const types[] = {"scheduler", "SQL worker", "HTTP worker"};
	static const char *const functions[] = {"cw_scheduler_main", "cw_sql_worker_main",
											"cw_http_worker_main"};
	int index = (int) (slot - cw_slot(0));
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	BackgroundWorker worker;
	bool registered;

	cw_process_describe(&worker, types[slot->kind], functions[slot->kind]);
	worker.bgw_main_arg = Int32GetDatum(index);
	worker.bgw_notify_pid = MyProcPid;
	memcpy(worker.bgw_extra, &slot->generation, sizeof(slot->generation));
	registered = RegisterDynamicBackgroundWorker(&worker, &handles[index]);
	MemoryContextSwitchTo(caller);
	return registered;
}

static bool
start_process(Need need)
{
	foreach_slot(slot)
	{
		if (slot->state != SLOT_FREE)
			continue;
		*slot = (Slot){.kind = need.kind,
					   .generation = slot->generation + 1,
					   .database = need.database,
					   .role = need.role,
					   .started_at = now,
					   .stop_at = CW_NEVER};
		if (!register_process(slot))
			return false;

		slot->state = SLOT_STARTING;
		if (need.kind == SLOT_SCHEDULER)
		{
			Database *database = cw_database_find(need.database);

			database->scheduler = slot;
			database->served_at = now;
		}
		return true;
	}
	return false;
}

/* Idle before busy, and then whichever has been so for longer. */
static bool
should_go_before(const Slot *slot, const Slot *other)
{
	if (other == NULL || (slot->idle_since != 0) != (other->idle_since != 0))
		return other == NULL || slot->idle_since != 0;
	return slot->idle_since != 0 ? slot->idle_since < other->idle_since
								 : slot->started_at < other->started_at;
}

/* An idle SQL worker with claims waiting for it is soon woken, unless others take them. */
static bool
is_about_to_work(const Slot *slot)
{
	Pool *pool = cw_pool_find((PoolKey){.database = slot->database, .role = slot->role});

	return slot->kind == SLOT_SQL && pool != NULL && pool->nready > 0;
}

/* Asks a process to give way, unless one is about to.  Of SQL workers only, if so told. */
static void
make_room(SlotKind for_kind, bool among_sql)
{
	bool spare_scheduler = for_kind == SLOT_SCHEDULER || cw_slots_count(SLOT_SCHEDULER) > 1;
	Slot *victim = NULL;

	foreach_slot(slot)
	{
		if (slot->state == SLOT_FREE || (among_sql && slot->kind != SLOT_SQL))
			continue;
		if (slot->state == SLOT_EXITED ||
			(slot->leave_at != 0 && now < slot->leave_at + RETRY_TIME))
		{
			look_again_at(now + RETRY_TIME);
			return;
		}
		if (slot->state == SLOT_RUNNING && slot->leave_at == 0 &&
			(slot->kind == SLOT_SCHEDULER ? spare_scheduler : slot->idle_since != 0) &&
			!(for_kind == SLOT_SQL && is_about_to_work(slot)) && should_go_before(slot, victim))
			victim = slot;
	}
	if (victim != NULL)
		ask_to_leave(victim);
}

/* True if it started the process. */
static bool
meet(Need need, Shortage *shortage)
{
	bool at_limit = need.kind == SLOT_SQL && cw_slots_count(SLOT_SQL) >= cw_sql_worker_limit();

	if (!need.wanted)
		return false;
	if (!at_limit && start_process(need))
		return true;

	make_room(need.kind, at_limit);
	shortage->sql_worker |= need.kind == SLOT_SQL;
	if (!at_limit)
	{
		shortage->any_slot |= cw_slots_count(need.kind) == 0;
		look_again_at(now + SLOT_RETRY_TIME);
	}
	return false;
}

int64
cw_processes_adjust(bool *again)
{
	Need sql = {false};
	Need http = {false};
	Shortage shortage = {false};

	now = cw_monotonic_now();
	look_at = CW_NEVER;

	cw_lock();
	if (cw_enabled)
		wake_idle_workers();
	if (now < sql_retry_at)
		look_again_at(sql_retry_at);
	else if (cw_enabled)
	{
		sql = sql_need();
		http = http_need();
	}

	/* Workers go first, or schedulers would take every slot that is given up. */
	*again =
		(cw_slots_count(SLOT_SCHEDULER) > 0 && (meet(http, &shortage) || meet(sql, &shortage))) ||
		meet(scheduler_need(sql.wanted || http.wanted), &shortage);

	cw_launcher_report_shortage(shortage.sql_worker, shortage.any_slot);
	cw_unlock();
	return look_at;
}
