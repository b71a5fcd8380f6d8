/*
 * pass.c
 *		The pass that the scheduler is in.
 */
#include "postgres.h"

#include "catalog/set_aside.h"
#include "ipc/processors.h"
#include "scheduler/pass.h"
#include "scheduler/shares.h"

Pass cw_pass = {.first_request = CW_NO_REQUEST};

RowId
cw_row_enter(RowId row)
{
	RowId outer = cw_pass.database->current_row;

	/* All that failing a row leads to counts as that row's, or its crashes would go uncounted. */
	if (cw_pass.failing.kind != ROW_NONE)
	{
		cw_pass.database->current_row = cw_pass.failing;
		return outer;
	}
	cw_pass.database->current_row = row;
	if (cw_pass.careful && cw_row_crashes(row) >= CW_MOST_CRASHES)
		ereport(ERROR, errcode(CW_ERRCODE_ROW_CRASHED),
				errmsg("the scheduler crashed several times while working on %s",
					   cw_row_describe(row)));
	return outer;
}

void
cw_row_leave(RowId outer)
{
	cw_pass.database->current_row = outer;
	cw_let_commits_through();
}

bool
cw_row_is_set_aside(RowId row)
{
	return cw_pass.has_set_aside && cw_set_aside_has(row);
}

/* If the pass fails, a tick that it has fired gets another id in the next. */
RowId
cw_row_of_entry(const Entry *entry)
{
	if (entry->step_id == 0 && !ItemPointerIsValid(&entry->tid))
		return (RowId){ROW_JOB, 0, entry->run.job_id};
	return (RowId){ROW_RUN, entry->step_id, entry->run.run_id};
}

void
cw_save_unwritten(Entry *entry)
{
	int64 began = cw_monotonic_now();
	RowId outer = cw_row_enter(cw_row_of_entry(entry));

	cw_entry_save(entry);
	cw_row_leave(outer);
	cw_share_leave_out(began);
}

bool
cw_first_entry_not_set_aside(RowScan *scan, Entry *entry)
{
	bool found = false;

	scan->narrow = true;
	while (!found && cw_scan_next(scan, entry))
		found = !cw_row_is_set_aside((RowId){ROW_RUN, 0, entry->run.run_id});
	cw_scan_end(scan);
	return found;
}
