/*
 * databases.h
 *		What each database's scheduler shares with the launcher and with users' sessions.
 */
#ifndef CW_DATABASES_H
#define CW_DATABASES_H

#include "lib/ilist.h"

#include "ipc/current_row.h"
#include "ipc/shmem.h"
#include "ipc/wakeup.h"

/* A database that has the extension, or has not been looked at yet. */
typedef struct Database
{
	dlist_node node;
	Oid id;
	bool gone; /* it, or its extension: the launcher will release this entry */
	Wakeup wakeup;
	TimestampTz wake_at; /* when its scheduler next has work */
	int64 poll_at;
	int64 served_at; /* when a scheduler was last started for it */
	int64 retry_at;	 /* none is started before this, after one has failed */
	int failures;	 /* of schedulers, in a row */
	char error[CW_MESSAGE_SIZE];
	bool reported_held;
	RowId current_row; /* what its scheduler is working on */
	bool row_failed;   /* the last one ended with an error on a row: see scheduler/guard.c */
	struct Slot *scheduler;
	dlist_head claims;	 /* all of them */
	dlist_head reserved; /* by a pass that has not committed */
	uint64 recalled;  /* owners whose claims the pass may have made from old rights: see recall.c */
	int64 pass_began; /* or 0 while its scheduler rests */
	dlist_head ended;
	bool urgent; /* a worker will soon be out of work unless those are settled */
} Database;

/* What has happened since a scheduler last asked. */
typedef struct DatabaseEvents
{
	Wakeup wakeup;
	bool claims_ended;
	bool urgent;
	TimestampTz enabled_since; /* CW_NO_TIME while cron_workflow.enabled is off */
} DatabaseEvents;

/* For the scheduler.  These take the lock themselves. */

/* This database's entry.  *has_work is false if only poll_interval has brought the scheduler. */
extern Database *cw_database_attach(bool *has_work);
extern void cw_database_take_events(Database *database, bool everything, DatabaseEvents *events);

/*
 * The scheduler will sleep, and its next work is "due".  Returns when it must
 * wake, allowing for wake-ups that have come meanwhile.
 */
extern int64 cw_database_rest(Database *database, TimestampTz due, int64 not_before,
							  bool *has_claims);
extern void cw_database_extension_gone(Database *database);

/* For any session: a database was created, altered or dropped. */
extern void cw_databases_changed(void);

/* The caller of the rest holds the lock. */
#define foreach_database(database) \
	for (Database *database = cw_database_after(NULL); (database) != NULL; \
		 (database) = cw_database_after(database))

extern Database *cw_database_after(Database *database);
extern Database *cw_database_find(Oid id);

/* Finds or adds it.  NULL if there is no room. */
extern Database *cw_database_add(Oid id);
extern void cw_database_remove(Database *database);

/* Wakes its scheduler, or the launcher if it has none. */
extern void cw_database_wake(Database *database);

#endif /* CW_DATABASES_H */
