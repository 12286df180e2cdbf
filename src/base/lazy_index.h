/*
 * A hash index for an array whose keys each contain an id. A key with a higher id than any before
 * it must be new, so it needs no search, and no slot until some later key does need one. In a large
 * index each of those is a cache miss.
 */
#pragma once

#include "base/hash.h"
#include "base/vec.h"

/* Zeroed is empty. */
struct lazy_index {
	struct hash_index placed;
	VEC(struct hash_slot) waiting;
	uint64_t ids_seen; /* 1 + the highest */
};

/* The index in which to search for a key that contains `id`. NULL without memory. */
const struct hash_index *lazy_index_for(struct lazy_index *index, uint32_t id);
/* For a key that was just sought. 0 or -ENOMEM. */
int lazy_index_add(struct lazy_index *index, uint64_t hash, size_t item);
void lazy_index_free(struct lazy_index *index);
