/*
 * text.h
 *		Words and names as people type them.
 */
#ifndef CW_TEXT_H
#define CW_TEXT_H

#include "nodes/pg_list.h"

/* In lower case, without the space around it. */
extern char *cw_fold_word(const char *word);

/* Its place among the NULL-terminated words, or -1. */
extern int cw_word_index(const char *word, const char *const *words);

/* The strings of a text[].  A null among them is an error that names the field. */
extern List *cw_text_array_list(Datum array, const char *field);

/* Enough of a user's text to recognize it by in a message. */
extern char *cw_excerpt(const char *text);
extern char *cw_excerpt_within(const char *text, int bytes);

#endif /* CW_TEXT_H */
