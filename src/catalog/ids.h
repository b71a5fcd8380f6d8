/*
 * ids.h
 *		New ids and idempotency keys.
 */
#ifndef CW_IDS_H
#define CW_IDS_H

#include "datatype/timestamp.h"

extern int64 cw_new_job_id(void);
extern int64 cw_new_run_id(void);
extern int64 cw_new_request_id(void);
extern int64 cw_random_id(void);

/* Is it among the ids that this process has taken since it last called the second? */
extern bool cw_run_id_is_new(int64 run_id);
extern void cw_forget_new_run_ids(void);

/* Moves each sequence past the ids in use, which logical replication does not. */
extern void cw_ids_advance(void);

/* Both are UUIDs.  The second is the same whenever its text is. */
extern char *cw_random_key(void);
extern char *cw_derived_key(const char *text);

#endif /* CW_IDS_H */
