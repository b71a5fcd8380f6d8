/*
 * defelem.h
 *		The options of a statement or of a foreign server.
 */
#ifndef CW_DEFELEM_H
#define CW_DEFELEM_H

#include "nodes/parsenodes.h"

/* The first of that name, or NULL. */
static inline DefElem *
cw_find_defelem(List *options, const char *name)
{
	ListCell *cell;

	foreach(cell, options)
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return lfirst_node(DefElem, cell);
	}
	return NULL;
}

#endif /* CW_DEFELEM_H */
