/*
 * matcher.h
 *		Finds many strings in a text at once.
 */
#ifndef CW_MATCHER_H
#define CW_MATCHER_H

#include "nodes/pg_list.h"

typedef struct Matcher Matcher;

/* Sorts the list, which holds C strings that are not empty. */
extern Matcher *cw_matcher_build(List *strings);

/* Sets covered[i] for each byte that is part of any of the strings.  False if none is. */
extern bool cw_matcher_cover(const Matcher *matcher, const char *text, int length, bool *covered);

#endif /* CW_MATCHER_H */
