/*
 * guard.c
 *		Keeps an error, or a crash of the scheduler, with the row that caused it.
 *
 * A subtransaction for each row would cost more than most rows do.  So a pass
 * normally only notes which row it is on, and an error ends the process.  The
 * launcher starts another at once, which is careful: it gives each row a
 * subtransaction, and fails those that raise an error again.  It stays careful
 * until it has gone a while without one.
 */
#include "postgres.h"

#include "access/xact.h"
#include "postmaster/interrupt.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "catalog/ids.h"
#include "catalog/set_aside.h"
#include "ipc/claims.h"
#include "scheduler/failure.h"
#include "scheduler/flow/flow.h"
#include "scheduler/groups.h"
#include "scheduler/guard.h"

/* However many rows are bad, they restart the scheduler only this often. */
#define CAREFUL_TIME (5 * USECS_PER_SEC)

typedef struct Failure
{
	RowId row;
	FailureMethod method;
	const ErrorData *error;
	bool found;
} Failure;

static int64 careful_until;

/* Rows that had been crashed on, and that this pass has got past. */
static RowId cleared[CW_FATAL_ROWS];
static int ncleared;

/* The postmaster sends SIGQUIT when some other process has crashed, so our row is innocent. */
static void
quit(SIGNAL_ARGS)
{
	cw_pass.database->current_row.kind = ROW_NONE;
	SignalHandlerForCrashExit(postgres_signal_arg);
}

void
cw_guard_start(void)
{
	if (cw_pass.database->row_failed || cw_has_fatal_rows())
		careful_until = cw_monotonic_now() + CAREFUL_TIME;
	cw_pass.database->row_failed = false;
	pqsignal(SIGQUIT, quit);
}

void
cw_guard_pass(void (*run_pass)(void))
{
	cw_pass.careful = cw_monotonic_now() < careful_until;
	cw_forget_new_run_ids();
	PG_TRY();
	{
		run_pass();
	}
	PG_CATCH();
	{
		/* This is an error and no crash.  If we were careful already, it was not the row's. */
		cw_pass.database->row_failed =
			!cw_pass.careful && cw_pass.database->current_row.kind != ROW_NONE;
		cw_pass.database->current_row.kind = ROW_NONE;
		PG_RE_THROW();
	}
	PG_END_TRY();
	while (ncleared > 0)
		cw_row_forget_crashes(cleared[--ncleared]);
}

/* These would strike any row alike, so the pass is tried again later and no run is lost. */
static bool
is_fault_of_server(int sqlerrcode)
{
	return sqlerrcode == ERRCODE_DISK_FULL || sqlerrcode == ERRCODE_IO_ERROR ||
		   sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED;
}

/* Returns the error, if the work raised one.  Then *culprit is the row that it was on. */
static ErrorData *
try_work(RowId row, void (*work)(void *), void *argument, RowId *culprit)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;
	SubTransactionId subtransaction;

	cw_groups_write();
	BeginInternalSubTransaction(NULL);
	subtransaction = GetCurrentSubTransactionId();
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		(void) cw_row_enter(row);
		work(argument);
		cw_flow_flush();
		cw_groups_write();
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		if (is_fault_of_server(error->sqlerrcode))
			PG_RE_THROW();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
		cw_claims_unreserve(cw_pass.database, subtransaction);
		*culprit = cw_pass.database->current_row;
	}
	PG_END_TRY();
	cw_row_leave((RowId){ROW_NONE});
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	return error;
}

static void
try_method(void *argument)
{
	Failure *failure = argument;

	failure->found = cw_row_fail(failure->row, failure->method, failure->error);
}

static void
clear_at_commit(RowId row)
{
	if (ncleared < CW_FATAL_ROWS && cw_row_crashes(row) > 0)
		cleared[ncleared++] = row;
}

/* Tries each way to fail the row, and then sets it aside.  False if nothing has changed. */
static bool
fail(RowId row, const ErrorData *error)
{
	Failure failure = {row, FAIL_STEP, error};
	int crashes = cw_row_crashes(row);
	RowId culprit;

	/* A method that has crashed too is not tried again. */
	if (crashes >= CW_MOST_CRASHES)
		failure.method = FAIL_IN_FULL + (crashes - CW_MOST_CRASHES);
	clear_at_commit(row);

	for (; failure.method <= FAIL_BARELY; failure.method++)
	{
		ErrorData *further;

		cw_pass.failing = row;
		further = try_work(row, try_method, &failure, &culprit);
		cw_pass.failing = (RowId){ROW_NONE};
		if (further == NULL && failure.found)
		{
			ereport(
				LOG, errcode(error->sqlerrcode),
				errmsg("cron_workflow: %s has failed: %s", cw_row_describe(row), error->message));
			return true;
		}

		/* If it was refused only for its crashes, and has gone since, forgetting those is enough.
		 */
		if (further == NULL && failure.method == FAIL_BARELY)
			return crashes >= CW_MOST_CRASHES;
	}
	ereport(WARNING, errcode(error->sqlerrcode),
			errmsg("cron_workflow: %s is set aside: %s", cw_row_describe(row), error->message));
	cw_set_aside(row, error->message);
	cw_pass.has_set_aside = true;
	return true;
}

static RowResult
do_carefully(RowId row, void (*work)(void *), void *argument)
{
	RowId culprit;
	ErrorData *error = try_work(row, work, argument, &culprit);

	if (error == NULL)
	{
		clear_at_commit(row);
		return ROW_DONE;
	}
	careful_until = cw_monotonic_now() + CAREFUL_TIME;

	/* Something must change, or the next pass would meet the same error. */
	if (cw_row_is_set_aside(culprit) || !fail(culprit, error))
	{
		if (cw_row_equal(culprit, row) || !fail(row, error))
			cw_set_aside(row, error->message);
		cw_pass.has_set_aside = true;
	}

	/* The duty has moved its position past this row. */
	cw_wake_for_everything();
	return ROW_UNDONE;
}

/*
 * A crash would undo a run that this pass has made, and the next pass would make it
 * with another id.  So its crashes would never add up, unless it is committed first.
 */
static bool
must_be_committed_first(RowId row)
{
	return cw_pass.careful && row.kind == ROW_RUN && cw_run_id_is_new(row.id) &&
		   cw_has_fatal_rows();
}

RowResult
cw_row_do(RowId row, Oid owner, void (*work)(void *), void *argument)
{
	RowResult result = ROW_DONE;

	Assert(cw_pass.database->current_row.kind == ROW_NONE);
	if (cw_row_is_set_aside(row))
		return ROW_IS_SET_ASIDE;
	if (must_be_committed_first(row))
	{
		cw_wake_for_everything();
		return ROW_UNDONE;
	}
	cw_share_begin();
	if (cw_pass.careful)
		result = do_carefully(row, work, argument);
	else
	{
		RowId outer = cw_row_enter(row);

		work(argument);
		cw_row_leave(outer);
	}
	cw_flow_limit_memory();
	cw_share_end(owner);
	return result;
}
