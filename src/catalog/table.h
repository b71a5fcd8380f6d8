/*
 * table.h
 *		Reads and writes the extension's tables as C structs.
 *
 * A row struct starts with "ItemPointerData tid".  Reading needs an active
 * snapshot, and sees this transaction's earlier writes.  Nothing here checks
 * privileges or fires triggers.
 */
#ifndef CW_TABLE_H
#define CW_TABLE_H

#include "access/genam.h"
#include "access/sdir.h"
#include "executor/tuptable.h"

#define CW_SCHEMA "cron_workflow"
#define CW_MAX_KEYS 6
#define CW_PRIMARY_KEY NULL /* in place of an index's name */

/* In a column that allows it, NULL stands for the value in brackets. */
typedef enum ColumnType
{
	COL_BOOL,
	COL_INT4,		/* int32 [0] */
	COL_INT8,		/* int64 [0] */
	COL_OID,		/* Oid [0], in an oid or a role column */
	COL_TIME,		/* TimestampTz [CW_NO_TIME] */
	COL_DURATION,	/* int64 microseconds [CW_NO_DURATION], in an interval column */
	COL_WORD,		/* an enum [-1], in a text column, as one of "words" */
	COL_SHORT_TEXT, /* like COL_TEXT, and even a narrow scan reads it */
	COL_TEXT,		/* char * [NULL] */
	COL_JSONB,		/* Jsonb * [NULL] */
	COL_TOASTED		/* Datum [0] of jsonb or an array: not fetched or rewritten unless needed */
} ColumnType;

typedef struct Column
{
	const char *name;
	ColumnType type;
	uint32 offset;
	const char *const *words;
	bool first_is_default;
	bool optional;
} Column;

/* A column named as its field, or as a field of an inner struct. */
#define COLUMN(row, field, type) \
	{ \
#field, type, offsetof(row, field), NULL \
	}
#define WORD_COLUMN(row, field, words) \
	{ \
#field, COL_WORD, offsetof(row, field), words \
	}
/* One that an update adds with its first word as DEFAULT, which an older schema then reads as. */
#define ADDED_WORD_COLUMN(row, field, words) \
	{ \
#field, COL_WORD, offsetof(row, field), words, true \
	}
/* One that an update adds and leaves NULL.  An older schema does without what a call puts in it. */
#define OPTIONAL_COLUMN(row, field, type) \
	{ \
#field, type, offsetof(row, field), .optional = true \
	}
#define INNER_COLUMN(row, inner, field, type) \
	{ \
#field, type, offsetof(row, inner.field), NULL \
	}
#define INNER_WORD_COLUMN(row, inner, field, words) \
	{ \
#field, COL_WORD, offsetof(row, inner.field), words \
	}

#define RENAMED_COLUMN(name, row, field, type) \
	{ \
		name, type, offsetof(row, field), NULL \
	}

/* For a row that keeps some of its fields in another table.  Each is given that part of the row. */
typedef struct RowHooks
{
	size_t offset;
	void (*after_read)(void *part);
	bool (*before_write)(void *part); /* true if it must be written without those fields */
	void (*leave_out)(void *part);
	void (*after_delete)(const void *part);
} RowHooks;

/*
 * Where a row was last seen: see hints.c.  A table can have these if its primary key
 * is one bigint, or a run's id and a step's, and cw_table_find() is given all of it.
 */
typedef struct RowHint
{
	ItemPointerData tid;
	uint16 tag; /* tells most other rows that would have the same hint from this one */
} RowHint;

#define CW_HINTS 16384

typedef struct Table
{
	const char *name;
	const Column *columns; /* ends with a NULL name */
	size_t row_size;
	const RowHooks *hooks;		/* may be NULL */
	RowHint *hints;				/* CW_HINTS of them, or NULL */
	struct TableLayout *layout; /* private */
} Table;

/* Sets every field to what stands for NULL. */
extern void cw_row_init(const Table *table, void *row);

/* The size of what its columns point to, once fetched and unpacked. */
extern Size cw_row_values_size(const Table *table, const void *row);

/* Copies those values as well. */
extern void cw_row_copy(const Table *table, const void *row, void *copy);

/* Both set row->tid.  An update must leave the primary key as it was. */
extern void cw_table_insert(Table *table, void *row);
extern void cw_table_update(Table *table, void *row);
extern void cw_table_delete(Table *table, const void *row);

/*
 * Inserts without waiting for another transaction that has the same unique key.
 * Returns false if there is one, and then the caller must delete the row again.
 */
extern bool cw_table_try_insert(Table *table, void *row);

/* FOR UPDATE, or FOR UPDATE SKIP LOCKED.  False if skipped, or changed since it was read. */
extern bool cw_table_lock(Table *table, const void *row, bool wait);

/* FOR KEY SHARE SKIP LOCKED, which keeps the row from being deleted. */
extern bool cw_table_try_keep(Table *table, const void *row);

/* Deletes the row, unless another transaction has locked or changed it. */
extern bool cw_table_try_delete(Table *table, const void *row);

/* Did this transaction write that version of the row? */
extern bool cw_table_is_own(Table *table, const void *row);

/* Reads what is now at a row's old place.  The caller checks that it is the same row. */
extern bool cw_table_fetch(Table *table, ItemPointer tid, void *row);

/* The first row whose leading index columns equal the keys.  "row" may be NULL. */
extern bool cw_table_find(Table *table, const char *index, int nkeys, const Datum *keys, void *row);

typedef struct RowScan
{
	ScanDirection direction; /* forward, unless the caller changes it */
	bool narrow;			 /* if the caller sets it, text and jsonb fields are left out */
	bool at_dead_row;		 /* see cw_scan_with_stops() */

	/* private */
	bool stops;
	bool newest;
	MemoryContext context;
	MemoryContext row_context;
	Table *table;
	Relation heap;
	Relation index;
	Snapshot snapshot;
	TupleTableSlot *slot;
	IndexScanDesc desc;
	ScanKeyData lower_bound[CW_MAX_KEYS];
} RowScan;

/*
 * Scans in index order.  The first nequal index columns equal their keys, and
 * the columns of the remaining keys, taken as a row, are at least theirs.  The
 * scan does not see what is written after it begins.
 */
extern RowScan *cw_scan_begin(Table *table, const char *index, int nequal, int nkeys,
							  const Datum *keys);

/*
 * For rows with equal keys, of which the older are done with first.  The next index
 * column is a bigint that grows.  This scans down from its highest value, or from
 * below one more key, and ends at the first row that has been deleted.  So it does
 * not pass over all the dead rows that an old snapshot keeps.
 */
extern RowScan *cw_scan_newest(Table *table, const char *index, int nequal, int nkeys,
							   const Datum *keys);
extern bool cw_scan_next(RowScan *scan, void *row);
extern void cw_scan_end(RowScan *scan);

/*
 * An old snapshot can keep any number of dead rows between two live ones.  From now on,
 * cw_scan_next() also returns each time that it has passed this many, so that the caller
 * can leave off.  It then sets at_dead_row, and reads nothing.
 */
#define CW_DEAD_ROWS_PER_STOP 100
extern RowScan *cw_scan_with_stops(RowScan *scan);

/* Of the row that such a scan is at, dead or live.  The index column is an integer or a time. */
extern int64 cw_scan_key(RowScan *scan, int column);

/* Reads the first row of a new scan, without its text and jsonb, and ends the scan. */
extern bool cw_scan_first_narrowly(RowScan *scan, void *row);

/* Deletes as many rows of a new scan as is quick, and ends the scan.  False if some are left. */
extern bool cw_scan_delete_some(RowScan *scan);

/*
 * From now on, what is allocated for one row lasts only until the next: the
 * scan switches to a memory context of its own, and back as it ends.
 */
extern RowScan *cw_scan_row_by_row(RowScan *scan);

/*
 * Between these, tables stay open from one row to the next, and are locked as for a
 * write.  They are for the scheduler: an error that is not caught ends its process.
 */
extern void cw_tables_keep_open(void);
extern void cw_tables_close(void);

/* Locks the table against DROP, and returns its OID. */
extern Oid cw_table_relid(Table *table);

/* Locks it as a write would, and returns its extension's OID. */
extern Oid cw_table_extension(Table *table);

/* Is it missing, or as an older version had it, because the schema is yet to be updated? */
extern bool cw_table_is_older(Table *table);

#endif /* CW_TABLE_H */
