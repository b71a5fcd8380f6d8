/*
 * names.h
 *		Finds a template, a task or a parameter by its name.
 */
#ifndef CW_NAMES_H
#define CW_NAMES_H

#include "workflow/place.h"

typedef struct Names
{
	int count;
	const char **names; /* in the order written, NULL-terminated; NULL if there are none */
	int *sorted;		/* positions, in the order of their names */
} Names;

/* "places" are those of the "name" fields.  Refuses a name that stands twice. */
extern Names cw_names_read(List *places, const char *what);

/* From strings, which may repeat. */
extern Names cw_names_of(List *strings);

/* The name's position, or -1. */
extern int cw_names_find(const Names *names, const char *name);

/* The name's position, or an error that suggests another. */
extern int cw_names_require(const Names *names, const char *name, const char *what,
							const Place *place);

#endif /* CW_NAMES_H */
