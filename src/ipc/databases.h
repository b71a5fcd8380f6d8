/*
 * databases.h
 *		The shared entry of each database, and waking those who watch it.
 *
 * The caller holds the lock.
 */
#ifndef CW_DATABASES_H
#define CW_DATABASES_H

#include "ipc/shmem.h"

extern Database *cw_database_find(Oid id);

/* Finds or adds it.  NULL if there is no room. */
extern Database *cw_database_add(Oid id);
extern void cw_database_remove(Database *database);

/* Wakes its scheduler, or the launcher if it has none. */
extern void cw_database_wake(Database *database);
extern void cw_launcher_wake(void);

#endif /* CW_DATABASES_H */
