/*
 * caller.h
 *		What each public function checks before it touches the tables.
 */
#ifndef CW_CALLER_H
#define CW_CALLER_H

#include "fmgr.h"

#include "catalog/job.h"

/*
 * Each function's body stands between these.  They check that the library is
 * preloaded (0A000), and that the transaction may write if it is to, and push
 * and pop a snapshot.  CALL_SCHEDULES also says so if the database is held.
 */
typedef enum CallKind
{
	CALL_READS,
	CALL_WRITES,
	CALL_SCHEDULES
} CallKind;

extern void cw_call_begin(FunctionCallInfo fcinfo, CallKind kind);
extern void cw_call_end(void);

/* Raises 22023 if the argument is null. */
extern Datum cw_required_arg(FunctionCallInfo fcinfo, int number, const char *name);

/* For a function that has both a text and another overload. */
extern bool cw_arg_is_text(FunctionCallInfo fcinfo, int number);

/* May the caller SET ROLE to it?  The second raises 42501 if not. */
extern bool cw_caller_manages(Oid owner);
extern void cw_caller_must_manage(Oid owner);

/*
 * The job that a bigint or text argument names, locked if for_update.  If the
 * caller has no such job: false if missing_ok, else 42704.
 */
extern bool cw_job_arg(FunctionCallInfo fcinfo, int number, bool for_update, bool missing_ok,
					   Job *job);

/* Checks the length (54000) and that it is not empty. */
extern void cw_check_name(const char *name, const char *field);

/* Is it all digits? */
extern bool cw_is_number(const char *text);

#endif /* CW_CALLER_H */
