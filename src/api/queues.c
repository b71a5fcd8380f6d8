/*
 * queues.c
 *		The functions that define, suspend and drop queues.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "api/arguments.h"
#include "api/caller.h"
#include "api/options.h"
#include "api/queues.h"
#include "catalog/history.h"
#include "catalog/queue.h"
#include "catalog/request.h"
#include "catalog/rights.h"
#include "workflow/workflow.h"

PG_FUNCTION_INFO_V1(cw_set_queue);
PG_FUNCTION_INFO_V1(cw_suspend_queue);
PG_FUNCTION_INFO_V1(cw_resume_queue);
PG_FUNCTION_INFO_V1(cw_drop_queue);

void
cw_check_queue_options(const RunPolicy *policy, Oid owner, bool pin)
{
	Queue queue;

	if (policy->group_key != NULL && policy->queue == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("group_key needs a queue"));
	if (policy->queue == NULL)
		return;
	if (policy->group_key != NULL && policy->group_key[0] != '\0')
		cw_check_name(policy->group_key, "group_key");
	cw_check_name(policy->queue, "queue");
	if (pin)
		cw_named_pin(&cw_queues, owner, policy->queue, &queue);
	else
		cw_named_require(&cw_queues, owner, policy->queue, &queue);
}

/* The Places where an action's steps name queues, if it is a workflow.  It may be 0. */
static List *
queues_of_steps(Datum action)
{
	Jsonb *json = action != (Datum) 0 ? DatumGetJsonbP(action) : NULL;

	/* Parsing it again would slow every workflow's enqueueing, and most name none. */
	if (json == NULL || memmem(json, VARSIZE(json), "queue", strlen("queue")) == NULL ||
		cw_action_kind(json) != ACTION_WORKFLOW)
		return NIL;
	return cw_workflow_queues(cw_workflow_of_action(json));
}

static List *
queues_of_follow_ups(const RunPolicy *policy)
{
	return list_concat(queues_of_steps(policy->on_failure), queues_of_steps(policy->on_success));
}

static void
say_where(void *place)
{
	errcontext("%s", cw_place_where(place));
}

static void
check_queue_of_step(Place *place, Oid owner, bool pin)
{
	ErrorContextCallback context = {error_context_stack, say_where, place};

	error_context_stack = &context;
	cw_check_queue_options(&(RunPolicy){.queue = cw_read_string(place)}, owner, pin);
	error_context_stack = context.previous;
}

void
cw_check_queues(const Job *job, bool pin)
{
	List *places = job->kind == ACTION_WORKFLOW ? queues_of_steps(job->action) : NIL;
	ListCell *cell;

	if (places != NIL && job->policy.queue != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a workflow's run and its steps must not both have a queue"),
				errdetail("The run could hold the place that its own step is waiting for."));
	cw_check_queue_options(&job->policy, job->owner, pin);
	foreach(cell, list_concat(places, queues_of_follow_ups(&job->policy)))
		check_queue_of_step(lfirst(cell), job->owner, pin);
}

static char *
name_arg(FunctionCallInfo fcinfo)
{
	char *name = TextDatumGetCString(cw_required_arg(fcinfo, 0, "name"));

	cw_check_name(name, "name");
	return name;
}

/* 0 if it is not given. */
static int32
count_arg(FunctionCallInfo fcinfo, const char *name)
{
	Datum value;

	if (!cw_named_arg(fcinfo, name, &value))
		return 0;
	if (DatumGetInt32(value) <= 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be greater than zero", name));
	return DatumGetInt32(value);
}

static Limits
limits_args(FunctionCallInfo fcinfo, const char *max_running, const char *rate)
{
	Limits limits = {.max_running = count_arg(fcinfo, max_running)};
	Datum value;

	if (cw_named_arg(fcinfo, rate, &value))
	{
		limits.rate = TextDatumGetCString(value);
		limits.spacing = cw_rate_parse(limits.rate, rate);
	}
	return limits;
}

static void
read_definition(FunctionCallInfo fcinfo, Queue *queue)
{
	Datum ordered;

	queue->whole = limits_args(fcinfo, "max_running", "rate");
	queue->group = limits_args(fcinfo, "group_max_running", "group_rate");
	queue->ordered = cw_named_arg(fcinfo, "ordered", &ordered) && DatumGetBool(ordered);
	queue->burst = Max(count_arg(fcinfo, "burst"), 1);
	if (queue->burst > CW_MAX_BURST)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("burst must not exceed %d", CW_MAX_BURST));
}

static bool
same_limits(const Limits *a, const Limits *b)
{
	return a->max_running == b->max_running && a->spacing == b->spacing;
}

/*
 * Claims that no worker has started were made under the old limits, so they are taken
 * back.  That costs their groups a turn, and is spared a queue that was suspended.
 */
static void
tell_scheduler(const Queue *queue, bool was_suspended)
{
	cw_request_about_job(REQUEST_QUEUE_CHANGED, queue->named.owner, 0, queue->named.id);
	if (!was_suspended)
		cw_wake_for_new_limits(queue->named.owner);
}

Datum
cw_set_queue(PG_FUNCTION_ARGS)
{
	Job options;
	Queue old;
	Queue queue;
	bool existed;

	cw_call_begin(fcinfo, CALL_SCHEDULES);
	options.owner = GetUserId();
	cw_read_options(fcinfo, &options);
	cw_rights_check(options.owner, ACTION_WORKFLOW);

	existed = cw_named_lock(&cw_queues, options.owner, name_arg(fcinfo), &old);
	queue = old;
	read_definition(fcinfo, &queue);
	cw_named_save(&cw_queues, &queue);
	if (existed && (!same_limits(&old.whole, &queue.whole) || old.burst != queue.burst ||
					!same_limits(&old.group, &queue.group) || old.ordered != queue.ordered))
		tell_scheduler(&queue, old.suspended);
	cw_call_end();
	PG_RETURN_VOID();
}

static Datum
set_suspended(FunctionCallInfo fcinfo, bool suspended)
{
	Queue queue;

	cw_call_begin(fcinfo, suspended ? CALL_WRITES : CALL_SCHEDULES);
	if (!cw_named_lock(&cw_queues, GetUserId(), name_arg(fcinfo), &queue))
		cw_named_require(&cw_queues, GetUserId(), queue.named.name, &queue);
	if (queue.suspended != suspended)
	{
		queue.suspended = suspended;
		cw_named_save(&cw_queues, &queue);
		tell_scheduler(&queue, !suspended);
	}
	cw_call_end();
	PG_RETURN_VOID();
}

Datum
cw_suspend_queue(PG_FUNCTION_ARGS)
{
	return set_suspended(fcinfo, true);
}

Datum
cw_resume_queue(PG_FUNCTION_ARGS)
{
	return set_suspended(fcinfo, false);
}

static void
refuse_drop(const Queue *queue, const char *user, int64 id)
{
	ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("cannot drop queue \"%s\" because %s " INT64_FORMAT " names it",
				   queue->named.name, user, id));
}

static bool
names_queue(ActionKind kind, Datum action, const RunPolicy *policy, const Queue *queue)
{
	List *places = queues_of_follow_ups(policy);
	ListCell *cell;

	if (policy->queue != NULL && strcmp(policy->queue, queue->named.name) == 0)
		return true;
	if (kind == ACTION_WORKFLOW)
		places = list_concat(places, queues_of_steps(action));
	foreach(cell, places)
	{
		if (strcmp(cw_read_string(lfirst(cell)), queue->named.name) == 0)
			return true;
	}
	return false;
}

static void
check_no_job_names(const Queue *queue)
{
	RowScan *scan = cw_scan_row_by_row(cw_job_scan_all());
	Job job;

	while (cw_scan_next(scan, &job))
	{
		if (job.owner == queue->named.owner &&
			names_queue(job.kind, job.action, &job.policy, queue))
			refuse_drop(queue, "job", job.job_id);
	}
	cw_scan_end(scan);
}

static void
check_no_run_names(const Queue *queue)
{
	RowScan *scan = cw_scan_row_by_row(cw_entry_scan_all());
	Entry entry;

	while (cw_scan_next(scan, &entry))
	{
		if (entry.step_id == 0 && entry.run.owner == queue->named.owner &&
			names_queue(entry.run.kind, entry.run.action, &entry.run.policy, queue) &&
			!cw_history_get(entry.run.run_id, NULL) && !cw_request_cancel_pending(entry.run.run_id))
			refuse_drop(queue, "unfinished run", entry.run.run_id);
	}
	cw_scan_end(scan);
}

/* A run that another transaction is adding meanwhile finds no definition, and so no limits. */
Datum
cw_drop_queue(PG_FUNCTION_ARGS)
{
	Queue queue;
	bool found;

	cw_call_begin(fcinfo, CALL_WRITES);
	found = cw_named_lock(&cw_queues, GetUserId(), name_arg(fcinfo), &queue);
	if (found)
	{
		cw_named_delete(&cw_queues, &queue);
		check_no_job_names(&queue);
		check_no_run_names(&queue);
		tell_scheduler(&queue, queue.suspended);
	}
	cw_call_end();
	PG_RETURN_BOOL(found);
}
