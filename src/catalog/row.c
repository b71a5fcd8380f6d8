/*
 * row.c
 *		Converts between row structs and the values of a tuple.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/timestamp.h"

#include "action/policy.h"
#include "catalog/layout.h"
#include "catalog/version.h"
#include "compat.h"
#include "util/clock.h"

#define FIELD(type) (*(type *) field)

void
cw_row_init(const Table *table, void *row)
{
	memset(row, 0, table->row_size);
	for (const Column *column = table->columns; column->name != NULL; column++)
	{
		void *field = (char *) row + column->offset;

		if (column->type == COL_TIME)
			FIELD(TimestampTz) = CW_NO_TIME;
		else if (column->type == COL_DURATION)
			FIELD(int64) = CW_NO_DURATION;
		else if (column->type == COL_WORD)
			FIELD(int) = -1;
	}
}

Size
cw_row_values_size(const Table *table, const void *row)
{
	Size size = 0;

	for (const Column *column = table->columns; column->name != NULL; column++)
	{
		const void *field = (const char *) row + column->offset;

		if ((column->type == COL_SHORT_TEXT || column->type == COL_TEXT) && FIELD(char *const))
			size += strlen(FIELD(char *const));
		else if (column->type == COL_JSONB && FIELD(Jsonb *const) != NULL)
			size += VARSIZE(FIELD(Jsonb *const));
		else if (column->type == COL_TOASTED && FIELD(const Datum) != (Datum) 0)
			size += toast_raw_datum_size(FIELD(const Datum));
	}
	return size;
}

void
cw_row_copy(const Table *table, const void *row, void *copy)
{
	memcpy(copy, row, table->row_size);
	for (const Column *column = table->columns; column->name != NULL; column++)
	{
		void *field = (char *) copy + column->offset;

		if ((column->type == COL_SHORT_TEXT || column->type == COL_TEXT) && FIELD(char *) != NULL)
			FIELD(char *) = pstrdup(FIELD(char *));
		else if (column->type == COL_JSONB && FIELD(Jsonb *) != NULL)
			FIELD(Jsonb *) = DatumGetJsonbPCopy(JsonbPGetDatum(FIELD(Jsonb *)));
		else if (column->type == COL_TOASTED && FIELD(Datum) != (Datum) 0)
			FIELD(Datum) = datumCopy(FIELD(Datum), false, -1);
	}
}

static int
read_word(const Column *column, Datum value)
{
	text *word = DatumGetTextPP(value);
	size_t length = VARSIZE_ANY_EXHDR(word);

	for (int i = 0; column->words[i] != NULL; i++)
	{
		if (strncmp(column->words[i], VARDATA_ANY(word), length) == 0 &&
			column->words[i][length] == '\0')
			return i;
	}
	ereport(
		ERROR, errcode(ERRCODE_DATA_CORRUPTED),
		errmsg("unexpected value \"%s\" in column \"%s\"", text_to_cstring(word), column->name));
}

static void
read_field(const Column *column, Datum value, void *field)
{
	switch (column->type)
	{
		case COL_BOOL:
			FIELD(bool) = DatumGetBool(value);
			break;
		case COL_INT4:
		case COL_OID:
			FIELD(int32) = DatumGetInt32(value);
			break;
		case COL_INT8:
		case COL_TIME:
			FIELD(int64) = DatumGetInt64(value);
			break;
		case COL_DURATION:
			FIELD(int64) = (int64) cw_interval_length(DatumGetIntervalP(value));
			break;
		case COL_WORD:
			FIELD(int) = read_word(column, value);
			break;
		case COL_SHORT_TEXT:
		case COL_TEXT:
			FIELD(char *) = TextDatumGetCString(value);
			break;
		case COL_JSONB:
			FIELD(Jsonb *) = DatumGetJsonbPCopy(value);
			break;
		case COL_TOASTED:
			FIELD(Datum) = datumCopy(value, false, -1);
			break;
	}
}

void
cw_row_read(const Table *table, TupleTableSlot *slot, bool narrow, void *row)
{
	memcpy(row, table->layout->empty_row, table->row_size);
	*(ItemPointer) row = slot->tts_tid;
	slot_getallattrs(slot);
	for (int i = 0; table->columns[i].name != NULL; i++)
	{
		const Column *column = &table->columns[i];
		int position = table->layout->position[i];

		if (position >= 0 && !slot->tts_isnull[position] && !(narrow && column->type >= COL_TEXT))
			read_field(column, slot->tts_values[position], (char *) row + column->offset);
		else if (position < 0 && column->first_is_default)
			*(int *) ((char *) row + column->offset) = 0;
	}
}

static Datum
duration_datum(int64 duration)
{
	Interval *interval = palloc0(sizeof(Interval));

	interval->day = (int32) (duration / USECS_PER_DAY);
	interval->time = duration % USECS_PER_DAY;
	return IntervalPGetDatum(interval);
}

/* Sets *value, unless the field stands for NULL. */
static bool
write_field(const Column *column, bool nullable, const void *field, Datum *value)
{
	switch (column->type)
	{
		case COL_BOOL:
			*value = BoolGetDatum(FIELD(const bool));
			return true;
		case COL_INT4:
			*value = Int32GetDatum(FIELD(const int32));
			return !nullable || FIELD(const int32) != 0;
		case COL_OID:
			*value = ObjectIdGetDatum(FIELD(const Oid));
			return !nullable || OidIsValid(FIELD(const Oid));
		case COL_INT8:
		case COL_TIME:
			*value = Int64GetDatum(FIELD(const int64));
			return !nullable || FIELD(const int64) != (column->type == COL_TIME ? CW_NO_TIME : 0);
		case COL_DURATION:
			*value = FIELD(const int64) < 0 ? (Datum) 0 : duration_datum(FIELD(const int64));
			break;
		case COL_WORD:
			*value = FIELD(const int) < 0 ? (Datum) 0
										  : CStringGetTextDatum(column->words[FIELD(const int)]);
			break;
		case COL_SHORT_TEXT:
		case COL_TEXT:
			*value = FIELD(char *const) ? CStringGetTextDatum(FIELD(char *const)) : (Datum) 0;
			break;
		case COL_JSONB:
			*value = PointerGetDatum(FIELD(Jsonb *const));
			break;
		case COL_TOASTED:
			*value = FIELD(const Datum);
			break;
	}
	if (*value == (Datum) 0 && !nullable)
		elog(ERROR, "column \"%s\" must not be null", column->name);
	return *value != (Datum) 0;
}

/* An older schema has no place for this field, so it must have nothing that matters. */
static void
skip_field(const Column *column, const void *field)
{
	Datum value;

	if (column->optional || (column->first_is_default && FIELD(const int) == 0))
		return;
	if (write_field(column, true, field, &value) && value != (Datum) 0)
	{
		cw_require_current_schema();
		elog(ERROR, "column \"%s\" is missing", column->name);
	}
}

void
cw_row_write(const Table *table, const void *row, TupleTableSlot *slot)
{
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts * sizeof(bool));
	for (int i = 0; table->columns[i].name != NULL; i++)
	{
		const Column *column = &table->columns[i];
		int position = table->layout->position[i];
		const char *field = (const char *) row + column->offset;

		if (position < 0)
			skip_field(column, field);
		else
			slot->tts_isnull[position] = !write_field(column, table->layout->nullable[i], field,
													  &slot->tts_values[position]);
	}
	ExecStoreVirtualTuple(slot);
}
