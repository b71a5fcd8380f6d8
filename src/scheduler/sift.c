/*
 * sift.c
 *		Moves other hosts' requests out of a lane that a slow host has clogged.
 *
 * A lane is a hash of the host, so two hosts can share one.  That does no harm
 * until one of them keeps the window full, and so nothing is done until then.
 */
#include "postgres.h"

#include "action/http_action.h"
#include "ipc/claims.h"
#include "scheduler/groups.h"
#include "scheduler/guard.h"
#include "scheduler/sift.h"

typedef struct Sifting
{
	Entry entry;
	bool found_host;
	uint32 slow_host;
} Sifting;

static void
read_slow_host(void *argument)
{
	Sifting *sifting = argument;

	sifting->found_host =
		cw_entry_get(sifting->entry.run.run_id, sifting->entry.step_id, &sifting->entry) &&
		sifting->entry.run.kind == ACTION_HTTP;
	if (sifting->found_host)
		sifting->slow_host = cw_http_action_host(DatumGetJsonbP(sifting->entry.run.action));
}

static void
move_if_other_host(void *argument)
{
	Sifting *sifting = argument;
	Entry *entry = &sifting->entry;
	uint32 host;

	if (!cw_table_fetch(&cw_entry_table, &entry->tid, entry))
		return;
	host = cw_http_action_host(DatumGetJsonbP(entry->run.action));
	if (host != sifting->slow_host && cw_table_lock(&cw_entry_table, entry, false))
	{
		entry->lane = cw_other_http_lane(host, entry->lane);
		cw_entry_save(entry);
	}
}

static void
do_entry(LaneId lane, void (*work)(void *), Sifting *sifting)
{
	(void) cw_row_do((RowId){ROW_RUN, sifting->entry.step_id, sifting->entry.run.run_id},
					 lane.owner, work, sifting);
}

/* It is the host of the oldest claim, at any priority. */
static bool
find_slow_host(LaneId lane, Sifting *sifting)
{
	ListCell *cell;

	sifting->found_host = false;
	foreach(cell, cw_claims_of_passes(cw_pass.database))
	{
		const Claim *claim = lfirst(cell);

		if (claim->lane.owner != lane.owner || claim->lane.number != lane.number)
			continue;
		sifting->entry.run.run_id = claim->run_id;
		sifting->entry.step_id = claim->step_id;
		do_entry(lane, read_slow_host, sifting);
		if (sifting->found_host)
			return true;
	}
	return false;
}

Position
cw_sift_entries(LaneId lane, Position from)
{
	Position left = CW_POSITION_NONE;
	Sifting sifting;
	Entry *entry = &sifting.entry;
	RowScan *scan;

	if (!find_slow_host(lane, &sifting))
		return left;
	scan = cw_scan_row_by_row(cw_entry_scan_lane(lane, from));
	scan->narrow = true;
	while (left.time == DT_NOEND && cw_scan_next(scan, entry))
	{
		if (entry->due_at > cw_pass.time || !cw_owner_has_time(lane.owner))
			left = cw_entry_position(entry);
		else if (entry->claim == 0)
			do_entry(lane, move_if_other_host, &sifting);
	}
	cw_scan_end(scan);
	return left;
}

/* A group follows its next entry to the other lane as it is written. */
Position
cw_sift_groups(const Front *front)
{
	Position left = CW_POSITION_NONE;
	int budget = CW_BATCH;
	Sifting sifting;
	QueueState state;
	RowScan *scan;

	if (!find_slow_host(front->lane, &sifting))
		return left;
	scan = cw_scan_row_by_row(
		cw_queue_state_scan_turns(front->key.queue_id, front->lane, front->unsifted));
	while (left.time == DT_NOEND && cw_scan_next(scan, &state))
	{
		if (state.turn_at > cw_pass.time || budget-- == 0 || !cw_owner_has_time(front->lane.owner))
			left = (Position){state.turn_at, state.hash};
		else if (cw_group_next(cw_group_get((GroupId){state.queue_id, state.group_key}),
							   cw_pass.time, &sifting.entry) != DT_NOEND &&
				 sifting.entry.lane == front->lane.number)
			do_entry(front->lane, move_if_other_host, &sifting);
	}
	cw_scan_end(scan);
	cw_groups_write();
	return left;
}
