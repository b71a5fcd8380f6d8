/*
 * slots.h
 *		The shared entries of the processes that the launcher starts.
 */
#ifndef CW_SLOTS_H
#define CW_SLOTS_H

#include <limits.h>

#include "miscadmin.h"
#include "storage/latch.h"

#include "action/run.h"
#include "ipc/progress.h"
#include "ipc/shmem.h"

struct Pool;

typedef enum SlotKind
{
	SLOT_SCHEDULER,
	SLOT_SQL,
	SLOT_HTTP
} SlotKind;

typedef enum SlotState
{
	SLOT_FREE,
	SLOT_STARTING,
	SLOT_CONNECTING,
	SLOT_RUNNING,
	SLOT_EXITED
} SlotState;

/* A process that the launcher has started. */
typedef struct Slot
{
	SlotState state;
	SlotKind kind;
	uint32 generation;
	Oid database;
	Oid role;
	int32 pid;
	struct PGPROC *proc;
	int64 started_at;
	int64 working_since;   /* when a SQL worker took its first claim, or 0 */
	int64 idle_since;	   /* 0 while it has work */
	int64 leave_at;		   /* when it was asked to give way, or chose to go; else 0 */
	struct Claim *claim;   /* what a SQL worker is executing */
	int64 stop_at;		   /* when the launcher is to interrupt that, or CW_NEVER */
	bool interrupted;	   /* it has been, so the next signal ends the process */
	bool flushes_itself;   /* its last run left no flush to the scheduler */
	int in_flight;		   /* the HTTP worker's requests */
	bool has_stops;		   /* some of the HTTP worker's claims are to stop */
	TimestampTz loaded_at; /* its PgReloadTime */
	bool reload;		   /* it may have missed a SIGHUP; see cw_process_handle_events() */
	bool login_changed;	   /* since it was started; its own process reads this without the lock */
	bool connected;
	int sqlerrcode; /* of the error that ended it, or 0 */
	char error[CW_MESSAGE_SIZE];
	int64 progress_of; /* the token of the claim that last reported any */
	Progress progress;
} Slot;

/* The run whose SQL this process is executing, or NULL. */
extern const Run *cw_current_run;

/* How many background workers the server's settings leave us, besides the launcher. */
extern int cw_slot_capacity(void);
extern int cw_sql_worker_limit(void);

/* These take the lock themselves. */

/* Ends our other processes in a database, or only its SQL workers.  Their runs start again. */
extern void cw_slots_evict(Oid database, bool only_sql_workers);
extern bool cw_slots_any_in(Oid database);

/* Has the SQL workers of this database and role replaced.  InvalidOid stands for all. */
extern void cw_slots_login_changed(Oid database, Oid role);

/* The caller of the rest holds the lock. */
#define foreach_slot(slot) \
	for (Slot *slot = cw_slot(0), *slot##_end = (slot) + max_worker_processes; \
		 (slot) < slot##_end; (slot)++)

extern Slot *cw_slot(int index);
extern int cw_slots_count(SlotKind kind);

/* Is it a worker for this pool, even one still starting, and is it to stay? */
extern bool cw_slot_serves(const Slot *slot, const struct Pool *pool);

/* How many of those have nothing to execute. */
extern int cw_slots_available(const struct Pool *pool);

#define CW_ALL_WORKERS INT_MAX

/* Wakes idle workers for a pool's ready claims.  False if some claims are left without one. */
extern bool cw_slots_wake_some(const struct Pool *pool, int most);

/* Likewise, and then leaves those claims to the launcher. */
extern void cw_slots_wake_for(const struct Pool *pool, int most);

/* What its process is waiting for, as pg_stat_activity shows, or 0. */
extern uint32 cw_slot_wait_event(const Slot *slot);

extern void cw_slot_wake(const Slot *slot);
extern void cw_slot_stop_now(Slot *slot);
extern void cw_slot_signal(const Slot *slot, int signal);

#endif /* CW_SLOTS_H */
