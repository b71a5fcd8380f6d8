/*
 * sql_worker.c
 *		A process that is logged in as one owner, and executes that owner's SQL.
 *
 * All that it writes for us is one row, in the run's own transaction, to say
 * that the run succeeded, and another if it has a log.  The scheduler does the rest.
 */
#include "postgres.h"

#include "access/xact.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "catalog/history.h"
#include "catalog/rights.h"
#include "catalog/unmasked.h"
#include "executor/http/mask.h"
#include "executor/sql/notices.h"
#include "executor/sql/sql.h"
#include "ipc/process.h"
#include "ipc/settings.h"
#include "ipc/worker.h"
#include "util/clock.h"
#include "util/json.h"
#include "worker/payload.h"
#include "workflow/decide.h"

static Slot *me;
static MemoryContext run_context;
static bool login_changed;

/* Until we know the hash of our own role or database, any change may be to it. */
static void
note_login_change(Datum argument, int cache, uint32 hash)
{
	uint32 own = *(uint32 *) DatumGetPointer(argument);

	login_changed |= hash == 0 || own == 0 || hash == own;
}

/* LOGIN, CONNECT, superuser status and role defaults are read only when we connect. */
static void
watch_login(void)
{
	static uint32 role_hash;
	static uint32 database_hash;

	/* First, since starting a transaction reads the invalidations that have come meanwhile. */
	CacheRegisterSyscacheCallback(AUTHOID, note_login_change, PointerGetDatum(&role_hash));
	CacheRegisterSyscacheCallback(DATABASEOID, note_login_change, PointerGetDatum(&database_hash));

	/* The first use of a cache opens its catalog. */
	StartTransactionCommand();
	role_hash = GetSysCacheHashValue1(AUTHOID, ObjectIdGetDatum(me->role));
	database_hash = GetSysCacheHashValue1(DATABASEOID, ObjectIdGetDatum(me->database));
	CommitTransactionCommand();
}

static bool
login_is_stale(void)
{
	return login_changed || me->login_changed;
}

/* The pass that settles the claim commits after us, so its flush will cover our commit. */
static void
leave_flush_to_scheduler(Claim *claim)
{
	claim->flush_owed = synchronous_commit;
	cw_set_synchronous_commit(SYNCHRONOUS_COMMIT_OFF);
}

static void
record_success(const Claim *claim, const Entry *entry, const Outcome *outcome)
{
	if (cw_history_extension(entry) != claim->extension)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("extension \"cron_workflow\" was dropped during the run"));
	PushActiveSnapshot(GetTransactionSnapshot());
	cw_history_record_success(entry, outcome, claim->flush_owed != SYNCHRONOUS_COMMIT_OFF);
	PopActiveSnapshot();
}

static void
note_secrets(Jsonb *action)
{
	JsonbValue *bundle = cw_json_field(action, CW_SECRETS_FIELD);
	List *secrets = NIL;

	if (bundle != NULL)
		(void) cw_unbundle(JsonbValueToJsonb(bundle), &secrets);
	cw_run_secrets_add(secrets);
}

/* Ends the transaction, unless it raises an error or does not start the run. */
static ClaimEnd
attempt(Claim *claim, Entry *entry, Outcome *outcome)
{
	bool at_home = claim->database_id == MyDatabaseId;

	cw_entry_unpack(cw_claim_payload(claim), entry);
	if (!cw_sql_can_execute(DatumGetJsonbP(entry->run.action)))
		return END_UNSTARTED;
	if (at_home)
		cw_rights_check(entry->run.owner, entry->run.kind);
	cw_current_run = &entry->run;
	note_secrets(DatumGetJsonbP(entry->run.action));

	*outcome = cw_outcome(RUN_SUCCEEDED, NULL, NULL);
	outcome->result = cw_sql_execute(DatumGetJsonbP(entry->run.action), entry->run.search_path);
	outcome->started_at = claim->started_at;
	outcome->finished_at = claim->finished_at = GetCurrentTimestamp();
	outcome->pid = MyProcPid;
	outcome->log = cw_notices_log();

	/* A step's result goes on to other steps, and the scheduler masks it. */
	if (entry->step_id == 0)
		outcome->result = cw_mask_json(outcome->result, cw_run_secrets);

	/* The action may have trapped the cancel, or finished before the launcher sent it. */
	if (cw_sql_worker_must_stop(me))
		ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("run was stopped"));

	if (entry->conditions != (Datum) 0 &&
		!cw_conditions_accept(DatumGetJsonbP(entry->conditions), outcome->result))
	{
		outcome->status = RUN_FAILED;
		outcome->error_code = CW_CODE_REJECTED;
		AbortOutOfAnyTransaction();
		return END_OUTCOME;
	}
	if (cw_share_flushes)
		leave_flush_to_scheduler(claim);
	if (at_home)
		record_success(claim, entry, outcome);
	cw_sql_commit();
	return at_home ? END_RECORDED : END_OUTCOME;
}

/* Logs the error that is being handled.  The run's own record of it needs no such context. */
static void
log_failure(const Claim *claim)
{
	if (cw_current_run != NULL)
		errcontext("cron_workflow run " INT64_FORMAT ", attempt %d%s", claim->run_id,
				   cw_current_run->attempt + 1, claim->step_id != 0 ? " of a step" : "");
	else
		errcontext("cron_workflow run " INT64_FORMAT, claim->run_id);
	EmitErrorReport();
}

static Outcome
catch_failure(const Claim *claim)
{
	ErrorData *error;
	Outcome outcome;

	HOLD_INTERRUPTS();
	MemoryContextSwitchTo(run_context);

	/* Masked first, since the outcome cuts a long message, perhaps inside a secret. */
	error = CopyErrorData();
	cw_mask_error(error, cw_run_secrets);
	outcome = cw_outcome_from_error(error);
	if (claim->stop == STOP_NONE && cw_run_secrets == NIL)
		log_failure(claim);
	AbortOutOfAnyTransaction();
	FlushErrorState();
	if (claim->stop == STOP_NONE && cw_run_secrets != NIL)
		ereport(LOG,
				errmsg("cron_workflow run " INT64_FORMAT " had an error: %s", claim->run_id,
					   outcome.error),
				errhidestmt(true), errhidecontext(true));
	MemoryContextSwitchTo(run_context);
	outcome.log = cw_notices_log();
	RESUME_INTERRUPTS();
	return outcome;
}

static ClaimEnd
execute(Claim *claim)
{
	static Entry entry;
	static Outcome outcome;
	volatile ClaimEnd end = END_OUTCOME;

	cw_notices_begin();
	PG_TRY();
	{
		end = attempt(claim, &entry, &outcome);
	}
	PG_CATCH();
	{
		outcome = catch_failure(claim);
	}
	PG_END_TRY();
	cw_current_run = NULL;
	cw_notices_end();
	cw_run_secrets_forget();

	MemoryContextSwitchTo(run_context);
	if (end != END_UNSTARTED)
		cw_claim_set_payload(claim, end == END_RECORDED ? NULL : cw_outcome_pack(&outcome));
	return end;
}

static void
serve(Claim *claim)
{
	ClaimEnd end = END_UNSTARTED;

	/* Starting a transaction reads the invalidations that tell of a changed login. */
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	MemoryContextSwitchTo(run_context);
	if (!login_is_stale())
		end = execute(claim);

	if (!cw_sql_worker_end(me, end))
		proc_exit(0);
	QueryCancelPending = false;
	if (!cw_sql_reset())
		proc_exit(0);
}

void
cw_sql_worker_main(Datum argument)
{
	me = cw_process_start(argument);
	watch_login();
	cw_notices_init();
	run_context =
		AllocSetContextCreate(TopMemoryContext, "cron_workflow run", ALLOCSET_DEFAULT_SIZES);
	SetConfigOption("exit_on_error", "off", PGC_SUSET, PGC_S_OVERRIDE);
	pqsignal(SIGINT, StatementCancelHandler);

	for (;;)
	{
		Claim *claim;

		MemoryContextSwitchTo(run_context);
		MemoryContextReset(run_context);
		cw_process_handle_events();
		if ((claim = cw_sql_worker_take(me)) != NULL)
			serve(claim);
		else if (me->leave_at != 0)
			proc_exit(0);
		else
		{
			int64 until = me->idle_since + CW_IDLE_TIME;

			pgstat_report_activity(STATE_IDLE, NULL);
			cw_process_sleep(until > cw_monotonic_now() ? until
														: cw_monotonic_now() + CW_IDLE_TIME);
		}
		pgstat_report_stat(false);
	}
}
