/*
 * hints.c
 *		Remembers where this process last saw the rows of a table.
 *
 * The scheduler reads the same rows pass after pass, and going straight to one
 * costs much less than searching the primary key.  It also avoids the versions
 * that an old snapshot keeps, through all of which the index would lead.
 */
#include "postgres.h"

#include "catalog/layout.h"

/* Ids are consecutive, so this keeps the recent ones apart, with room for a few steps each. */
static uint64
key_number(RowKey key)
{
	return (uint64) key.id * 7 + (uint32) key.step_id;
}

RowKey
cw_row_key(const Table *table, TupleTableSlot *slot)
{
	const IndexInfo *primary = cw_layout_index(table, CW_PRIMARY_KEY)->info;
	RowKey key = {0};
	bool null;

	key.id = DatumGetInt64(slot_getattr(slot, primary->ii_IndexAttrNumbers[0], &null));
	if (primary->ii_NumIndexKeyAttrs > 1)
		key.step_id = DatumGetInt32(slot_getattr(slot, primary->ii_IndexAttrNumbers[1], &null));
	return key;
}

void
cw_hint_set(const Table *table, TupleTableSlot *slot)
{
	uint64 number;

	if (table->hints == NULL)
		return;
	number = key_number(cw_row_key(table, slot));
	table->hints[number % CW_HINTS] = (RowHint){slot->tts_tid, (uint16) (number / CW_HINTS)};
}

ItemPointer
cw_hint_get(const Table *table, RowKey key)
{
	uint64 number = key_number(key);
	RowHint *hint = &table->hints[number % CW_HINTS];

	return hint->tag == (uint16) (number / CW_HINTS) ? &hint->tid : NULL;
}
