/*
 * groups.c
 *		What a pass knows of the queues and groups that it has touched.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "ipc/claims.h"
#include "ipc/shmem.h"
#include "scheduler/fronts.h"
#include "scheduler/groups.h"
#include "scheduler/pass.h"

/* A higher rate is served several claims at a time, since each pass costs a flush. */
#define SHORTEST_WAIT (4 * CW_MSEC)

/* All of it goes with the transaction or subtransaction, if that fails. */
static MemoryContext context;
static HTAB *groups_by_id;
static List *groups; /* in the order in which they were touched */
static List *wholes;

static void
forget(void *argument)
{
	context = NULL;
	groups = wholes = NIL;
}

static void
begin(void)
{
	MemoryContextCallback *callback;

	context = AllocSetContextCreate(CurTransactionContext, "cron_workflow groups",
									ALLOCSET_DEFAULT_SIZES);
	callback = MemoryContextAllocZero(context, sizeof(MemoryContextCallback));
	callback->func = forget;
	MemoryContextRegisterResetCallback(context, callback);
	groups_by_id = cw_group_table_create(sizeof(Group), context);
}

/*
 * Brings the use of a rate up to date from the claims in shared memory.  None is
 * missed, since a claim is freed only after a pass that has touched its group.
 */
static void
count_starts(Group *group, int64 spacing)
{
	QueueState *state = &group->state;
	TimestampTz counted_until;
	int32 withdrawn;
	ListCell *cell;

	cw_rate_set_spacing(&state->use, spacing, cw_pass.time);
	if (spacing == 0)
		return;

	/* Claims that were lost in a restart may have started at its last moment. */
	if (state->epoch != cw_epoch())
	{
		cw_rate_note_starts(&state->use, state->use.unstarted, cw_pass.time);
		state->use.unstarted = 0;
	}
	state->epoch = cw_epoch();

	/* Those that have neither started since nor are still waiting. */
	withdrawn = state->use.unstarted;
	state->use.unstarted = 0;
	counted_until = state->use.last_start;
	foreach(cell, group->whole->starts)
	{
		const ClaimStart *start = lfirst(cell);

		if (!state->whole && start->group_hash != state->hash)
			continue;
		if (start->started_at == CW_NO_TIME)
			state->use.unstarted++;
		else if (start->started_at > counted_until)
		{
			cw_rate_note_starts(&state->use, 1, start->started_at);
			state->use.last_start = start->started_at;
			withdrawn--;
		}
	}
	cw_rate_note_withdrawn(&state->use, withdrawn - state->use.unstarted);
}

static Group *
get_whole(int64 queue_id)
{
	ListCell *cell;
	Group *whole;
	Queue *queue;

	foreach(cell, wholes)
	{
		if (((Group *) lfirst(cell))->id.queue_id == queue_id)
			return lfirst(cell);
	}
	whole = palloc0(sizeof(Group));
	whole->id.queue_id = queue_id;
	whole->whole = whole;
	whole->queue = queue = palloc(sizeof(Queue));
	cw_queue_load(queue_id, queue);
	cw_queue_state_load(queue_id, NULL, &whole->stored);
	whole->state = whole->stored;
	if (queue->whole.spacing != 0 || queue->group.spacing != 0)
		whole->starts = cw_claims_of_queue(cw_pass.database, queue_id);
	count_starts(whole, queue->whole.spacing);
	wholes = lappend(wholes, whole);
	return whole;
}

static Group *
get_group(GroupId id)
{
	bool found;
	Group *group = hash_search(groups_by_id, &id, HASH_ENTER, &found);

	if (found)
		return group;
	group->id.key = pstrdup(id.key);
	group->not_before = DT_NOBEGIN;
	group->touched_by = (RowId){ROW_NONE};
	group->whole = get_whole(id.queue_id);
	group->queue = group->whole->queue;
	cw_queue_state_load(id.queue_id, group->id.key, &group->stored);
	group->state = group->stored;
	count_starts(group, group->queue->group.spacing);
	groups = lappend(groups, group);
	return group;
}

Group *
cw_group_get(GroupId id)
{
	MemoryContext caller;
	Group *group;

	if (context == NULL)
		begin();
	caller = MemoryContextSwitchTo(context);
	group = id.key != NULL ? get_group(id) : get_whole(id.queue_id);
	if (cw_pass.database->current_row.kind != ROW_NONE)
		group->touched_by = group->whole->touched_by = cw_pass.database->current_row;
	MemoryContextSwitchTo(caller);
	return group;
}

TimestampTz
cw_group_open_at(const Group *group, TimestampTz now)
{
	TimestampTz at;

	if ((group->state.whole && group->queue->suspended) ||
		cw_queue_is_full(group->queue, &group->state))
		return DT_NOEND;
	at = cw_queue_next_claim(group->queue, &group->state, now);
	return at > now ? Max(at, cw_pass.time + SHORTEST_WAIT) : at;
}

/*
 * The group's position stays at the entry that is set aside, so that it is found
 * again once that ends.  If no other is left, it remains the next.
 */
static void
pass_over_set_aside(const Group *group, Entry *next)
{
	Entry entry;

	if (cw_first_entry_not_set_aside(cw_line_scan_by_age(group->id, group->state.from), &entry))
		*next = entry;
}

/* Finds the entry that is next, whatever the limits. */
static bool
find_next(Group *group, Entry *next)
{
	bool found;

	if (group->queue->ordered)
		return cw_line_first_in_order(group->id, next);
	found = group->state.from.due_at != DT_NOEND &&
			cw_scan_first_narrowly(cw_line_scan_by_age(group->id, group->state.from), next);
	group->state.from = found ? cw_line_place(next) : CW_LINE_END;
	if (found && cw_row_is_set_aside((RowId){ROW_RUN, 0, next->run.run_id}))
		pass_over_set_aside(group, next);
	return found;
}

TimestampTz
cw_group_next(Group *group, TimestampTz now, Entry *next)
{
	TimestampTz open_at = cw_group_open_at(group, now);

	if (open_at == DT_NOEND || !find_next(group, next) || next->stage != STAGE_IN_LINE)
		return DT_NOEND;
	return Max(open_at, Max(next->due_at, group->not_before));
}

void
cw_entry_enter_limits(Entry *entry)
{
	Group *group = cw_group_get(cw_group_of(entry));

	Assert(entry->stage == STAGE_IN_LINE);
	entry->stage = STAGE_ADMITTED;
	group->state.running++;
	group->whole->state.running++;
}

static void
leave(const Entry *entry)
{
	Group *group;

	if (entry->queue_id == 0)
		return;
	group = cw_group_get(cw_group_of(entry));
	if (entry->stage == STAGE_ADMITTED)
	{
		Assert(group->state.running > 0 && group->whole->state.running > 0);
		group->state.running--;
		group->whole->state.running--;
	}
}

void
cw_entry_leave_queue(Entry *entry)
{
	leave(entry);
	if (entry->queue_id != 0)
		entry->stage = STAGE_LATER;
}

void
cw_entry_delete(const Entry *entry)
{
	leave(entry);

	/* An unwritten entry can end without ever having a row. */
	if (ItemPointerIsValid(&entry->tid))
		cw_table_delete(&cw_entry_table, entry);
}

/* A row that has nothing to start stays only while it has something to remember. */
static bool
plan_upkeep(QueueState *state, TimestampTz now)
{
	TimestampTz unused_at = cw_rate_unused_at(&state->use);

	state->lane = (LaneId){.number = CW_LANE_UPKEEP};
	state->turn_at = CW_NO_TIME;
	if (state->review_from != NULL)
		state->turn_at = now;
	else if (state->running == 0 && unused_at > now)
		state->turn_at = unused_at;
	return state->running > 0 || state->turn_at != CW_NO_TIME;
}

/* A group that was waiting for its turn keeps its place, and any other goes to the back. */
static bool
plan_turn(Group *group, TimestampTz now)
{
	QueueState *state = &group->state;
	Entry next;
	TimestampTz ready_at = cw_group_next(group, now, &next);

	if (ready_at == DT_NOEND)
	{
		/* Behind a retry there may be entries in line, and only "from" remembers them. */
		bool held = state->running == 0 && group->queue->ordered && find_next(group, &next);
		bool needed = plan_upkeep(state, now);

		return needed || held;
	}
	if (ready_at > now)
		state->turn_at = ready_at;
	else if (state->turn_at == CW_NO_TIME || state->turn_at > now ||
			 state->lane.number == CW_LANE_UPKEEP)
		state->turn_at = now;
	state->lane = cw_entry_lane(&next);
	return true;
}

static bool
was_quiet(const Group *group)
{
	const QueueState *stored = &group->stored;

	return stored->running == 0 &&
		   (stored->turn_at == CW_NO_TIME || stored->lane.number == CW_LANE_UPKEEP);
}

static void
store(Group *group, bool needed)
{
	QueueState *state = &group->state;

	if (!needed)
	{
		if (ItemPointerIsValid(&state->tid))
			cw_table_delete(&cw_queue_state_table, state);
		return;
	}
	if (!ItemPointerIsValid(&state->tid))
		cw_table_insert(&cw_queue_state_table, state);
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): at worst a needless write */
	else if (memcmp(state, &group->stored, sizeof(QueueState)) != 0)
		cw_table_update(&cw_queue_state_table, state);
	if (state->turn_at != CW_NO_TIME)
		cw_front_note_turn(state)->has_newcomer |= was_quiet(group);
}

/* A short wait is sat out.  Otherwise each pass that settles a claim would make one more. */
static void
plan_opening(const Group *whole, TimestampTz now)
{
	BusyQueue *queue = cw_busy_queue(whole->id.queue_id);
	TimestampTz at = cw_group_open_at(whole, now);

	if (queue->open_at > now && queue->open_at <= now + SHORTEST_WAIT && at != DT_NOEND)
		return;
	queue->open_at = at;
}

static RowId
enter_group(const Group *group)
{
	return cw_row_enter(group->touched_by.kind != ROW_NONE ? group->touched_by
														   : cw_pass.database->current_row);
}

void
cw_groups_write(void)
{
	MemoryContext caller;
	ListCell *cell;

	if (context == NULL)
		return;
	caller = MemoryContextSwitchTo(context);
	foreach(cell, groups)
	{
		RowId outer = enter_group(lfirst(cell));

		CHECK_FOR_INTERRUPTS();
		store(lfirst(cell), plan_turn(lfirst(cell), GetCurrentTimestamp()));
		cw_row_leave(outer);
	}
	foreach(cell, wholes)
	{
		Group *whole = lfirst(cell);
		TimestampTz now = GetCurrentTimestamp();
		RowId outer = enter_group(whole);

		store(whole, plan_upkeep(&whole->state, now));
		plan_opening(whole, now);
		cw_row_leave(outer);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}
