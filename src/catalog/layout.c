/*
 * layout.c
 *		Finds a table, its columns and its indexes, and remembers them.
 *
 * Columns are found by name and their types are checked.  A schema newer than
 * the library is refused.  An older one is served as far as it goes, on a
 * standby and until the scheduler has updated it: a column that it lacks reads
 * as NULL and a table as empty, and only to store something there is an error.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "parser/parse_relation.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "catalog/layout.h"
#include "catalog/version.h"
#include "ipc/shmem.h"
#include "util/errors.h"

static TableLayout *layouts;

static void
invalidate(Datum argument, Oid relid)
{
	for (TableLayout *layout = layouts; layout != NULL; layout = layout->next)
	{
		if (!OidIsValid(relid) || layout->relid == relid)
			layout->valid = false;
	}
}

static TableLayout *
new_layout(void)
{
	TableLayout *layout = MemoryContextAllocZero(TopMemoryContext, sizeof(TableLayout));

	layout->context =
		AllocSetContextCreate(TopMemoryContext, "cron_workflow table", ALLOCSET_SMALL_SIZES);
	if (layouts == NULL)
		CacheRegisterRelcacheCallback(invalidate, (Datum) 0);
	layout->next = layouts;
	layouts = layout;
	return layout;
}

static bool
type_matches(ColumnType type, Form_pg_attribute attribute)
{
	static const Oid types[] = {
		[COL_BOOL] = BOOLOID,	   [COL_INT4] = INT4OID,		[COL_INT8] = INT8OID,
		[COL_WORD] = TEXTOID,	   [COL_TIME] = TIMESTAMPTZOID, [COL_DURATION] = INTERVALOID,
		[COL_TEXT] = TEXTOID,	   [COL_JSONB] = JSONBOID,		[COL_TOASTED] = JSONBOID,
		[COL_SHORT_TEXT] = TEXTOID};

	if (type == COL_OID)
		return attribute->attbyval && attribute->attlen == sizeof(Oid);
	return attribute->atttypid == types[type] ||
		   (type == COL_TOASTED && type_is_array(attribute->atttypid));
}

static void
find_columns(const Table *table, Relation heap, bool older)
{
	for (int i = 0; table->columns[i].name != NULL; i++)
	{
		const Column *column = &table->columns[i];
		int position = attnameAttNum(heap, column->name, false) - 1;

		if (i >= CW_MAX_COLUMNS)
			elog(ERROR, "table \"%s\" has too many columns", table->name);
		table->layout->position[i] = position;
		if (position < 0 && older)
			continue;
		if (position < 0 || heap->rd_rel->relam != HEAP_TABLE_AM_OID ||
			!type_matches(column->type, TupleDescAttr(heap->rd_att, position)))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("column \"%s\" of table \"%s.%s\" is not as this library expects",
						   column->name, CW_SCHEMA, table->name));
		table->layout->nullable[i] = !TupleDescAttr(heap->rd_att, position)->attnotnull;
	}
}

static void
find_operator(Relation index, int column, StrategyNumber strategy, FmgrInfo *function)
{
	Oid type = index->rd_opcintype[column];

	fmgr_info(
		get_opcode(get_opfamily_member(index->rd_opfamily[column], type, type, (int16) strategy)),
		function);
}

/* Any index that an administrator has added is kept up to date like ours. */
static void
describe_index(IndexLayout *described, Oid relid, EState *estate)
{
	Relation index = index_open(relid, AccessShareLock);
	int nkeys = Min(IndexRelationGetNumberOfKeyAttributes(index), CW_MAX_KEYS);

	described->relid = relid;
	described->name = pstrdup(RelationGetRelationName(index));
	described->primary = index->rd_index->indisprimary;
	described->info = BuildIndexInfo(index);
	described->info->ii_PredicateState = ExecPrepareQual(described->info->ii_Predicate, estate);
	for (int i = 0; i < nkeys && index->rd_rel->relam == BTREE_AM_OID; i++)
	{
		find_operator(index, i, BTEqualStrategyNumber, &described->equal[i]);
		find_operator(index, i, BTGreaterEqualStrategyNumber, &described->at_least[i]);
	}
	index_close(index, AccessShareLock);
}

static void
find_indexes(TableLayout *layout, Relation heap)
{
	List *relids = RelationGetIndexList(heap);
	MemoryContext caller = MemoryContextSwitchTo(layout->context);

	layout->estate = CreateExecutorState();
	layout->nindexes = list_length(relids);
	layout->indexes = palloc0(layout->nindexes * sizeof(IndexLayout));
	for (int i = 0; i < layout->nindexes; i++)
		describe_index(&layout->indexes[i], list_nth_oid(relids, i), layout->estate);
	MemoryContextSwitchTo(caller);
}

/* By name, with no need for USAGE on the schema.  InvalidOid if it is gone. */
static Oid
look_up(const Table *table)
{
	return get_relname_relid(table->name, get_namespace_oid(CW_SCHEMA, true));
}

static Relation
rebuild(Table *table, LOCKMODE lockmode)
{
	TableLayout *layout = table->layout;
	Relation heap = try_table_open(look_up(table), lockmode);
	Installed installed = cw_installed("cron_workflow");

	if (installed.age == SCHEMA_NEWER || (installed.age == SCHEMA_OLDER && heap == NULL))
		cw_require_current_schema();

	/* Someone else's table of the same name must never be taken for ours. */
	layout->extension = installed.id;
	layout->older = installed.age == SCHEMA_OLDER;
	if (heap == NULL || !OidIsValid(layout->extension) ||
		getExtensionOfObject(RelationRelationId, RelationGetRelid(heap)) != layout->extension)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table \"%s.%s\" of extension \"cron_workflow\" does not exist", CW_SCHEMA,
					   table->name));

	layout->relid = RelationGetRelid(heap);
	MemoryContextReset(layout->context);

	/* Set first, so that an invalidation that arrives meanwhile is not lost. */
	layout->valid = true;
	PG_TRY();
	{
		find_columns(table, heap, installed.age == SCHEMA_OLDER);
		find_indexes(layout, heap);
	}
	PG_CATCH();
	{
		layout->valid = false;
		PG_RE_THROW();
	}
	PG_END_TRY();
	return heap;
}

Relation
cw_layout_open(Table *table, LOCKMODE lockmode)
{
	/* An error would leave buffers pinned, or keep every other process waiting for our lock. */
	Assert(!cw_is_catching());
	Assert(!cw_is_preloaded() || !cw_lock_is_held());

	if (table->layout == NULL)
	{
		void *empty_row = MemoryContextAlloc(TopMemoryContext, table->row_size);

		cw_row_init(table, empty_row);
		table->layout = new_layout();
		table->layout->empty_row = empty_row;
	}

	/* Taking the lock reads the invalidations that would make it stale. */
	if (table->layout->valid)
		LockRelationOid(table->layout->relid, lockmode);
	if (table->layout->valid)
		return table_open(table->layout->relid, NoLock);
	return rebuild(table, lockmode);
}

bool
cw_layout_is_to_come(const Table *table)
{
	return (table->layout == NULL || !table->layout->valid) && !OidIsValid(look_up(table)) &&
		   cw_installed("cron_workflow").age == SCHEMA_OLDER;
}

IndexLayout *
cw_layout_index(const Table *table, const char *name)
{
	for (int i = 0; i < table->layout->nindexes; i++)
	{
		IndexLayout *index = &table->layout->indexes[i];

		if (name == CW_PRIMARY_KEY ? index->primary : strcmp(index->name, name) == 0)
			return index;
	}
	cw_require_current_schema();
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			name == CW_PRIMARY_KEY
				? errmsg("table \"%s.%s\" has no primary key", CW_SCHEMA, table->name)
				: errmsg("index \"%s.%s\" does not exist", CW_SCHEMA, name));
}
