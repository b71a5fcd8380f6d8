/*
 * fronts.c
 *		The scheduler's positions in each queue that has work.
 *
 * What is kept here grows with the queues and lanes that have work, never with
 * groups or runs.  A sweep finds all of it again.
 */
#include "postgres.h"

#include "scheduler/fronts.h"

dlist_head cw_busy_queues = DLIST_STATIC_INIT(cw_busy_queues);

static HTAB *queues_by_id;
static HTAB *fronts_by_key;

BusyQueue *
cw_busy_queue(int64 queue_id)
{
	BusyQueue *queue;
	bool found;

	if (queues_by_id == NULL)
	{
		HASHCTL queues = {.keysize = sizeof(int64), .entrysize = sizeof(BusyQueue)};
		HASHCTL fronts = {.keysize = offsetof(Front, node), .entrysize = sizeof(Front)};

		queues_by_id = hash_create("cron_workflow queues", 16, &queues, HASH_ELEM | HASH_BLOBS);
		fronts_by_key = hash_create("cron_workflow fronts", 16, &fronts, HASH_ELEM | HASH_BLOBS);
	}
	queue = hash_search(queues_by_id, &queue_id, HASH_ENTER, &found);
	if (!found)
	{
		*queue =
			(BusyQueue){.id = queue_id, .arrivals_from = CW_POSITION_NONE, .open_at = DT_NOBEGIN};
		dlist_init(&queue->fronts);
		dlist_push_head(&cw_busy_queues, &queue->node);
	}
	return queue;
}

List *
cw_busy_queue_list(void)
{
	List *queues = NIL;
	dlist_iter iter;

	dlist_foreach(iter, &cw_busy_queues)
		queues = lappend(queues, dlist_container(BusyQueue, node, iter.cur));
	return queues;
}

Front *
cw_front_note_turn(const QueueState *state)
{
	BusyQueue *queue = cw_busy_queue(state->queue_id);
	Front new = {.key = {state->queue_id, state->lane.number, state->lane.priority},
				 .from = CW_POSITION_NONE,
				 .unsifted = CW_POSITION_NONE};
	bool found;
	Front *front = hash_search(fronts_by_key, &new.key, HASH_ENTER, &found);

	if (!found)
	{
		*front = new;
		dlist_push_tail(&queue->fronts, &front->node);
	}
	front->lane = state->lane;
	cw_position_lower(&front->from, (Position){state->turn_at, state->hash});
	cw_position_lower(&front->unsifted, (Position){state->turn_at, state->hash});
	return front;
}

void
cw_fronts_apply_wakeup(const Wakeup *wakeup)
{
	for (int i = 0; i < wakeup->nqueues; i++)
		cw_position_lower(&cw_busy_queue(wakeup->queues[i].id)->arrivals_from,
						  wakeup->queues[i].from);
}

static void
forget_if_idle(BusyQueue *queue)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &queue->fronts)
	{
		Front *front = dlist_container(Front, node, iter.cur);

		if (front->from.time == DT_NOEND)
		{
			dlist_delete(&front->node);
			hash_search(fronts_by_key, &front->key, HASH_REMOVE, NULL);
		}
	}
	if (dlist_is_empty(&queue->fronts) && queue->arrivals_from.time == DT_NOEND)
	{
		dlist_delete(&queue->node);
		hash_search(queues_by_id, &queue->id, HASH_REMOVE, NULL);
	}
}

void
cw_fronts_forget_idle(void)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &cw_busy_queues)
		forget_if_idle(dlist_container(BusyQueue, node, iter.cur));
}
