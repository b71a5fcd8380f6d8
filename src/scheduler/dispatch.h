/*
 * dispatch.h
 *		Gives one due entry to whoever can execute it.
 */
#ifndef CW_DISPATCH_H
#define CW_DISPATCH_H

#include "catalog/entry.h"

typedef enum Dispatch
{
	DISPATCH_CLAIMED,
	DISPATCH_DONE, /* it needed no worker, or has ended */
	DISPATCH_NO_ROOM
} Dispatch;

/* The entry is locked, or unwritten.  The caller says if its lane could start another at once. */
extern Dispatch cw_dispatch(Entry *entry, bool lane_has_place);

#endif /* CW_DISPATCH_H */
