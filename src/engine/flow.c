/*
 * flow.c
 *		Workflows cannot run yet, so every one fails.
 */
#include "postgres.h"

#include "catalog/step.h"
#include "engine/flow.h"
#include "engine/runs.h"

void
cw_flow_start(QueueEntry *workflow)
{
	Outcome outcome = cw_outcome(RUN_FAILED, "0A000", "workflows are not supported yet");

	cw_run_attempted(workflow, &outcome);
}

void
cw_flow_timer(const QueueEntry *timer)
{
}
void
cw_flow_step_ended(const QueueEntry *step, const Outcome *outcome)
{
}
void
cw_flow_cancel(QueueEntry *workflow)
{
}
void
cw_flow_resume(int64 run_id, const char *path, Jsonb *payload)
{
}
void
cw_flow_flush(void)
{
}
bool
cw_flow_accepts(const QueueEntry *step, Outcome *outcome)
{
	return true;
}
void
cw_step_delete_all(int64 run_id)
{
}
