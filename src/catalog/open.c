/*
 * open.c
 *		Opens a table, its indexes and its slots, for one row or for a whole pass.
 *
 * To open and close them takes nearly as long as to read a row.  So the scheduler,
 * which reads and writes thousands in a transaction, keeps them open until its end.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "catalog/open.h"

/* A subtransaction has another owner, and opens its own: it may end with a slot in any state. */
static ResourceOwner keeper;
static List *kept; /* in TopTransactionContext */

static OpenTable *
find_kept(const Table *table)
{
	ListCell *cell;

	foreach(cell, kept)
	{
		if (((OpenTable *) lfirst(cell))->table == table)
			return lfirst(cell);
	}
	return NULL;
}

OpenTable *
cw_table_open(Table *table, LOCKMODE lockmode)
{
	bool keep = CurrentResourceOwner == keeper;
	OpenTable *open = keep ? find_kept(table) : NULL;
	MemoryContext caller;
	Relation heap;

	if (open != NULL && table->layout->valid)
		return open;
	heap = cw_layout_open(table, keep ? RowExclusiveLock : lockmode);
	if (open != NULL)
	{
		table_close(heap, NoLock);
		return open;
	}

	caller = MemoryContextSwitchTo(keep ? TopTransactionContext : CurrentMemoryContext);
	open = palloc(sizeof(OpenTable));
	*open =
		(OpenTable){.table = table, .heap = heap, .context = CurrentMemoryContext, .kept = keep};
	if (keep)
		kept = lappend(kept, open);
	MemoryContextSwitchTo(caller);
	return open;
}

static TupleTableSlot *
get_slot(OpenTable *open, TupleTableSlot **slot, const TupleTableSlotOps *kind)
{
	if (*slot == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(open->context);

		*slot = MakeSingleTupleTableSlot(RelationGetDescr(open->heap), kind);
		MemoryContextSwitchTo(caller);
	}
	return *slot;
}

TupleTableSlot *
cw_slot_to_read(OpenTable *open)
{
	return get_slot(open, &open->read_slot, table_slot_callbacks(open->heap));
}

TupleTableSlot *
cw_slot_to_write(OpenTable *open)
{
	return get_slot(open, &open->write_slot, &TTSOpsVirtual);
}

Relation
cw_index_to_write(OpenTable *open, Oid relid)
{
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, open->indexes)
	{
		if (RelationGetRelid((Relation) lfirst(cell)) == relid)
			return lfirst(cell);
	}
	caller = MemoryContextSwitchTo(open->context);
	open->indexes = lappend(open->indexes, index_open(relid, RowExclusiveLock));
	MemoryContextSwitchTo(caller);
	return llast(open->indexes);
}

/* Asking for a table's size is a system call, and it cannot shrink while we hold our lock. */
bool
cw_table_has_block(OpenTable *open, BlockNumber block)
{
	if (block >= open->nblocks)
		open->nblocks = RelationGetNumberOfBlocks(open->heap);
	return block < open->nblocks;
}

static void
close_table(OpenTable *open)
{
	ListCell *cell;

	if (open->read_slot != NULL)
		ExecDropSingleTupleTableSlot(open->read_slot);
	if (open->write_slot != NULL)
		ExecDropSingleTupleTableSlot(open->write_slot);
	foreach(cell, open->indexes)
		index_close(lfirst(cell), NoLock);
	list_free(open->indexes);
	table_close(open->heap, NoLock);
	pfree(open);
}

void
cw_table_close(OpenTable *open)
{
	if (!open->kept)
	{
		close_table(open);
		return;
	}

	/* A page that stays pinned cannot be pruned. */
	if (open->read_slot != NULL)
		ExecClearTuple(open->read_slot);
	if (open->write_slot != NULL)
		ExecClearTuple(open->write_slot);
}

void
cw_tables_keep_open(void)
{
	Assert(keeper == NULL && kept == NIL);
	keeper = CurrentResourceOwner;
}

void
cw_tables_close(void)
{
	ListCell *cell;

	foreach(cell, kept)
		close_table(lfirst(cell));
	kept = NIL;
	keeper = NULL;
}
