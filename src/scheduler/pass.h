/*
 * pass.h
 *		The pass that the scheduler is in.
 */
#ifndef CW_PASS_H
#define CW_PASS_H

#include "catalog/entry.h"
#include "ipc/databases.h"
#include "util/clock.h"

/* The most rows that one duty deals with in a pass.  More would save no flush worth having. */
#define CW_BATCH 1000

/* The most dead rows that a sweep or a lane passes in one scan: a few milliseconds' worth. */
#define CW_MOST_DEAD_ROWS 10000

/* How soon to look again at a row that could not be dealt with, when no commit will wake us. */
#define CW_LOOK_AGAIN (50 * CW_MSEC)

/* A run fails at this many crashes: the first interruption, and three more. */
#define CW_MOST_CRASHES 4

typedef struct Pass
{
	Database *database;
	Oid extension;
	TimestampTz time;	 /* at which it began */
	int64 first_request; /* none before this is unserved; CW_NO_REQUEST if all are served */
	bool has_set_aside;
	bool careful;  /* each row has a subtransaction: see guard.c */
	RowId failing; /* the row that is being ended as failed, if any */
} Pass;

extern Pass cw_pass;

/* What cw_row_enter() raises, in a careful pass, for a row that has caused too many crashes. */
#define CW_ERRCODE_ROW_CRASHED ERRCODE_CRASH_SHUTDOWN

/*
 * An error or a crash between these two is put down to the row.  They nest, for
 * when one row's work leads to another's: give the second what the first returned.
 */
extern RowId cw_row_enter(RowId row);
extern void cw_row_leave(RowId outer);

extern bool cw_row_is_set_aside(RowId row);

/* The row that claiming or saving an entry is put down to. */
extern RowId cw_row_of_entry(const Entry *entry);

/* Saves an unwritten entry, which is not the doing of whichever row the pass is on. */
extern void cw_save_unwritten(Entry *entry);

/* Reads narrowly the first entry of a new scan whose run is not set aside, and ends the scan. */
extern bool cw_first_entry_not_set_aside(RowScan *scan, Entry *entry);

#endif /* CW_PASS_H */
