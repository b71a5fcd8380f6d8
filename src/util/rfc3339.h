/*
 * rfc3339.h
 *		Times in JSON.
 */
#ifndef CW_RFC3339_H
#define CW_RFC3339_H

#include "datatype/timestamp.h"

/* Raises 22023, naming the field. */
extern TimestampTz cw_parse_rfc3339(const char *text, const char *field);

#endif /* CW_RFC3339_H */
