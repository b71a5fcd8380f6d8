/*
 * slots.h
 *		The shared entries of the processes that the launcher starts.
 */
#ifndef CW_SLOTS_H
#define CW_SLOTS_H

#include "miscadmin.h"

#include "action/run.h"
#include "ipc/shmem.h"

#define foreach_slot(slot) \
	for (Slot *slot = cw_shared->slots; (slot) < cw_shared->slots + max_worker_processes; (slot)++)

/* The run whose SQL this process is executing, or NULL. */
extern const Run *cw_current_run;

/* How many background workers the server's settings leave us, besides the launcher. */
extern int cw_slot_capacity(void);
extern int cw_sql_worker_limit(void);

/* The caller of the rest holds the lock. */
extern int cw_slots_count(SlotKind kind);

/* The SQL workers for this pool that have nothing to execute, those still starting included. */
extern int cw_slots_available(const Pool *pool);

/* Wakes workers for a pool's waiting claims, and the launcher if there are too few. */
extern void cw_slots_wake_for(const Pool *pool);

extern void cw_slot_wake(const Slot *slot);
extern void cw_slot_stop_now(Slot *slot);
extern void cw_slot_signal(const Slot *slot, int signal);

#endif /* CW_SLOTS_H */
