/*
 * table.c
 *		Reads and writes the extension's tables through the heap and indexes.
 *
 * PostgreSQL treats its own catalogs this way.  Besides being several times
 * quicker than SPI, it means that no user's search_path, role, read-only
 * transaction or planner setting can reach our reads and writes.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heapam.h"
#include "access/nbtree.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/open.h"
#include "compat.h"
#include "util/size.h"

/* Either takes a few milliseconds.  Large values are deleted a TOAST chunk at a time. */
#define ROWS_DELETED_AT_ONCE 200
#define BYTES_DELETED_AT_ONCE (2 * CW_MB)

typedef enum Change
{
	INSERTED,
	INSERTED_ON_TRIAL, /* a conflict in a unique index is reported, not waited out */
	UPDATED,
	UPDATED_IN_PAGE /* a HOT update, which only summarizing indexes need to hear of */
} Change;

static IndexUniqueCheck
unique_check(Relation index, Change change)
{
	if (!index->rd_index->indisunique)
		return UNIQUE_CHECK_NO;
	if (change == INSERTED_ON_TRIAL)
		return UNIQUE_CHECK_PARTIAL;

	/* The key of an updated row is known to be unique, and its old versions may be many. */
	return change == INSERTED || !index->rd_index->indisprimary ? UNIQUE_CHECK_YES
																: UNIQUE_CHECK_NO;
}

/* This and the next two return false if a row that is on trial has a conflict. */
static bool
add_index_entry(const IndexLayout *described, OpenTable *open, TupleTableSlot *slot, EState *estate,
				Change change)
{
	Relation index = cw_index_to_write(open, described->relid);
	IndexUniqueCheck check = unique_check(index, change);
	bool unique = true;

	if (index->rd_index->indisready)
	{
		Datum values[INDEX_MAX_KEYS];
		bool nulls[INDEX_MAX_KEYS];
		IndexInfo info;

		FormIndexDatum(described->info, slot, estate, values, nulls);

		/* What the access method caches would not last as long as described->info. */
		info = *described->info;
		info.ii_Context = CurrentMemoryContext;

		/* Only a primary key is sure to be unchanged, so that old versions of it can make room. */
		unique = index_insert(index, values, nulls, &slot->tts_tid, open->heap, check,
							  change >= UPDATED && described->primary, &info);
		cw_index_insert_cleanup(index, &info);
	}
	return unique || check != UNIQUE_CHECK_PARTIAL;
}

static bool
add_index_entries(const TableLayout *layout, OpenTable *open, TupleTableSlot *slot, Change change)
{
	ExprContext *context = GetPerTupleExprContext(layout->estate);
	bool unique = true;

	context->ecxt_scantuple = slot;
	for (int i = 0; i < layout->nindexes; i++)
	{
		const IndexLayout *index = &layout->indexes[i];

		if ((change != UPDATED_IN_PAGE || cw_index_summarizes(index->info)) &&
			ExecQual(index->info->ii_PredicateState, context))
			unique &= add_index_entry(index, open, slot, layout->estate, change);
	}
	ResetExprContext(context);
	return unique;
}

static void
read_row(const Table *table, TupleTableSlot *slot, bool narrow, void *row)
{
	cw_row_read(table, slot, narrow, row);
	cw_hint_set(table, slot);
	if (table->hooks != NULL && !narrow)
		table->hooks->after_read((char *) row + table->hooks->offset);
}

static const void *
row_to_write(const Table *table, void *row)
{
	char *copy;

	if (table->hooks == NULL || !table->hooks->before_write((char *) row + table->hooks->offset))
		return row;
	copy = memcpy(palloc(table->row_size), row, table->row_size);
	table->hooks->leave_out(copy + table->hooks->offset);
	return copy;
}

static bool
write_row(Table *table, void *row, Change change)
{
	OpenTable *open = cw_table_open(table, RowExclusiveLock);
	Relation heap = open->heap;
	TupleTableSlot *slot = cw_slot_to_write(open);
	HeapTuple tuple;
	bool unique;

	cw_row_write(table, row_to_write(table, row), slot);
	tuple = heap_form_tuple(RelationGetDescr(heap), slot->tts_values, slot->tts_isnull);
	if (change < UPDATED)
		simple_heap_insert(heap, tuple);
	else
		cw_heap_update(heap, (ItemPointer) row, tuple);
	if (HeapTupleIsHeapOnly(tuple))
		change = UPDATED_IN_PAGE;
	*(ItemPointer) row = slot->tts_tid = tuple->t_self;
	cw_hint_set(table, slot);
	unique = add_index_entries(table->layout, open, slot, change);

	heap_freetuple(tuple);
	cw_table_close(open);
	CommandCounterIncrement();
	return unique;
}

bool
cw_table_try_insert(Table *table, void *row)
{
	return write_row(table, row, INSERTED_ON_TRIAL);
}

void
cw_table_insert(Table *table, void *row)
{
	write_row(table, row, INSERTED);
}

void
cw_table_update(Table *table, void *row)
{
	write_row(table, row, UPDATED);
}

void
cw_table_delete(Table *table, const void *row)
{
	OpenTable *open = cw_table_open(table, RowExclusiveLock);
	ItemPointerData tid = *(const ItemPointerData *) row;

	simple_heap_delete(open->heap, &tid);
	cw_table_close(open);
	CommandCounterIncrement();
	if (table->hooks != NULL)
		table->hooks->after_delete((const char *) row + table->hooks->offset);
}

static bool
lock_row(Table *table, const void *row, LockTupleMode mode, bool wait)
{
	OpenTable *open = cw_table_open(table, RowExclusiveLock);
	ItemPointerData tid = *(const ItemPointerData *) row;
	TM_FailureData failure;
	TM_Result result;

	result = table_tuple_lock(open->heap, &tid, GetActiveSnapshot(), cw_slot_to_read(open),
							  GetCurrentCommandId(true), mode, wait ? LockWaitBlock : LockWaitSkip,
							  0, &failure);
	cw_table_close(open);
	return result == TM_Ok;
}

bool
cw_table_lock(Table *table, const void *row, bool wait)
{
	return lock_row(table, row, LockTupleExclusive, wait);
}

bool
cw_table_try_keep(Table *table, const void *row)
{
	return lock_row(table, row, LockTupleKeyShare, false);
}

bool
cw_table_try_delete(Table *table, const void *row)
{
	if (!cw_table_lock(table, row, false))
		return false;
	cw_table_delete(table, row);
	return true;
}

/* The active snapshot, but seeing all that this transaction has written so far. */
static Snapshot
register_snapshot(void)
{
	Snapshot snapshot;

	PushCopiedSnapshot(GetActiveSnapshot());
	UpdateActiveSnapshotCommandId();
	snapshot = RegisterSnapshot(GetActiveSnapshot());
	PopActiveSnapshot();
	return snapshot;
}

bool
cw_table_is_own(Table *table, const void *row)
{
	OpenTable *open = cw_table_open(table, AccessShareLock);
	TupleTableSlot *slot = cw_slot_to_read(open);
	ItemPointerData tid = *(const ItemPointerData *) row;
	bool null;
	bool own = table_tuple_fetch_row_version(open->heap, &tid, SnapshotAny, slot) &&
			   TransactionIdIsCurrentTransactionId(DatumGetTransactionId(
				   slot_getsysattr(slot, MinTransactionIdAttributeNumber, &null)));

	cw_table_close(open);
	return own;
}

/* As an index scan would.  Otherwise the update that follows may find no room, and not be HOT. */
static void
prune_page(Relation heap, BlockNumber block)
{
	Buffer buffer = ReadBuffer(heap, block);

	heap_page_prune_opt(heap, buffer);
	ReleaseBuffer(buffer);
}

static bool
has_key(const Table *table, TupleTableSlot *slot, const RowKey *key)
{
	RowKey own = cw_row_key(table, slot);

	return own.id == key->id && own.step_id == key->step_id;
}

/* Given a key, it reads only the row that has it. */
static bool
fetch_row(Table *table, ItemPointer tid, const RowKey *key, void *row)
{
	OpenTable *open = cw_table_open(table, AccessShareLock);
	bool found = false;

	if (ItemPointerIsValid(tid) && cw_table_has_block(open, ItemPointerGetBlockNumber(tid)))
	{
		TupleTableSlot *slot = cw_slot_to_read(open);

		/* This copy need not be registered, since the active snapshot outlives it. */
		SnapshotData snapshot = *GetActiveSnapshot();

		snapshot.curcid = GetCurrentCommandId(false);
		prune_page(open->heap, ItemPointerGetBlockNumber(tid));
		found = table_tuple_fetch_row_version(open->heap, tid, &snapshot, slot) &&
				(key == NULL || has_key(table, slot, key));
		if (found && row != NULL)
			read_row(table, slot, false, row);
	}
	cw_table_close(open);
	return found;
}

bool
cw_table_fetch(Table *table, ItemPointer tid, void *row)
{
	return fetch_row(table, tid, NULL, row);
}

/* Makes the key for "(column, ...) >= (value, ...)", from index column "first" on. */
static void
make_row_bound(RowScan *scan, ScanKey header, int first, int nkeys, const Datum *keys)
{
	for (int i = first; i < nkeys; i++)
		ScanKeyEntryInitializeWithInfo(
			&scan->lower_bound[i], SK_ROW_MEMBER | (i == nkeys - 1 ? SK_ROW_END : 0),
			(AttrNumber) (i + 1), BTGreaterEqualStrategyNumber, InvalidOid,
			scan->index->rd_indcollation[i],
			index_getprocinfo(scan->index, (AttrNumber) (i + 1), BTORDER_PROC), keys[i]);

	*header = (ScanKeyData){.sk_flags = SK_ROW_HEADER,
							.sk_attno = (AttrNumber) (first + 1),
							.sk_strategy = BTGreaterEqualStrategyNumber,
							.sk_argument = PointerGetDatum(&scan->lower_bound[first])};
}

static RowScan *
begin_scan(Table *table, const char *index, int nequal, int nkeys, const Datum *keys, bool newest)
{
	RowScan *scan = palloc(sizeof(RowScan));
	ScanKeyData scankeys[CW_MAX_KEYS];
	int nscankeys = Min(nkeys, nequal + 1);
	IndexLayout *described;

	scan->direction = newest ? BackwardScanDirection : ForwardScanDirection;
	scan->newest = newest;
	scan->narrow = scan->stops = scan->at_dead_row = false;
	scan->context = CurrentMemoryContext;
	scan->row_context = NULL;
	scan->table = table;
	scan->heap = NULL;
	if (cw_layout_is_to_come(table))
		return scan;

	/*
	 * A scan is often followed by a write.  With only a reader's lock, we could
	 * hold an index that REINDEX waits for, while it holds the table against us.
	 */
	scan->heap = cw_layout_open(table, RowExclusiveLock);
	described = cw_layout_index(table, index);
	scan->index = index_open(described->relid, AccessShareLock);

	for (int i = 0; i < nscankeys; i++)
		ScanKeyEntryInitializeWithInfo(
			&scankeys[i], 0, (AttrNumber) (i + 1),
			i < nequal ? BTEqualStrategyNumber : BTGreaterEqualStrategyNumber, InvalidOid,
			scan->index->rd_indcollation[i],
			i < nequal ? &described->equal[i] : &described->at_least[i], keys[i]);
	if (newest && nkeys > nequal)
		ScanKeyInit(&scankeys[nequal], (AttrNumber) (nequal + 1), BTLessStrategyNumber, F_INT8LT,
					keys[nequal]);
	else if (nkeys > nscankeys)
		make_row_bound(scan, &scankeys[nequal], nequal, nkeys, keys);

	scan->snapshot = register_snapshot();
	scan->slot = table_slot_create(scan->heap, NULL);
	scan->desc = cw_index_beginscan(scan->heap, scan->index, newest ? SnapshotAny : scan->snapshot,
									nscankeys);
	index_rescan(scan->desc, scankeys, nscankeys, NULL, 0);
	return scan;
}

RowScan *
cw_scan_begin(Table *table, const char *index, int nequal, int nkeys, const Datum *keys)
{
	return begin_scan(table, index, nequal, nkeys, keys, false);
}

RowScan *
cw_scan_newest(Table *table, const char *index, int nequal, int nkeys, const Datum *keys)
{
	Assert(nkeys == nequal || nkeys == nequal + 1);
	return begin_scan(table, index, nequal, nkeys, keys, true);
}

/* Of a version that was just found not to be visible, which set its hint bits if it could. */
static bool
is_deleted(TupleTableSlot *slot)
{
	BufferHeapTupleTableSlot *in_buffer = (BufferHeapTupleTableSlot *) slot;
	HeapTupleHeader header = in_buffer->base.tuple->t_data;
	bool deleted;

	LockBuffer(in_buffer->buffer, BUFFER_LOCK_SHARE);
	deleted = HeapTupleHeaderXminCommitted(header) &&
			  ItemPointerEquals(&header->t_ctid, &slot->tts_tid) &&
			  (header->t_infomask & (HEAP_XMAX_IS_MULTI | HEAP_XMAX_LOCK_ONLY)) == 0 &&
			  ((header->t_infomask & HEAP_XMAX_COMMITTED) != 0 ||
			   TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmax(header)));
	LockBuffer(in_buffer->buffer, BUFFER_LOCK_UNLOCK);
	return deleted;
}

RowScan *
cw_scan_with_stops(RowScan *scan)
{
	Assert(!scan->newest);
	scan->stops = scan->heap != NULL;
	if (scan->stops)
	{
		/* A row that has been pruned has its keys only in the index. */
		scan->desc->xs_want_itup = true;
		index_rescan(scan->desc, NULL, scan->desc->numberOfKeys, NULL, 0);
	}
	return scan;
}

int64
cw_scan_key(RowScan *scan, int column)
{
	TupleDesc columns = scan->desc->xs_itupdesc;
	bool null;
	Datum key = index_getattr(scan->desc->xs_itup, column + 1, columns, &null);

	return TupleDescAttr(columns, column)->attlen == sizeof(int64) ? DatumGetInt64(key)
																   : DatumGetInt32(key);
}

static bool
next_stop(RowScan *scan)
{
	for (int dead = 1; index_getnext_tid(scan->desc, scan->direction) != NULL; dead++)
	{
		scan->at_dead_row = !index_fetch_heap(scan->desc, scan->slot);
		if (!scan->at_dead_row || dead == CW_DEAD_ROWS_PER_STOP)
			return true;
	}
	return false;
}

static bool
next_visible(RowScan *scan)
{
	while (scan->heap != NULL && index_getnext_slot(scan->desc, scan->direction, scan->slot))
	{
		if (!scan->newest || table_tuple_satisfies_snapshot(scan->heap, scan->slot, scan->snapshot))
			return true;
		if (is_deleted(scan->slot))
			break;
	}
	return false;
}

RowScan *
cw_scan_row_by_row(RowScan *scan)
{
	scan->row_context =
		AllocSetContextCreate(scan->context, "cron_workflow row", ALLOCSET_DEFAULT_SIZES);
	return scan;
}

bool
cw_scan_next(RowScan *scan, void *row)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->context);
	bool found;

	CHECK_FOR_INTERRUPTS();
	found = scan->stops ? next_stop(scan) : next_visible(scan);
	if (scan->row_context != NULL)
		MemoryContextReset(scan->row_context);
	MemoryContextSwitchTo(scan->row_context != NULL ? scan->row_context : caller);
	if (found && row != NULL && !scan->at_dead_row)
		read_row(scan->table, scan->slot, scan->narrow, row);
	return found;
}

void
cw_scan_end(RowScan *scan)
{
	if (scan->row_context != NULL)
	{
		MemoryContextSwitchTo(scan->context);
		MemoryContextDelete(scan->row_context);
	}
	if (scan->heap != NULL)
	{
		index_endscan(scan->desc);
		ExecDropSingleTupleTableSlot(scan->slot);
		UnregisterSnapshot(scan->snapshot);
		index_close(scan->index, NoLock);
		table_close(scan->heap, NoLock);
	}
	pfree(scan);
}

bool
cw_scan_first_narrowly(RowScan *scan, void *row)
{
	bool found;

	scan->narrow = true;
	found = cw_scan_next(scan, row);
	cw_scan_end(scan);
	return found;
}

/* This does not fetch what is in the TOAST table. */
static Size
stored_size(TupleTableSlot *slot)
{
	Size size = 0;

	for (int i = 0; i < slot->tts_nvalid; i++)
	{
		if (!slot->tts_isnull[i] && TupleDescAttr(slot->tts_tupleDescriptor, i)->attlen == -1)
			size += toast_datum_size(slot->tts_values[i]);
	}
	return size;
}

bool
cw_scan_delete_some(RowScan *scan)
{
	void *row = palloc(scan->table->row_size);
	Size bytes = 0;
	int rows = 0;
	bool more;

	scan->narrow = true;
	while ((more = cw_scan_next(scan, row)) && rows++ < ROWS_DELETED_AT_ONCE &&
		   bytes < BYTES_DELETED_AT_ONCE)
	{
		bytes += stored_size(scan->slot);
		cw_table_delete(scan->table, row);
	}
	cw_scan_end(scan);
	pfree(row);
	return !more;
}

static bool
find_by_hint(Table *table, int nkeys, const Datum *keys, void *row)
{
	RowKey key = {DatumGetInt64(keys[0]), nkeys > 1 ? DatumGetInt32(keys[1]) : 0};
	ItemPointer hint = cw_hint_get(table, key);

	return ItemPointerIsValid(hint) && fetch_row(table, hint, &key, row);
}

bool
cw_table_find(Table *table, const char *index, int nkeys, const Datum *keys, void *row)
{
	RowScan *scan;
	bool found;

	if (index == CW_PRIMARY_KEY && table->hints != NULL && find_by_hint(table, nkeys, keys, row))
		return true;
	scan = cw_scan_begin(table, index, nkeys, nkeys, keys);

	/* An old snapshot keeps every version of the row, and the live one is usually the last. */
	if (scan->heap != NULL && nkeys == IndexRelationGetNumberOfKeyAttributes(scan->index))
		scan->direction = BackwardScanDirection;
	found = cw_scan_next(scan, row);
	cw_scan_end(scan);
	return found;
}

Oid
cw_table_relid(Table *table)
{
	table_close(cw_layout_open(table, AccessShareLock), NoLock);
	return table->layout->relid;
}

Oid
cw_table_extension(Table *table)
{
	table_close(cw_layout_open(table, RowExclusiveLock), NoLock);
	return table->layout->extension;
}

bool
cw_table_is_older(Table *table)
{
	if (cw_layout_is_to_come(table))
		return true;
	cw_table_relid(table);
	return table->layout->older;
}
