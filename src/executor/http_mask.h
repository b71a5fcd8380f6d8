/*
 * http_mask.h
 *		Hides secrets that a response echoes.
 */
#ifndef CW_HTTP_MASK_H
#define CW_HTTP_MASK_H

#include "executor/http_message.h"

/* secrets holds strings, none empty.  If the text is truncated, it may end inside one. */
extern Bytes cw_mask(Bytes text, Bytes secrets, bool truncated);

#endif /* CW_HTTP_MASK_H */
