/*
 * compat.h
 *		Every difference between the PostgreSQL versions that we build on.
 */
#ifndef CW_COMPAT_H
#define CW_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "cron_workflow needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

/* A WaitEventSet that lasts until it is freed. */
#if PG_VERSION_NUM >= 170000
#define cw_create_lasting_wait_set(size) CreateWaitEventSet(NULL, size)
#else
#define cw_create_lasting_wait_set(size) CreateWaitEventSet(TopMemoryContext, size)
#endif

#if PG_VERSION_NUM >= 160000
#define cw_database_aclcheck(oid, role, mode) object_aclcheck(DatabaseRelationId, oid, role, mode)
#define cw_foreign_server_aclcheck(oid, role, mode) \
	object_aclcheck(ForeignServerRelationId, oid, role, mode)
#else
#define cw_database_aclcheck pg_database_aclcheck
#define cw_foreign_server_aclcheck pg_foreign_server_aclcheck
#endif

/* Runs a portal to its end, at top level. */
#if PG_VERSION_NUM >= 180000
#define cw_portal_run_all(portal, ...) PortalRun(portal, FETCH_ALL, true, __VA_ARGS__)
#else
#define cw_portal_run_all(portal, ...) PortalRun(portal, FETCH_ALL, true, true, __VA_ARGS__)
#endif

#endif /* CW_COMPAT_H */
