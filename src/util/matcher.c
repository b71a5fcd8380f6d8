/*
 * matcher.c
 *		Finds many strings in a text at once, by Aho and Corasick's automaton.
 *
 * Time is linear in the text, however many strings there are and whatever they
 * hold.  One memmem() for each can take seconds for a megabyte.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "util/matcher.h"

#define ROOT 0

/* A prefix of some of the strings.  A node's children are next to each other. */
typedef struct Prefix
{
	int first_child;
	int children;
	int fallback; /* its longest proper suffix that is a prefix too */
	int match;	  /* the length of the longest string that it ends with */
} Prefix;

struct Matcher
{
	int count;
	Prefix *prefixes;
	char *last_bytes; /* of each prefix */
	int after_root[256];
};

static inline int
advance(const Matcher *matcher, int at, char byte)
{
	for (; at != ROOT; at = matcher->prefixes[at].fallback)
	{
		const Prefix *prefix = &matcher->prefixes[at];
		const char *child =
			memchr(matcher->last_bytes + prefix->first_child, byte, prefix->children);

		if (child != NULL)
			return (int) (child - matcher->last_bytes);
	}
	return matcher->after_root[(unsigned char) byte];
}

/* Every shorter prefix is there already, and those of one length come in order. */
static int
extend(Matcher *matcher, int parent, char byte)
{
	Prefix *from = &matcher->prefixes[parent];
	int child = matcher->count;
	int fallback;

	if (from->children > 0 && matcher->last_bytes[child - 1] == byte)
		return child - 1;

	fallback = parent == ROOT ? ROOT : advance(matcher, from->fallback, byte);
	matcher->prefixes[child] =
		(Prefix){.fallback = fallback, .match = matcher->prefixes[fallback].match};
	matcher->last_bytes[child] = byte;
	if (from->children++ == 0)
		from->first_child = child;
	if (parent == ROOT)
		matcher->after_root[(unsigned char) byte] = child;
	return matcher->count++;
}

static int
compare_strings(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

Matcher *
cw_matcher_build(List *strings)
{
	Matcher *matcher = palloc0(sizeof(Matcher));
	int *reached = palloc0(list_length(strings) * sizeof(int)); /* -1 once a string has ended */
	size_t room = 1;
	int unfinished = list_length(strings);
	ListCell *cell;

	list_sort(strings, compare_strings);
	foreach(cell, strings)
		room += strlen(lfirst(cell));
	matcher->prefixes = palloc0(room * sizeof(Prefix));
	matcher->last_bytes = palloc0(room);
	matcher->count = 1;

	for (int length = 1; unfinished > 0; length++)
	{
		CHECK_FOR_INTERRUPTS();
		foreach(cell, strings)
		{
			const char *string = lfirst(cell);
			int *at = &reached[foreach_current_index(cell)];

			if (*at < 0)
				continue;
			*at = extend(matcher, *at, string[length - 1]);
			if (string[length] == '\0')
			{
				matcher->prefixes[*at].match = length;
				*at = -1;
				unfinished--;
			}
		}
	}
	pfree(reached);
	return matcher;
}

bool
cw_matcher_cover(const Matcher *matcher, const char *text, int length, bool *covered)
{
	int *matches = NULL; /* the longest that ends at each byte */
	int left = 0;

	for (int i = 0, at = ROOT; i < length; i++)
	{
		at = advance(matcher, at, text[i]);
		if (matcher->prefixes[at].match == 0)
			continue;
		if (matches == NULL)
			matches = MemoryContextAllocExtended(CurrentMemoryContext, length * sizeof(int),
												 MCXT_ALLOC_ZERO | MCXT_ALLOC_HUGE);
		matches[i] = matcher->prefixes[at].match;
	}
	if (matches == NULL)
		return false;

	/* Backwards, so that overlapping matches cost no more than one. */
	for (int i = length - 1; i >= 0; i--)
	{
		left = Max(left - 1, matches[i]);
		covered[i] |= left > 0;
	}
	pfree(matches);
	return true;
}
