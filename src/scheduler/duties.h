/*
 * duties.h
 *		The duties of a pass, a file for each.  See README in this folder.
 *
 * Each does a bounded amount of work and moves its position on, so that one
 * kind of backlog cannot hold up the others for long.
 */
#ifndef CW_DUTIES_H
#define CW_DUTIES_H

#include "catalog/job.h"
#include "ipc/claims.h"
#include "scheduler/dispatch.h"
#include "scheduler/guard.h"

/* sweep.c.  Call cw_sweep_find() until it is false, and apply the wake-up that each call leaves. */
extern void cw_sweep_apply_wakeup(const Wakeup *wakeup);
extern void cw_sweep_begin_pass(void);
extern bool cw_sweep_find(void);
extern TimestampTz cw_sweep_due_at(void);

/* Until it has, the scheduler may not know of its work, and the next would begin afresh. */
extern bool cw_sweep_has_seen_all(void);

/* settle.c.  Moves the claims that it has settled to the front, and returns how many they are. */
extern int cw_settle(Claim **claims, int count);

/* requests.c */
extern void cw_serve_requests(void);

/* Has the owner a request, yet to be served, that may cancel or change what we would start? */
extern bool cw_requests_hold_back(Oid owner);

/* due_jobs.c.  Ticks before either time passed while nothing could have run them. */
extern void cw_fire_ticks(TimestampTz enabled_since, TimestampTz activated_at);
extern void cw_ticks_apply_wakeup(const Wakeup *wakeup);
extern TimestampTz cw_ticks_due_at(void);

/* deadlines.c */
extern void cw_expire_runs(Position *from);

/* alerts.c */
extern void cw_send_alerts(Position *from);

/* lanes.c.  Only cw_lanes_claim() needs a pass. */
extern void cw_lanes_init(void);
extern void cw_lanes_apply_wakeup(const Wakeup *wakeup);
extern void cw_lanes_note_settled(LaneId id, bool started);
extern void cw_lanes_begin_claims(int nended);
extern void cw_lanes_claim(bool workflows, Priority priority);
extern void cw_lanes_end_claims(void);
extern TimestampTz cw_lanes_due_at(void);

/* A queue's entries use the windows of their lanes too. */
extern bool cw_lane_has_room_for_queue(LaneId id);
extern bool cw_lane_is_slow(LaneId id);
extern bool cw_lane_is_clogged(LaneId id);
extern bool cw_lane_has_place(LaneId id);
extern void cw_lane_note_queue_start(LaneId id, Dispatch dispatch);

/* arrivals.c */
extern void cw_take_in_arrivals(void);
extern void cw_queue_changed(int64 queue_id);

/* turns.c.  Only cw_queues_claim() needs a pass. */
extern void cw_queues_claim(Priority priority);
extern TimestampTz cw_queues_due_at(void);

/* prune.c.  Only cw_prune() needs a pass. */
extern void cw_prune_apply_wakeup(const Wakeup *wakeup);
extern void cw_prune(void);
extern TimestampTz cw_prune_due_at(void);

#endif /* CW_DUTIES_H */
