/*
 * unwritten.h
 *		New entries that a pass keeps in memory, so as to write them with their claims.
 */
#ifndef CW_UNWRITTEN_H
#define CW_UNWRITTEN_H

#include "catalog/entry.h"

/* Only between these two, in one transaction, are entries kept.  None may be left at the end. */
extern void cw_unwritten_begin(void);
extern void cw_unwritten_end(void);

/* Keeps a copy of a new entry, or saves it if it cannot be claimed in this pass. */
extern void cw_entry_add(Entry *entry, TimestampTz now);

/*
 * A lane's first entry if it is before that position, or any entry; else NULL.
 * The caller must save it, or end its run or step.
 */
extern Entry *cw_unwritten_take(LaneId lane, Position before);
extern Entry *cw_unwritten_take_any(void);

/* For whoever is about to read the table.  The second does nothing if it surely lacks that key. */
extern void cw_unwritten_save(void);
extern void cw_unwritten_save_for(int64 run_id, int32 step_id);

#endif /* CW_UNWRITTEN_H */
