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

#endif /* CW_COMPAT_H */
