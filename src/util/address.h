/*
 * address.h
 *		IP addresses, and lists of ranges of them.
 */
#ifndef CW_ADDRESS_H
#define CW_ADDRESS_H

#include <netinet/in.h>

/* An IPv4 address is held in its IPv4-mapped form, so each address has one spelling. */
typedef struct in6_addr Address;

typedef struct AddressRange
{
	Address base;
	int bits; /* of 128 */
} AddressRange;

/* None of these allocates or raises an error, so libcurl's callbacks may use them. */
extern Address cw_address_from_ipv4(const void *octets);
extern bool cw_parse_address(const char *text, Address *address);
extern bool cw_next_range(const char **list, AddressRange *range);
extern bool cw_range_contains(const AddressRange *range, const Address *address);

#endif /* CW_ADDRESS_H */
