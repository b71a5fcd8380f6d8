/*
 * step.c
 *		How a step starts, stops and ends, and what a task does in between.
 *
 * A task that needs a worker is Ready for as long as it has an entry; the
 * view shows it as Running while a worker has it.  wait.c has the other tasks.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "mb/pg_wchar.h"
#include "utils/timestamp.h"

#include "catalog/unwritten.h"
#include "scheduler/groups.h"
#include "scheduler/flow/state.h"
#include "scheduler/pass.h"
#include "scheduler/recovery.h"
#include "util/json.h"
#include "worker/payload.h"

static bool
needs_worker(const FlowStep *task)
{
	return cw_needs_worker(task->call->template->executor);
}

/* Stopping takes passes to reach every step, but none may begin anything meanwhile. */
bool
cw_step_is_stopping(const FlowStep *step)
{
	while (step->row.stopping == CW_NO_PHASE && step->parent != NULL &&
		   !cw_step_is_hook(&step->row))
		step = step->parent;
	return step->row.stopping != CW_NO_PHASE;
}

bool
cw_step_is_overdue(const FlowStep *step)
{
	return step->row.deadline != CW_NO_TIME && step->row.deadline <= GetCurrentTimestamp();
}

void
cw_step_set_timeout(FlowStep *step, int64 timeout)
{
	cw_step_edit(step)->deadline = timeout > 0 ? GetCurrentTimestamp() + timeout : CW_NO_TIME;
}

void
cw_hook_start(FlowStep *hooked, HookKind kind)
{
	Flow *flow = hooked->flow;
	const Policy *policy = hooked->call != NULL ? &hooked->call->policy : &flow->workflow->policy;

	/* The hooks of a step that a resumed run has kept have fired already. */
	if (policy->hooks[kind] != NULL &&
		(kind == HOOK_UNDO || hooked == flow->run || !hooked->row.kept))
		cw_step_start(cw_step_create(
			hooked, CW_FIRST_HOOK_STEP_ID + cw_step_edit(flow->run)->started++, kind));
}

static void
start_end_hooks(FlowStep *hooked, Phase phase)
{
	for (HookKind kind = HOOK_SUCCESS; kind <= HOOK_EXIT; kind++)
	{
		if (cw_hook_fires(kind, phase))
			cw_hook_start(hooked, kind);
	}
}

void
cw_step_finish(FlowStep *step, StepResult result)
{
	Step *row = cw_step_edit(step);
	FlowStep *run = step->flow->run;

	row->phase = result.phase;
	row->deadline = CW_NO_TIME;
	if (row->finished_at == CW_NO_TIME)
		row->finished_at = GetCurrentTimestamp();
	cw_step_set_outputs(step, result.outputs);
	cw_step_set_error(step, &result);
	start_end_hooks(step, result.phase);
	cw_undo_push(step);
	if (cw_step_is_undo(row))
		cw_undo_ended(step);

	if (cw_step_is_hook(row))
		cw_step_edit(run)->ended++;
	else if (step->parent == run)
	{
		if (run->row.stopping == CW_NO_PHASE)
			cw_step_edit(run)->to_stop = run->row.started;
		start_end_hooks(run, result.phase);
	}
	else
		cw_parent_child_ended(step->parent, step);
	cw_agenda_add(cw_step_is_hook(row) ? run : step->parent);
}

StepResult
cw_step_judge(FlowStep *step, StepResult result)
{
	return cw_judge(step->call, result, cw_step_scope(step, AT_STEP),
					cw_step_scope(step, INSIDE_STEP));
}

/* How long to wait before the next attempt, or -1 if there is to be none. */
int64
cw_step_retry_delay(FlowStep *step, StepResult *result, Jsonb *produced, int64 retry_after)
{
	return cw_retry_delay(step->call, result, produced, step->row.attempt, retry_after,
						  pg_prng_double(&pg_global_prng_state), cw_step_scope(step, AT_STEP));
}

/* False if the group_key that was filled in is too long. */
static bool
set_queue(FlowStep *task, Entry *entry)
{
	char *group_key;

	if (task->call->template->queue == NULL)
		return true;
	group_key = cw_json_field_text(cw_step_inputs(task), CW_GROUP_KEY_INPUT);
	cw_entry_set_queue(entry, task->call->template->queue, group_key);
	return group_key == NULL || pg_mbstrlen(group_key) <= CW_MAX_NAME_LENGTH;
}

/* Even empty conditions have the worker check that the first row fits. */
static void
enqueue(FlowStep *task, Jsonb *action, TimestampTz due_at)
{
	const Entry *workflow = &task->flow->entry;
	ActionKind kind = cw_action_kind(action);
	StepResult failure = {0};
	Entry entry;

	cw_entry_new_step(workflow, task->row.step_id, kind, action, due_at, &entry);
	entry.run.attempt = task->row.attempt;
	entry.error_code = task->row.error_code;
	if (task->call->policy.timeout > 0)
		entry.run.policy.timeout = task->call->policy.timeout;

	if (kind == ACTION_HTTP || cw_json_field(action, "receipts") != NULL)
		entry.idempotency_key = cw_task_key(task, action);
	if (kind != ACTION_HTTP)
		entry.conditions =
			PointerGetDatum(cw_pack_conditions(task->call, cw_step_scope(task, AT_STEP), &failure));

	cw_flow_hide_action(task->flow, &entry);
	if (!set_queue(task, &entry))
		failure = (StepResult){
			PHASE_FAILED, psprintf("group_key is longer than %d characters", CW_MAX_NAME_LENGTH),
			pstrdup(unpack_sql_state(ERRCODE_PROGRAM_LIMIT_EXCEEDED))};

	if (failure.error != NULL)
		cw_step_finish(task, failure);
	else
		cw_entry_add(&entry, cw_pass.time);
}

/* Binding afresh also drops the answer that an earlier attempt was given. */
static void
attempt_again(FlowStep *task, TimestampTz due_at)
{
	Binding binding = cw_bind(task->call, cw_step_scope(task, AT_CALLER));

	if (binding.result.phase != PHASE_READY)
		cw_step_finish(task, binding.result);
	else if (needs_worker(task))
		enqueue(task, binding.action, due_at);
	else
	{
		cw_step_set_inputs(task, binding.inputs);
		cw_wait_begin(task, binding.action);
	}
}

static void
retry(FlowStep *task, const StepResult *result, int64 delay)
{
	Step *row = cw_step_edit(task);

	row->phase = PHASE_READY;
	row->finished_at = CW_NO_TIME;
	cw_step_set_error(task, result);
	if (needs_worker(task))
		attempt_again(task, delay > 0 ? GetCurrentTimestamp() + delay : cw_pass.time);
	else
	{
		row->deadline = GetCurrentTimestamp() + delay;
		cw_agenda_add(task);
	}
}

static void
finish_stopped(FlowStep *task)
{
	cw_step_finish(task, cw_stopped_result(task->row.stopping));
}

void
cw_task_end_attempt(FlowStep *task, StepResult result, int64 retry_after)
{
	Jsonb *produced = result.outputs;
	int64 delay;

	if (result.phase != PHASE_CANCELLED)
		result = cw_step_judge(task, result);
	cw_step_edit(task)->attempt++;
	delay = cw_step_retry_delay(task, &result, produced, retry_after);
	if (delay < 0)
		cw_step_finish(task, result);
	else if (cw_step_is_stopping(task))
		finish_stopped(task); /* as if the stop had found it waiting for its next attempt */
	else
		retry(task, &result, delay);
}

void
cw_step_start(FlowStep *step)
{
	Binding binding;

	if (cw_step_take_over(step))
		return;
	binding = cw_bind(step->call, cw_step_scope(step, AT_CALLER));
	cw_step_set_inputs(step, binding.inputs);
	if (binding.result.phase != PHASE_READY)
	{
		cw_step_finish(step, binding.result);
		return;
	}
	step->row.phase = PHASE_READY;
	cw_hook_start(step, HOOK_START);
	if (cw_step_is_parent(step))
		cw_parent_start(step);
	else if (needs_worker(step))
		enqueue(step, binding.action, cw_pass.time);
	else
		cw_wait_begin(step, binding.action);
}

StepResult
cw_stopped_result(Phase phase)
{
	if (phase == PHASE_TIMEOUT)
		return (StepResult){PHASE_TIMEOUT, "timed out", CW_CODE_TIMEOUT};
	return (StepResult){PHASE_CANCELLED};
}

static void
stop_attempt(FlowStep *task, Entry *entry)
{
	Outcome outcome;
	Withdrawal withdrawal = cw_claim_stop(entry, &outcome);

	if (withdrawal == ENTRY_BUSY)
		return;
	if (withdrawal == ENTRY_IDLE)
		outcome = cw_outcome(RUN_CANCELLED, NULL, NULL);
	cw_entry_delete(entry);
	cw_task_executed(task, &outcome);
}

/* The step ends with this phase as soon as nothing of it is executing. */
void
cw_step_stop(FlowStep *step, Phase phase)
{
	StepResult result = cw_stopped_result(phase);
	Entry entry;

	if (cw_phase_is_final(step->row.phase) || step->row.stopping != CW_NO_PHASE)
		return;
	cw_step_edit(step)->stopping = phase;
	step->row.deadline = CW_NO_TIME;

	if (cw_step_is_parent(step))
	{
		cw_step_set_error(step, &result);
		step->row.to_stop =
			step->row.type == STEP_DAG ? step->call->template->task_names.count : step->row.started;
		cw_agenda_add(step);
	}
	else if (needs_worker(step) && cw_entry_get(step->row.run_id, step->row.step_id, &entry))
		stop_attempt(step, &entry);
	else
	{
		step->row.attempt += step->row.phase == PHASE_SUSPENDED;
		cw_step_finish(step, result);
	}
}

/* The time has come for a task that needs no worker: to stop waiting, or to try again. */
void
cw_task_advance(FlowStep *task)
{
	if (!cw_step_is_overdue(task))
		return;
	if (cw_step_is_stopping(task))
		cw_step_stop(task, PHASE_CANCELLED);
	else if (task->row.phase == PHASE_SUSPENDED)
		cw_wait_expire(task);
	else
		attempt_again(task, CW_NO_TIME);
}

/* SQL that its conditions rolled back is judged again here, which gives the phase and the reason.
 */
static StepResult
result_of(FlowStep *task, Outcome outcome)
{
	/* The result may repeat a secret that the step was given. */
	if (task->row.unmasked_inputs != (Datum) 0)
		(void) cw_step_inputs(task);

	/* Or one that it read with cron_input(), if this run is an on_success.  Those have no job. */
	if (task->flow->entry.run.has_input && task->flow->entry.run.job_id == 0)
		(void) cw_flow_input(task->flow);
	if (outcome.unmasked != NULL)
		outcome.result = cw_flow_unbundle(task->flow, outcome.unmasked);
	if (outcome.error_code != NULL && strcmp(outcome.error_code, CW_CODE_REJECTED) == 0)
	{
		outcome.status = RUN_SUCCEEDED;
		outcome.error_code = outcome.error = NULL;
	}
	return cw_result_of_outcome(task->call->template->executor, &outcome);
}

void
cw_task_executed(FlowStep *task, const Outcome *outcome)
{
	StepResult result = result_of(task, *outcome);
	Step *row = cw_step_edit(task);

	if (outcome->started_at != CW_NO_TIME)
	{
		row->started_at = outcome->started_at;
		row->finished_at = outcome->finished_at;
	}
	if (result.phase != PHASE_CANCELLED)
	{
		cw_task_end_attempt(task, result, outcome->retry_after);
		return;
	}
	row->attempt += outcome->started_at != CW_NO_TIME;
	finish_stopped(task);
}
