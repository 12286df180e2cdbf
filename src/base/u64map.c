#include "base/u64map.h"

#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"

static size_t home_of(const struct u64map *map, uint64_t key)
{
	return hash_pair(key, 0) & (map->cap - 1);
}

/* The entry of `key`, or the free one where it belongs. */
static struct u64map_entry *probe(const struct u64map *map, uint64_t key)
{
	size_t at = home_of(map, key);

	while (map->entries[at].value && map->entries[at].key != key)
		at = (at + 1) & (map->cap - 1);
	return &map->entries[at];
}

void *u64map_get(const struct u64map *map, uint64_t key)
{
	return map->cap ? probe(map, key)->value : NULL;
}

static int grow(struct u64map *map)
{
	struct u64map bigger = { .cap = map->cap ? map->cap * 2 : 16, .count = map->count };

	bigger.entries = calloc(bigger.cap, sizeof(*bigger.entries));
	if (!bigger.entries)
		return -ENOMEM;
	u64map_for_each(map, entry)
		*probe(&bigger, entry->key) = *entry;
	free(map->entries);
	*map = bigger;
	return 0;
}

int u64map_put(struct u64map *map, uint64_t key, void *value)
{
	if (map->count >= map->cap / 2 && grow(map))
		return -ENOMEM;
	struct u64map_entry *entry = probe(map, key);

	map->count += !entry->value;
	*entry = (struct u64map_entry){ key, value };
	return 0;
}

void *u64map_get_or_add(struct u64map *map, uint64_t key, size_t value_bytes)
{
	void *value = u64map_get(map, key);

	if (value)
		return value;
	value = calloc(1, value_bytes);
	if (value && !u64map_put(map, key, value))
		return value;
	free(value);
	return NULL;
}

/* Pulls later entries back over the gap, so that no probe sequence is broken. */
static void remove_at(struct u64map *map, size_t gap)
{
	size_t mask = map->cap - 1;

	for (size_t at = (gap + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
		if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - gap) & mask)) {
			map->entries[gap] = map->entries[at];
			gap = at;
		}
	}
	map->entries[gap].value = NULL;
	map->count--;
}

void *u64map_remove(struct u64map *map, uint64_t key)
{
	struct u64map_entry *entry = map->cap ? probe(map, key) : NULL;
	void *value = entry ? entry->value : NULL;

	if (value)
		remove_at(map, (size_t)(entry - map->entries));
	return value;
}

void u64map_prune(struct u64map *map, int (*drop)(void *ctx, void *value), void *ctx)
{
	for (size_t at = 0; at < map->cap; at++)
		while (map->entries[at].value && drop(ctx, map->entries[at].value))
			remove_at(map, at);
}

struct u64map_entry *u64map_next(const struct u64map *map, const struct u64map_entry *after)
{
	for (size_t at = after ? (size_t)(after - map->entries) + 1 : 0; at < map->cap; at++)
		if (map->entries[at].value)
			return &map->entries[at];
	return NULL;
}

void u64map_free(struct u64map *map)
{
	free(map->entries);
	*map = (struct u64map){ 0 };
}
