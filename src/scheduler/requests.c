/*
 * requests.c
 *		Carries out what users have asked for, each owner's in the order in which they were asked.
 *
 * A function that returns false has run out of time.  Its request then stays, and
 * is served again in the next pass.
 */
#include "postgres.h"

#include "catalog/activity.h"
#include "catalog/history.h"
#include "catalog/input.h"
#include "catalog/large_action.h"
#include "catalog/request.h"
#include "catalog/set_aside.h"
#include "scheduler/attempts.h"
#include "scheduler/counts.h"
#include "scheduler/duties.h"
#include "scheduler/failure.h"
#include "scheduler/flow/flow.h"
#include "scheduler/groups.h"
#include "scheduler/overlap.h"
#include "scheduler/retention.h"
#include "scheduler/ticks.h"

static bool
job_changed(int64 job_id)
{
	JobState state;
	Job job;
	bool exists = cw_job_get(job_id, &job);
	bool done = true;

	cw_job_state_load(job_id, &state);
	if (exists)
	{
		cw_job_follow(&job, &state);
		done = cw_overlap_release(&job, &state);
	}
	else
	{
		state.deleted = true;
		state.failing = false;
		state.alerted = false;
		state.alert_at = CW_NO_TIME;
		state.next_tick = CW_NO_TIME;
	}
	cw_retention_review(&state);
	cw_job_state_save(&state);
	return exists ? done : cw_cancel_pending_runs(job_id);
}

/* For one run this looks at that run only, since there may be thousands more to admit. */
static bool
admit(int64 job_id, int64 run_id)
{
	JobState state;
	Job job;
	bool exists = cw_job_get(job_id, &job);
	bool replaces = exists && run_id != 0 && job.concurrency == CONCURRENCY_REPLACE;

	if (!exists && run_id == 0)
		return cw_cancel_pending_runs(job_id);
	if (!exists || (replaces && cw_overlap_is_outdated(job_id, run_id)))
	{
		cw_cancel_if_pending(run_id);
		return true;
	}
	if (replaces && !cw_cancel_runs_before(job_id, run_id))
		return false;
	cw_job_state_load(job_id, &state);
	cw_overlap_admit(&job, &state, run_id);
	cw_job_state_save(&state);
	return true;
}

/* A request with a key means the latest run that was made in place of the one it names. */
static bool
find_run(const Run *named, Entry *entry)
{
	int64 run_id = named->run_id;

	if (named->key != NULL)
	{
		RowScan *scan = cw_entry_scan_key(named->owner, named->key);

		scan->narrow = true;
		while (run_id == named->run_id && cw_scan_next(scan, entry) && entry->run.run_id > run_id)
		{
			if (entry->replaces == named->run_id)
				run_id = entry->run.run_id;
		}
		cw_scan_end(scan);
	}
	return cw_entry_get(run_id, 0, entry);
}

static void
cancel(const Request *request)
{
	Entry entry;

	if (!find_run(&request->run, &entry))
		return;

	/* Nothing more can be recorded of such a run, so this is how its owner gets rid of it. */
	if (cw_pass.has_set_aside && cw_set_aside_remove((RowId){ROW_RUN, 0, entry.run.run_id}))
	{
		cw_run_discard(&entry);
		return;
	}

	/* Asking again stops the hooks that the first cancel of a workflow set off. */
	if (entry.cancelled && cw_entry_state(&entry) == RUN_UNDER_WAY)
		cw_flow_cancel(&entry);
	else
		cw_entry_cancel(&entry);
}

/* The new action is never lost: if the run has started meanwhile, it gets another. */
static void
replace(const Request *request)
{
	Run old = {0};
	Entry entry;

	if (find_run(&request->run, &entry) && cw_entry_is_unstarted(&entry) &&
		cw_entry_withdraw(&entry) == ENTRY_IDLE)
	{
		old = entry.run;
		cw_entry_leave_queue(&entry);
		cw_input_delete(&entry.run);
		entry.run = request->run;
		entry.run.run_id = old.run_id;
		entry.due_at = entry.run.scheduled_at;
		entry.waiting = false;
		cw_entry_set_queue(&entry, entry.run.policy.queue, entry.run.policy.group_key);
		cw_entry_set_action(&entry, entry.run.kind, entry.run.action);
	}
	else
	{
		cw_entry_new_run(&request->run, ORIGIN_REQUEST, &entry);
		entry.replaces = request->run.run_id;
	}
	cw_input_set(&entry.run, request->payload);
	entry.expires_at = request->expires_at;
	cw_entry_save(&entry);
	cw_large_action_release(&old);
}

/* A run that was made since the call is reassigned only if its job was. */
static bool
is_reassigned(const Run *run, const Request *request)
{
	Job job;

	return run->owner == request->run.owner &&
		   (run->run_id < request->run.failed_run_id ||
			(cw_job_get(run->job_id, &job) && job.owner == request->new_owner));
}

/* Returns the run to go on from, or 0. */
static int64
reassign_entries(const Request *request, int64 from_run_id)
{
	RowScan *scan = cw_scan_row_by_row(cw_entry_scan_from(from_run_id));
	List *workflows = NIL;
	ListCell *cell;
	int64 previous = 0;
	int64 next = 0;
	Entry entry;

	scan->narrow = true;
	for (; next == 0 && cw_scan_next(scan, &entry); previous = entry.run.run_id)
	{
		if (previous != 0 && entry.run.run_id != previous && !cw_row_has_time())
			next = entry.run.run_id;
		else if (is_reassigned(&entry.run, request) &&
				 cw_entry_get(entry.run.run_id, entry.step_id, &entry))
		{
			if (cw_entry_is_claimed(&entry))
				(void) cw_entry_withdraw(&entry);
			entry.run.owner = request->new_owner;
			cw_entry_save(&entry);
			if (cw_entry_state(&entry) == RUN_UNDER_WAY)
			{
				MemoryContextSwitchTo(scan->context);
				workflows = lappend(
					workflows, memcpy(palloc(sizeof(int64)), &entry.run.run_id, sizeof(int64)));
			}
		}
	}
	cw_scan_end(scan);

	/* Only now, since moving a workflow on changes entries that the scan had yet to reach. */
	foreach(cell, workflows)
	{
		Request of_run;

		cw_request_init(&of_run, REQUEST_RUN_REASSIGNED);
		of_run.run.owner = request->new_owner;
		of_run.run.run_id = *(int64 *) lfirst(cell);
		cw_flow_reassigned(&of_run);
		cw_flow_flush();
	}
	return next;
}

/* The request's scheduled_at is the minute to go on from. */
static bool
reassign_counts(Request *request)
{
	TimestampTz *minute = &request->run.scheduled_at;

	cw_counts_flush();
	do
		*minute = cw_activity_reassign(request->run.owner, request->new_owner, *minute);
	while (*minute != DT_NOEND && cw_row_has_time());
	return *minute == DT_NOEND;
}

/*
 * The caller has moved the history that it could see; the rest is from run_id on.
 * That is done last, since entries go on finishing while we work through them.
 */
static bool
reassign(Request *request)
{
	Run *progress = &request->run;

	cw_flow_flush();
	if (progress->attempt == 0)
	{
		progress->job_id = reassign_entries(request, progress->job_id);
		progress->attempt = progress->job_id == 0;
	}
	if (progress->attempt != 0 && progress->run_id != 0)
		progress->run_id = cw_history_reassign(request->run.owner, request->new_owner,
											   progress->run_id, CW_BATCH, false);
	if (progress->attempt != 0 && progress->run_id == 0 && reassign_counts(request))
		return true;
	cw_table_update(&cw_request_table, request);
	return false;
}

static void
run_deleted(const Request *request)
{
	JobState state;

	if (!cw_job_state_get(request->run.job_id, &state))
		return;
	cw_retention_uncount(&state, (RunStatus) request->run.attempt);
	cw_job_state_save(&state);
}

/* The run's own entry, its tasks' retries and its sleeps. */
static bool
hurry(const Request *request)
{
	int64 run_id = request->run.run_id;
	RowScan *scan = cw_scan_row_by_row(cw_entry_scan_steps(run_id));
	bool under_way = false;
	bool done = true;
	Entry entry;

	scan->narrow = true;
	while (done && cw_scan_next(scan, &entry))
	{
		under_way |= entry.due_at == CW_NO_TIME;
		if (cw_entry_can_be_hurried(&entry, cw_pass.time) &&
			cw_entry_get(run_id, entry.step_id, &entry))
		{
			entry.due_at = cw_pass.time;
			cw_entry_save(&entry);
			done = cw_row_has_time();
		}
	}
	cw_scan_end(scan);
	if (done && under_way)
		cw_flow_hurry(request);
	return done;
}

static bool
carry_out(Request *request)
{
	switch (request->verb)
	{
		case REQUEST_JOB_CHANGED:
			return job_changed(request->run.job_id);
		case REQUEST_ADMIT:
			return admit(request->run.job_id, request->run.run_id);
		case REQUEST_CANCEL:
			cancel(request);
			break;
		case REQUEST_REPLACE:
			replace(request);
			break;
		case REQUEST_RESUME:
			cw_flow_resume(request);
			break;
		case REQUEST_SIGNAL:
			cw_flow_signal(request);
			break;
		case REQUEST_PRUNE_STEPS:
			return cw_history_delete_parts(request->run.run_id);
		case REQUEST_REASSIGN:
			return reassign(request);
		case REQUEST_CANCEL_TICKS:
			return cw_cancel_ticks_if_suspended(request->run.job_id);
		case REQUEST_MISS_TICKS:
			cw_record_missed_ticks(request);
			break;
		case REQUEST_QUEUE_CHANGED:
			cw_queue_changed(request->run.run_id);
			break;
		case REQUEST_HURRY:
			if (request->run.attempt == 0)
				return hurry(request);
			cw_flow_hurry(request);
			break;
		case REQUEST_RUN_REASSIGNED:
			cw_flow_reassigned(request);
			break;
		case REQUEST_RUN_DELETED:
			run_deleted(request);
			break;
	}
	return true;
}

/*
 * Our snapshot may show a user's commit before its wake-up has moved our position
 * back, so the scan may have begun in the middle of its requests.  A replacement
 * that was then served late would undo the later replacement or cancel.
 */
static int64
first_to_serve(const Request *request)
{
	if (request->verb != REQUEST_REPLACE && request->verb != REQUEST_CANCEL)
		return request->request_id;
	return cw_request_first_replacement(request->run.run_id, request->request_id);
}

typedef struct Serving
{
	int64 request_id;
	int64 next; /* where its owner's requests go on from, unless it is done */
} Serving;

static void
serve(void *argument)
{
	Serving *serving = argument;
	Request request;

	if (!cw_request_get(serving->request_id, &request))
		return;
	serving->next = first_to_serve(&request);
	if (serving->next == request.request_id && carry_out(&request))
	{
		cw_table_delete(&cw_request_table, &request);
		serving->next = CW_NO_REQUEST;
	}
}

/* Serves what the scan finds, or only one owner's.  Returns where it stopped, or CW_NO_REQUEST. */
static int64
serve_in_order(RowScan *scan, const Oid *owner)
{
	int64 next = CW_NO_REQUEST;
	Request request;

	cw_scan_row_by_row(scan)->narrow = true;
	while (next == CW_NO_REQUEST && cw_scan_next(scan, &request) &&
		   (owner == NULL || request.run.owner == *owner))
	{
		Serving serving = {request.request_id, CW_NO_REQUEST};

		if (!cw_owner_has_time(request.run.owner) ||
			cw_row_do((RowId){ROW_REQUEST, 0, request.request_id}, request.run.owner, serve,
					  &serving) == ROW_UNDONE)
			next = request.request_id;
		else
			next = serving.next;
	}
	cw_scan_end(scan);
	return next;
}

/* The first owner from this one on that has a request. */
static bool
find_owner(Oid *owner)
{
	RowScan *scan = cw_request_scan_owners(*owner, cw_pass.first_request);
	Request request;
	bool found;

	scan->narrow = true;
	if ((found = cw_scan_next(scan, &request)))
		*owner = request.run.owner;
	cw_scan_end(scan);
	return found;
}

/* While one owner has more than a pass can serve, the others are found through another index. */
void
cw_serve_requests(void)
{
	int64 *first = &cw_pass.first_request;

	if (*first == CW_NO_REQUEST)
		return;
	cw_duty_begin(DUTY_REQUESTS);
	*first = serve_in_order(cw_request_scan(*first), NULL);
	cw_duty_renew();
	for (Oid owner = 0; *first != CW_NO_REQUEST && cw_duty_has_time() && find_owner(&owner);
		 owner++)
	{
		int64 next = serve_in_order(cw_request_scan_owners(owner, *first), &owner);

		*first = Min(*first, next);
		if (owner == OID_MAX)
			break;
	}
}

static bool
has_urgent_request(Oid owner)
{
	int64 request_id = cw_pass.first_request - 1;

	do
		request_id = cw_request_next_urgent(owner, request_id + 1);
	while (request_id != CW_NO_REQUEST && cw_row_is_set_aside((RowId){ROW_REQUEST, 0, request_id}));
	return request_id != CW_NO_REQUEST;
}

/* A request that was left by 0.1.0 may name no owner. */
bool
cw_requests_hold_back(Oid owner)
{
	return cw_pass.first_request != CW_NO_REQUEST &&
		   (has_urgent_request(owner) || has_urgent_request(InvalidOid));
}
