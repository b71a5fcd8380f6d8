/*
 * scheduler.c
 *		A database's scheduler: makes runs of ticks, claims them and settles them.
 *
 * It works in passes, each one transaction under one snapshot.  It runs no
 * user's code, and is the only process that updates or deletes the rows of
 * "queue" and "job_state", so it never waits for a user's transaction.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/dbcommands.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "catalog/extension_lock.h"
#include "catalog/home.h"
#include "catalog/ids.h"
#include "catalog/set_aside.h"
#include "catalog/unwritten.h"
#include "ipc/process.h"
#include "ipc/settings.h"
#include "scheduler/counts.h"
#include "scheduler/duties.h"
#include "scheduler/flow/flow.h"
#include "scheduler/fronts.h"
#include "scheduler/groups.h"
#include "scheduler/update.h"

/* How long ended claims may gather, so that one pass settles many. */
#define SETTLE_DELAY (25 * CW_MSEC)

/* A lock on the extension is held for a whole transaction, so it is not worth trying often. */
#define EXTENSION_RETRY_TIME (200 * CW_MSEC)

/* Long enough after a crash for each run that it interrupted to have been claimed again. */
#define FORCED_FLUSH_TIME USECS_PER_MINUTE

static Slot *me;

/* The other duties keep their own positions. */
static Position next_expiry = {DT_NOEND};
static Position next_alert = {DT_NOEND};
static bool sweep_wanted;

static TimestampTz live_since = CW_NO_TIME; /* CW_NO_TIME while disabled */
static bool dormant;						/* the last pass found the database held or unused */
static int64 not_before;
static int64 settle_at = CW_NEVER;

static void
apply_wakeup(const Wakeup *wakeup)
{
	if (wakeup->sweep != SWEEP_NONE)
	{
		sweep_wanted = true;
		dormant = false;
	}

	/* Requests cannot wait for the sweep to find them, since they hold back claims. */
	cw_pass.first_request =
		wakeup->sweep == SWEEP_AT_ONCE ? 0 : Min(cw_pass.first_request, wakeup->request_id);
	cw_sweep_apply_wakeup(wakeup);
	cw_ticks_apply_wakeup(wakeup);
	cw_position_lower(&next_expiry, wakeup->expiry);
	cw_position_lower(&next_alert, wakeup->alert);
	cw_lanes_apply_wakeup(wakeup);
	cw_fronts_apply_wakeup(wakeup);
	cw_prune_apply_wakeup(wakeup);
}

/* What one duty has written may be work for the next. */
static void
apply_own_wakeup(void)
{
	Wakeup wakeup;

	if (cw_wakeup_take_own(&wakeup))
		apply_wakeup(&wakeup);
}

static void
sweep(void)
{
	do
		apply_own_wakeup();
	while (cw_sweep_find());
	apply_own_wakeup();
}

/*
 * A user's transaction leaves its wake-up after it has become visible.  So we take
 * wake-ups before the pass takes its snapshot: the other way round, we could move
 * past a row that the snapshot did not show, and not look for it again.
 */
static void
take_events(bool everything)
{
	DatabaseEvents events;

	cw_database_take_events(cw_pass.database, everything, &events);
	if (events.claims_ended)
		settle_at =
			Min(settle_at, cw_monotonic_now() + (events.urgent || everything ? 0 : SETTLE_DELAY));
	live_since = events.enabled_since;
	apply_wakeup(&events.wakeup);
}

static TimestampTz
next_due_time(void)
{
	TimestampTz queues_due;
	TimestampTz due;

	if (dormant)
		return DT_NOEND;
	if (sweep_wanted || cw_pass.first_request != CW_NO_REQUEST)
		return DT_NOBEGIN;
	due = Min(cw_prune_due_at(), next_expiry.time);
	due = Min(due, next_alert.time);
	due = Min(due, cw_sweep_due_at());
	if (live_since == CW_NO_TIME)
		return due;
	due = Min(due, cw_ticks_due_at());
	due = Min(due, cw_lanes_due_at());
	queues_due = cw_queues_due_at();
	return Min(due, queues_due);
}

/* Workflows go first, so that their first steps are claimed in the same pass. */
static void
claim_due_entries(int nended)
{
	for (Priority priority = PRIORITY_HIGH; priority <= PRIORITY_LOW; priority++)
		cw_lanes_claim(true, priority);
	cw_flow_flush();
	sweep();
	cw_take_in_arrivals();
	cw_lanes_begin_claims(nended);
	for (Priority priority = PRIORITY_HIGH; priority <= PRIORITY_LOW; priority++)
	{
		cw_queues_claim(priority);
		cw_lanes_claim(false, priority);
	}
	cw_lanes_end_claims();
}

static void
note_settled(Claim **claims, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (!claims[i]->express)
			cw_lanes_note_settled(claims[i]->lane, claims[i]->end != END_UNSTARTED);
	}
}

/* Returns how many of the ended claims it has settled, which are now the first. */
static int
do_duties(Claim **ended, int nended, TimestampTz activated_at)
{
	bool enabled = live_since != CW_NO_TIME;
	int nsettled;

	if (sweep_wanted)
	{
		cw_ids_advance();
		cw_pass.has_set_aside = cw_set_aside_first(NULL) != NULL;
	}
	sweep_wanted = false;
	cw_sweep_begin_pass();
	sweep();

	/* A careful pass must write all that a row leads to in that row's subtransaction. */
	if (!cw_pass.careful)
		cw_unwritten_begin(cw_save_unwritten);
	nsettled = cw_settle(ended, nended);
	note_settled(ended, nsettled);
	cw_serve_requests();
	cw_flow_flush();
	apply_own_wakeup();
	if (enabled)
		cw_fire_ticks(live_since, activated_at);
	apply_own_wakeup();
	cw_expire_runs(&next_expiry);
	cw_send_alerts(&next_alert);
	sweep();
	if (enabled)
		claim_due_entries(nended);
	cw_flow_flush();
	cw_unwritten_end();
	cw_prune();
	cw_counts_flush();
	cw_groups_write();
	apply_own_wakeup();
	return nsettled;
}

/*
 * DROP EXTENSION takes this lock before those of the tables, so we cannot
 * deadlock with it.  We do not wait, since another database may need our slot.
 */
static bool
lock_extension(void)
{
	Oid current = get_extension_oid("cron_workflow", true);

	if (!OidIsValid(current))
	{
		cw_database_extension_gone(cw_pass.database);
		proc_exit(0);
	}
	if (!cw_extension_try_lock(AccessShareLock))
		return false;
	if (get_extension_oid("cron_workflow", true) != current)
		return false;

	/* What this process remembers is of the old extension's jobs and runs. */
	if (OidIsValid(cw_pass.extension) && cw_pass.extension != current)
		proc_exit(0);
	if (!OidIsValid(cw_pass.extension))
		cw_claims_abandon(cw_pass.database, current);
	cw_pass.extension = current;
	return true;
}

static void
report_home(Home home)
{
	bool held = home == HOME_HELD || home == HOME_SUBSCRIBER;

	if (held && !cw_pass.database->reported_held)
		ereport(LOG, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cron_workflow in database \"%s\": %s", get_database_name(MyDatabaseId),
					   cw_home_message(home)),
				errhint("%s", cw_home_hint(home)));
	cw_pass.database->reported_held = held;
}

/*
 * Under share_flushes, our commit makes those of the workers durable, as far as each
 * asked.  Not only settling finishes a run: so does failing it, once its claim has ended.
 */
static void
pay_flushes(void)
{
	int level = synchronous_commit;
	ListCell *cell;

	foreach(cell, cw_claims_ended_so_far(cw_pass.database))
		level = Max(level, ((Claim *) lfirst(cell))->flush_owed);
	if (level != synchronous_commit)
		cw_set_synchronous_commit(level);
}

static void
run_pass(void)
{
	static Claim *ended[CW_MAX_CLAIMS];
	int nended = cw_claims_ended(cw_pass.database, ended, CW_MAX_CLAIMS);
	int nsettled = nended;
	TimestampTz activated_at = CW_NO_TIME;
	Home home;

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	if (!lock_extension())
	{
		CommitTransactionCommand();
		not_before = cw_monotonic_now() + EXTENSION_RETRY_TIME;
		return;
	}
	pgstat_report_activity(STATE_RUNNING, "scheduling");
	cw_pass.time = GetCurrentTimestamp();
	PushActiveSnapshot(GetTransactionSnapshot());

	home = cw_home(&activated_at);
	report_home(home);
	dormant = home != HOME_ACTIVE;
	if (dormant)
		note_settled(ended, nsettled);
	else
	{
		cw_tables_keep_open();
		nsettled = do_duties(ended, nended, activated_at);
		cw_tables_close();
	}
	pay_flushes();

	/* A crash is counted only against claims that survive it, so flush these in any case. */
	if (cw_started_after_crash() && !dlist_is_empty(&cw_pass.database->reserved) &&
		cw_pass.time < live_since + FORCED_FLUSH_TIME)
		ForceSyncCommit();

	PopActiveSnapshot();
	CommitTransactionCommand();

	/*
	 * A shutdown ends the wait for a synchronous standby with only a warning.  If
	 * we published the claims then, a run could start that the standby knows nothing of.
	 */
	CHECK_FOR_INTERRUPTS();
	cw_claims_publish(cw_pass.database);
	cw_claims_free(ended, nsettled);
	settle_at = nsettled < nended ? 0 : CW_NEVER;
	cw_pass.database->failures = 0;
	pgstat_report_activity(STATE_IDLE, NULL);
	pgstat_report_stat(false);
}

/* Sleeps until there may be work, or exits if there will be none for a while. */
static void
rest(TimestampTz due, int64 last_work)
{
	int64 now = cw_monotonic_now();
	bool has_claims;
	int64 until = cw_database_rest(cw_pass.database, due, not_before, &has_claims);

	until = Max(Min(until, settle_at), not_before);
	if (me->leave_at != 0)
		proc_exit(0);
	if (!has_claims && until > now + CW_IDLE_TIME)
	{
		until = last_work + CW_IDLE_TIME;
		if (now >= until)
			proc_exit(0);
	}
	cw_process_sleep(until);
}

/* Defaults for the database or the server are meant for users' transactions. */
static void
override_settings(void)
{
	static const char *const settings[][2] = {{"default_transaction_isolation", "read committed"},
											  {"default_transaction_read_only", "off"},
											  {"exit_on_error", "off"},
											  {"role", "none"},
											  {"lock_timeout", "0"},
											  {"transaction_timeout", "0"},
											  {"search_path", "pg_catalog"}};

	for (int i = 0; i < lengthof(settings); i++)
	{
		if (GetConfigOption(settings[i][0], true, false) != NULL)
			SetConfigOption(settings[i][0], settings[i][1], PGC_SUSET, PGC_S_OVERRIDE);
	}
}

void
cw_scheduler_main(Datum argument)
{
	int64 last_work = -CW_IDLE_TIME;
	MemoryContext context;
	bool has_work;

	me = cw_process_start(argument);
	override_settings();
	context =
		AllocSetContextCreate(TopMemoryContext, "cron_workflow scheduler", ALLOCSET_SMALL_SIZES);
	cw_pass.database = cw_database_attach(&has_work);

	/* A visit that was only for poll_interval is no reason to stay. */
	if (has_work)
		last_work = cw_monotonic_now();
	cw_lanes_init();
	cw_guard_start();

	for (bool first = true;; first = false)
	{
		TimestampTz due;
		int64 now;

		MemoryContextSwitchTo(context);
		MemoryContextReset(context);
		take_events(cw_process_handle_events() || first);
		due = next_due_time();
		now = cw_monotonic_now();

		if (now < not_before || (now < settle_at && due > GetCurrentTimestamp()))
			rest(due, last_work);
		else if (me->leave_at != 0 && cw_sweep_has_seen_all() &&
				 now > me->started_at + CW_TURN_TIME)
			proc_exit(0);
		else
		{
			if (!sweep_wanted)
				last_work = now;
			me->idle_since = 0;
			if (cw_update_extensions(&not_before))
				cw_guard_pass(run_pass);
		}
	}
}
