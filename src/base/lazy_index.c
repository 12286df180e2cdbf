#include "base/lazy_index.h"

const struct hash_index *lazy_index_for(struct lazy_index *index, uint32_t id)
{
	static const struct hash_index empty;

	if (id >= index->ids_seen) {
		index->ids_seen = (uint64_t)id + 1;
		return &empty;
	}
	for (; index->waiting.len; index->waiting.len--) {
		struct hash_slot last = index->waiting.at[index->waiting.len - 1];

		if (hash_index_add(&index->placed, last.hash, last.item_plus_1 - 1))
			return NULL;
	}
	return &index->placed;
}

int lazy_index_add(struct lazy_index *index, uint64_t hash, size_t item)
{
	if (item >= HASH_MOST_ITEMS)
		return -ENOMEM;
	return vec_push(&index->waiting, (struct hash_slot){ (uint32_t)hash, (uint32_t)item + 1 });
}

void lazy_index_free(struct lazy_index *index)
{
	hash_index_free(&index->placed);
	vec_free(&index->waiting);
	index->ids_seen = 0;
}
