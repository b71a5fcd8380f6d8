/*
 * layout.h
 *		What table.c needs to know of a table, cached until the table changes.
 */
#ifndef CW_LAYOUT_H
#define CW_LAYOUT_H

#include "nodes/execnodes.h"

#include "catalog/table.h"

#define CW_MAX_COLUMNS 64

typedef struct IndexLayout
{
	Oid relid;
	char *name;
	bool primary;
	IndexInfo *info;
	FmgrInfo equal[CW_MAX_KEYS];
	FmgrInfo at_least[CW_MAX_KEYS];
} IndexLayout;

typedef struct TableLayout
{
	bool valid;
	bool older; /* the schema is yet to be updated */
	Oid relid;
	Oid extension;
	MemoryContext context;
	EState *estate;				   /* evaluates the indexes' predicates */
	int position[CW_MAX_COLUMNS];  /* of each Column in the tuple; negative if it is missing */
	bool nullable[CW_MAX_COLUMNS]; /* of each Column */
	void *empty_row;			   /* as cw_row_init() leaves it */
	int nindexes;
	IndexLayout *indexes;
	struct TableLayout *next;
} TableLayout;

/* Opens the table, and brings table->layout up to date. */
extern Relation cw_layout_open(Table *table, LOCKMODE lockmode);
extern IndexLayout *cw_layout_index(const Table *table, const char *name);

/* Is it a table that the schema will have only once it is updated? */
extern bool cw_layout_is_to_come(const Table *table);

/* Between a row struct and a tuple's values. */
extern void cw_row_read(const Table *table, TupleTableSlot *slot, bool narrow, void *row);
extern void cw_row_write(const Table *table, const void *row, TupleTableSlot *slot);

/* The primary key of a table that has hints. */
typedef struct RowKey
{
	int64 id;
	int32 step_id; /* or 0 */
} RowKey;

/* These two take a version of a row, and the table must be open. */
extern RowKey cw_row_key(const Table *table, TupleTableSlot *slot);
extern void cw_hint_set(const Table *table, TupleTableSlot *slot);

/* Where the row may still be, or NULL. */
extern ItemPointer cw_hint_get(const Table *table, RowKey key);

#endif /* CW_LAYOUT_H */
