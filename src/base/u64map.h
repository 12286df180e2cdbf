/* A map from 64-bit keys to non-NULL pointers, with removal. A zeroed map is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct u64map_entry {
	uint64_t key;
	void *value; /* NULL: free */
};

struct u64map {
	struct u64map_entry *entries;
	size_t cap, count;
};

void *u64map_get(const struct u64map *map, uint64_t key);
/* Adds or replaces. 0 or -ENOMEM. */
int u64map_put(struct u64map *map, uint64_t key, void *value);
/* Adds a calloc()ed value if the key has none. NULL without memory. */
void *u64map_get_or_add(struct u64map *map, uint64_t key, size_t value_bytes);
/* Returns the value that was removed, or NULL. */
void *u64map_remove(struct u64map *map, uint64_t key);
/* Removes the entries for which `drop` returns non-zero. It may be asked twice about one it keeps.
 */
void u64map_prune(struct u64map *map, int (*drop)(void *ctx, void *value), void *ctx);
/* The values stay the caller's. */
void u64map_free(struct u64map *map);

/* Declares `entry` and visits every entry. The map must not change meanwhile. */
#define u64map_for_each(map, entry)                                                                \
	for (struct u64map_entry *entry = u64map_next(map, NULL); (entry);                         \
	     (entry) = u64map_next(map, entry))

struct u64map_entry *u64map_next(const struct u64map *map, const struct u64map_entry *after);
