/* Binary search among items that are in the order of a leading 64-bit key, such as an address. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* How many of the `count` items have a key of at most `key`. */
static inline size_t count_keys_up_to(const void *items, size_t count, size_t item_bytes,
				      uint64_t key)
{
	size_t low = 0;

	while (count) {
		size_t half = count / 2;
		uint64_t middle;

		memcpy(&middle, (const char *)items + (low + half) * item_bytes, sizeof(middle));
		low = middle <= key ? low + count - half : low;
		count = half;
	}
	return low;
}

static inline size_t count_keys_below(const void *items, size_t count, size_t item_bytes,
				      uint64_t key)
{
	return key ? count_keys_up_to(items, count, item_bytes, key - 1) : 0;
}

/* Sorts such items, keeping equal ones in order, in linear time. 0 or -ENOMEM. */
int sort_by_key(void *items, size_t count, size_t item_bytes);
