/*
 * step.h
 *		The steps of workflow runs.
 */
#ifndef CW_STEP_H
#define CW_STEP_H

/* When a run's history is pruned. */
extern void cw_step_delete_all(int64 run_id);

#endif /* CW_STEP_H */
