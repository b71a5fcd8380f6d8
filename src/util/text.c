/*
 * text.c
 *		Words and names as people type them.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "parser/scansup.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/formatting.h"

#include "util/text.h"

#define EXCERPT_BYTES 80

char *
cw_fold_word(const char *word)
{
	size_t length;

	while (scanner_isspace(*word))
		word++;
	length = strlen(word);
	while (length > 0 && scanner_isspace(word[length - 1]))
		length--;
	return asc_tolower(word, length);
}

int
cw_word_index(const char *word, const char *const *words)
{
	for (int i = 0; words[i] != NULL; i++)
	{
		if (strcmp(word, words[i]) == 0)
			return i;
	}
	return -1;
}

List *
cw_text_array_list(Datum array, const char *field)
{
	List *strings = NIL;
	Datum *elements;
	bool *nulls;
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &elements,
					  &nulls, &count);
	for (int i = 0; i < count; i++)
	{
		if (nulls[i])
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s must not contain nulls", field));
		strings = lappend(strings, TextDatumGetCString(elements[i]));
	}
	return strings;
}

char *
cw_excerpt_within(const char *text, int bytes)
{
	int length = (int) strnlen(text, bytes + MAX_MULTIBYTE_CHAR_LEN);

	if (length <= bytes)
		return pstrdup(text);
	return psprintf("%s...", pnstrdup(text, pg_mbcliplen(text, length, bytes)));
}

char *
cw_excerpt(const char *text)
{
	return cw_excerpt_within(text, EXCERPT_BYTES);
}
