/*
 * unwritten.h
 *		New entries that a pass keeps in memory, so as to write them with their claims.
 */
#ifndef CW_UNWRITTEN_H
#define CW_UNWRITTEN_H

#include "catalog/entry.h"

/*
 * Entries are kept only between these two, in one transaction.  Those that nobody
 * takes are given to the function, which must save them.
 */
extern void cw_unwritten_begin(void (*save)(Entry *));
extern void cw_unwritten_end(void);

/* Keeps a copy of a new entry, or saves it if it cannot be claimed in this pass. */
extern void cw_entry_add(Entry *entry, TimestampTz now);

/* A lane's first entry if it is before that position, or NULL.  The caller must save or end it. */
extern Entry *cw_unwritten_take(LaneId id, Position before);

/* For whoever is about to read the table: saves them all, or only if one of them may have a key. */
extern void cw_unwritten_save(void);
extern void cw_unwritten_save_for(int64 run_id, int32 step_id);

#endif /* CW_UNWRITTEN_H */
