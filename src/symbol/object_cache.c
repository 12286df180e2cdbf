#include "symbol/object_cache.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_BYTES (24 * MIB)
#define MAX_BYTES_WITH_LINES (256 * MIB)
#define MAX_OBJECTS 256 /* each may hold a debug file open */
#define MAX_AGE_NS (600 * NS_PER_S) /* a debug package that is installed meanwhile gets found */

static void names_free(struct object_names *names)
{
	source_lines_free(names->lines);
	symbols_free(names->symbols);
	free(names);
}

static int load_lines(struct object_cache *cache, struct object *object, struct object_names *names)
{
	struct object *file =
		source_lines_are_in(object) ? object : symbols_debug_file(names->symbols);

	if (!file || !source_lines_are_in(file))
		return 0;

	int err = source_lines_new(&cache->search, object, file, &names->lines);

	return err == -ENOMEM ? err : 0;
}

static int load(struct object_cache *cache, struct object *object, struct object_names **out)
{
	struct object_names *names = calloc(1, sizeof(*names));

	if (!names)
		return -ENOMEM;
	names->id = object_id(object);

	int err = symbols_new(object, &cache->search, &names->symbols);

	if (!err && cache->want_lines)
		err = load_lines(cache, object, names);
	if (!err)
		err = u64map_put(&cache->by_id, names->id, names);
	if (err) {
		names_free(names);
		return err;
	}
	names->loaded_ns = clock_ns(CLOCK_MONOTONIC);
	*out = names;
	return 0;
}

int object_cache_get(struct object_cache *cache, struct object *object,
		     const struct object_names **out)
{
	struct object_names *names = u64map_get(&cache->by_id, object_id(object));

	if (!names) {
		object_cache_trim(cache);
		if (load(cache, object, &names))
			return -ENOMEM;
	}
	names->used_ns = clock_ns(CLOCK_MONOTONIC);
	*out = names;
	return 0;
}

/* The entry to drop next, or NULL. */
static struct object_names *pick_victim(const struct object_cache *cache, uint64_t now)
{
	struct object_names *least_recent = NULL;
	size_t bytes = 0;

	u64map_for_each(&cache->by_id, entry) {
		struct object_names *names = entry->value;

		if (now - names->loaded_ns > MAX_AGE_NS)
			return names;
		if (!least_recent || names->used_ns < least_recent->used_ns)
			least_recent = names;
		bytes += symbols_bytes(names->symbols) +
			 (names->lines ? source_lines_bytes(names->lines) : 0);
	}
	if (bytes > (cache->want_lines ? MAX_BYTES_WITH_LINES : MAX_BYTES) ||
	    cache->by_id.count > MAX_OBJECTS)
		return least_recent;
	return NULL;
}

void object_cache_trim(struct object_cache *cache)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	for (struct object_names *victim; (victim = pick_victim(cache, now));) {
		u64map_remove(&cache->by_id, victim->id);
		names_free(victim);
	}
}

void object_cache_free(struct object_cache *cache)
{
	u64map_for_each(&cache->by_id, entry)
		names_free(entry->value);
	u64map_free(&cache->by_id);
}
