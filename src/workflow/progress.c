/*
 * progress.c
 *		Which tasks of a DAG may start, and what the children make of their parent.
 */
#include "postgres.h"

#include "util/json.h"
#include "workflow/decide.h"

/* A task that "entrypoints" leaves out holds up nothing. */
static void
mark_if_ready(const Template *dag, char *progress, int task)
{
	ListCell *cell;

	if (progress[task] != TASK_WAITING)
		return;
	foreach(cell, dag->tasks[task]->dependencies)
	{
		char state = progress[lfirst_int(cell)];

		if (state != TASK_SATISFIED && state != TASK_EXCLUDED)
			return;
	}
	progress[task] = TASK_READY;
}

char *
cw_dag_begin(const Template *dag)
{
	int count = dag->task_names.count;
	char *progress = palloc0(count + 1);

	for (int i = 0; i < count; i++)
		progress[i] = dag->tasks[i]->excluded ? TASK_EXCLUDED : TASK_WAITING;
	for (int i = 0; i < count; i++)
		mark_if_ready(dag, progress, i);
	return progress;
}

Jsonb *
cw_dag_outline(const Template *dag)
{
	JsonbParseState *state = NULL;

	pushJsonbValue(&state, WJB_BEGIN_ARRAY, NULL);
	for (int i = 0; i < dag->task_names.count; i++)
	{
		const Call *task = dag->tasks[i];
		ListCell *cell;

		pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
		cw_json_put_text(&state, "name", task->name);
		cw_json_put_text(&state, "template", task->template->name);
		cw_json_put_text(&state, "type", cw_template_kinds[task->template->kind]);
		pushJsonbValue(&state, WJB_KEY, cw_json_string("dependencies"));
		pushJsonbValue(&state, WJB_BEGIN_ARRAY, NULL);
		foreach(cell, task->dependencies)
			pushJsonbValue(&state, WJB_ELEM, cw_json_string(dag->tasks[lfirst_int(cell)]->name));
		pushJsonbValue(&state, WJB_END_ARRAY, NULL);
		pushJsonbValue(&state, WJB_END_OBJECT, NULL);
	}
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_ARRAY, NULL));
}

int
cw_dag_take_ready(char *progress)
{
	char *ready = strchr(progress, TASK_READY);

	if (ready == NULL)
		return -1;
	*ready = TASK_STARTED;
	return (int) (ready - progress);
}

void
cw_dag_task_ended(const Template *dag, char *progress, int task, Phase phase)
{
	ListCell *cell;

	if (cw_passed_up(dag->tasks[task], phase) != PHASE_SUCCEEDED)
	{
		progress[task] = TASK_BLOCKING;
		return;
	}
	progress[task] = TASK_SATISFIED;
	foreach(cell, dag->tasks[task]->dependents)
		mark_if_ready(dag, progress, lfirst_int(cell));
}

Phase
cw_passed_up(const Call *child, Phase phase)
{
	if (phase == PHASE_SKIPPED || (child->tolerated & (1 << phase)) != 0)
		return PHASE_SUCCEEDED;
	return phase == PHASE_TIMEOUT ? PHASE_ERROR : phase;
}

/* Of phases that were passed up, whose enum is in the order of their badness. */
bool
cw_phase_is_worse(Phase phase, Phase than)
{
	return phase > than;
}
