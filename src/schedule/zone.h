/*
 * zone.h
 *		Time zones, by IANA name only.
 */
#ifndef CW_ZONE_H
#define CW_ZONE_H

#include "pgtime.h"

extern pg_tz *cw_zone_find(const char *name);
extern bool cw_zone_equal(const pg_tz *a, const pg_tz *b);
extern bool cw_zone_is_fixed(const pg_tz *zone);

#endif /* CW_ZONE_H */
