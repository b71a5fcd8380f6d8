/*
 * options.h
 *		Reads the options of jobs and runs from a function's arguments.
 */
#ifndef CW_OPTIONS_H
#define CW_OPTIONS_H

#include "fmgr.h"

#include "catalog/job.h"

/* Those of cron_schedule() and cron_alter(), or of cron_enqueue(), from argument "first" on. */
extern void cw_read_job_options(FunctionCallInfo fcinfo, int first, Job *job);
extern void cw_read_run_options(FunctionCallInfo fcinfo, int first, Job *job);

/* For the arguments of cron_alter(), where "reset" follows the options. */
extern void cw_reset_job_options(FunctionCallInfo fcinfo, int first, Job *job);

/* Checks on_failure for the owner, once that is known. */
extern void cw_check_on_failure(RunPolicy *policy, Oid owner);

#endif /* CW_OPTIONS_H */
