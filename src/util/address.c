/*
 * address.c
 *		IP addresses, and lists of ranges of them.
 */
#include "postgres.h"

#include <arpa/inet.h>

#include "util/address.h"

#define SEPARATORS ", \t\r\n"
#define IPV4_PREFIX_BITS 96

Address
cw_address_from_ipv4(const void *octets)
{
	Address address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

	memcpy(&address.s6_addr[12], octets, 4);
	return address;
}

bool
cw_parse_address(const char *text, Address *address)
{
	struct in_addr ipv4;

	if (inet_pton(AF_INET, text, &ipv4) != 1)
		return inet_pton(AF_INET6, text, address) == 1;
	*address = cw_address_from_ipv4(&ipv4);
	return true;
}

/*
 * Reads "address" or "address/bits" and moves *list past it.  Returns false at
 * the end of the list, and at a bad entry, which *list is left pointing to.
 */
bool
cw_next_range(const char **list, AddressRange *range)
{
	char entry[INET6_ADDRSTRLEN + sizeof("/128")];
	size_t length;
	char *bits;

	*list += strspn(*list, SEPARATORS);
	length = strcspn(*list, SEPARATORS);
	if (length >= sizeof(entry))
		return false;
	strlcpy(entry, *list, length + 1);
	bits = strchr(entry, '/');
	if (bits != NULL)
		*bits++ = '\0';
	if (!cw_parse_address(entry, &range->base))
		return false;

	range->bits = 128;
	if (bits != NULL)
	{
		size_t digits = strspn(bits, "0123456789");

		if (digits == 0 || digits > 3 || bits[digits] != '\0')
			return false;
		range->bits = (int) strtol(bits, NULL, 10) + (strchr(entry, ':') ? 0 : IPV4_PREFIX_BITS);
		if (range->bits > 128)
			return false;
	}
	*list += length;
	return true;
}

bool
cw_range_contains(const AddressRange *range, const Address *address)
{
	int whole = range->bits / 8;
	int rest = range->bits % 8;

	/* Whoever writes ::/0 does not mean IPv4 too. */
	if (IN6_IS_ADDR_V4MAPPED(address) && range->bits < IPV4_PREFIX_BITS)
		return false;
	if (memcmp(&range->base, address, whole) != 0)
		return false;
	return rest == 0 || (range->base.s6_addr[whole] ^ address->s6_addr[whole]) >> (8 - rest) == 0;
}
