/*
 * window.c
 *		How many claims a lane may have.
 *
 * The window is enough to occupy the workers, plus as many as the lane has
 * lately got through in PERIOD, or in two long passes.  So quick runs are claimed
 * by the hundred, and few slow ones are claimed long before they start.
 */
#include "postgres.h"

#include "ipc/settings.h"
#include "ipc/slots.h"
#include "scheduler/pass.h"
#include "scheduler/window.h"

/* Longer than most passes and their flush, so that workers have claims until the next one. */
#define PERIOD (50 * CW_MSEC)

/* When passes take longer, the window is for this many times what ends during one. */
#define PASSES_AHEAD 2

/* For each worker, one claim to execute and one to take next without waiting for a pass. */
#define CLAIMS_PER_WORKER 2

/* Takes a window from 8 claims to CW_BATCH in three passes. */
#define DRY_GROWTH 8

/* A pass costs a flush however little it claims, so wait until a quarter of the window is free. */
#define REFILL_AT 0.75

/* Starting a workflow writes about five rows, so this many are a batch. */
#define WORKFLOWS_PER_PASS (CW_BATCH / 5)

static int
recently_settled(Window *window)
{
	int64 period = cw_pass.time / PERIOD;

	if (window->period != period)
	{
		window->settled[1] = window->period == period - 1 ? window->settled[0] : 0;
		window->settled[0] = 0;
		window->period = period;
	}
	return Max(window->settled[0], window->settled[1]);
}

void
cw_window_note_settled(Window *window, bool started)
{
	Assert(window->claimed > 0);
	(void) recently_settled(window);
	window->settled[0] += started;
	window->claimed--;
}

void
cw_window_add(Window *window, Window *other, bool goes_first)
{
	(void) recently_settled(window);
	(void) recently_settled(other);
	window->settled[0] += other->settled[0];
	window->settled[1] += other->settled[1];
	window->claimed += goes_first ? other->claimed : 0;
	window->ended += goes_first ? other->ended : 0;
}

/* How many of the lane's entries can be executing at once. */
static int
width(int32 lane)
{
	if (lane >= CW_FIRST_HTTP_LANE)
		return Min(cw_max_http_requests, cw_max_http_requests_per_host);
	return cw_sql_worker_limit();
}

int
cw_window_room(Window *window, int32 lane)
{
	int pace = Max(recently_settled(window), PASSES_AHEAD * window->ended);
	int live = window->claimed - window->ended;
	int size;

	if (lane == CW_LANE_WORKFLOW)
		return WORKFLOWS_PER_PASS;

	/* The workers ran out of claims, so it was the window that set the pace.  We must guess. */
	if (live == 0)
		pace = Max(pace, Min(pace * DRY_GROWTH, CW_BATCH));
	size = CLAIMS_PER_WORKER * width(lane) + Min(pace, PASSES_AHEAD * CW_BATCH);
	return live <= size * REFILL_AT ? size - live : 0;
}

bool
cw_window_has_place(const Window *window, int32 lane)
{
	return window->claimed < width(lane);
}

bool
cw_window_is_slow(Window *window, int32 lane)
{
	return recently_settled(window) < width(lane);
}
