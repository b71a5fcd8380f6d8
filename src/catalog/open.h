/*
 * open.h
 *		A table that is open, with what table.c needs to read or write one of its rows.
 */
#ifndef CW_OPEN_H
#define CW_OPEN_H

#include "catalog/layout.h"

typedef struct OpenTable
{
	Relation heap;

	/* private */
	const Table *table;
	MemoryContext context;
	TupleTableSlot *read_slot;
	TupleTableSlot *write_slot;
	List *indexes;
	BlockNumber nblocks; /* at least */
	bool kept;
} OpenTable;

/* A table must be closed before it is opened again, since both would have the same slots. */
extern OpenTable *cw_table_open(Table *table, LOCKMODE lockmode);
extern void cw_table_close(OpenTable *open);

/* Each is good until the table is closed. */
extern TupleTableSlot *cw_slot_to_read(OpenTable *open);
extern TupleTableSlot *cw_slot_to_write(OpenTable *open);
extern Relation cw_index_to_write(OpenTable *open, Oid relid);

extern bool cw_table_has_block(OpenTable *open, BlockNumber block);

#endif /* CW_OPEN_H */
