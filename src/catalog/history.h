/*
 * history.h
 *		Finished runs and attempts, and the receipts of finished steps.
 */
#ifndef CW_HISTORY_H
#define CW_HISTORY_H

#include "catalog/entry.h"

typedef struct FinishedRun
{
	ItemPointerData tid;
	Run run;
	Outcome outcome;
	bool has_log;
	bool shares_flush;
	char *idempotency_key; /* that of its entry, for a run that resumes it */
	int64 retried_by;
} FinishedRun;

extern Table cw_run_table;

extern void cw_history_add_run(const Run *run, char *idempotency_key, const Outcome *outcome);
extern void cw_history_add_attempt(const Run *run, const Outcome *outcome);

/* "finished" may be NULL. */
extern bool cw_history_get(int64 run_id, FinishedRun *finished);

/* The same, but not a success that is still to be made durable by the pass that settles it. */
extern bool cw_history_get_finished(int64 run_id, FinishedRun *finished);

/* Deletes the run with its attempts and steps, unless it is locked or still being settled. */
extern bool cw_history_delete(const FinishedRun *finished);

/* Deletes as many of a run's steps and logs as is quick.  False if some are left. */
extern bool cw_history_delete_parts(int64 run_id);

/*
 * Gives one owner's runs to another, looking at "most" runs from that id on.  Returns
 * the id to go on from, or 0.  Unless "wait", skips locked rows.
 */
extern int64 cw_history_reassign(Oid old_owner, Oid new_owner, int64 from_run_id, int64 most,
								 bool wait);

/* These three scans are narrow. */
extern RowScan *cw_history_scan_all(void);
extern RowScan *cw_history_scan_job(int64 job_id, int64 from_run_id);
extern RowScan *cw_history_scan_one_offs(TimestampTz finished_from);

/*
 * A worker records an entry's success in the transaction that has its effects.
 * The scheduler collects that record, once, as it settles the entry.  It discards
 * a step's if "outcome" is NULL.
 */
extern void cw_history_record_success(const Entry *entry, const Outcome *outcome,
									  bool shares_flush);
extern bool cw_history_collect_success(Entry *entry, Outcome *outcome);

/* The extension that such a record would be written to.  From now on it cannot be dropped. */
extern Oid cw_history_extension(const Entry *entry);

/* Is it that record?  After setval(), it may be an earlier run that had the same id. */
extern bool cw_history_is_of(const FinishedRun *finished, const Entry *entry);

#endif /* CW_HISTORY_H */
