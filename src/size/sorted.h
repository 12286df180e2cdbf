/* Sorts and searches a VEC of structs by their member `addr`. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* -1, 0 or 1. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#define ADDR_OFFSET(vec) offsetof(__typeof__(*(vec)->at), addr)

#define sort_by_addr(vec) sort_items((vec)->at, (vec)->len, sizeof(*(vec)->at), ADDR_OFFSET(vec))
/* How many items have an address below `limit`: the position of the first that has not. */
#define count_below(vec, limit)                                                                    \
	count_items_below((vec)->at, (vec)->len, sizeof(*(vec)->at), ADDR_OFFSET(vec), limit)

static inline uint64_t item_addr(const void *item, size_t addr_offset)
{
	uint64_t addr;

	memcpy(&addr, (const char *)item + addr_offset, sizeof(addr));
	return addr;
}

static inline int compare_addrs(const void *a, const void *b, void *addr_offset)
{
	return ORDER(item_addr(a, *(size_t *)addr_offset), item_addr(b, *(size_t *)addr_offset));
}

static inline void sort_items(void *items, size_t count, size_t item_bytes, size_t addr_offset)
{
	if (count)
		qsort_r(items, count, item_bytes, compare_addrs, &addr_offset);
}

static inline size_t count_items_below(const void *items, size_t count, size_t item_bytes,
				       size_t addr_offset, uint64_t limit)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (item_addr((const char *)items + middle * item_bytes, addr_offset) < limit)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}
