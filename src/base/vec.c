#include "base/vec.h"

#include <string.h>

#include "base/util.h"

int vec_grow(void *items_pointer, size_t *cap, size_t want, size_t item_bytes)
{
	size_t new_cap = MAX(MAX(want, 8), *cap * 2);
	void *items;

	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, new_cap, item_bytes);
	if (!items)
		return -ENOMEM;
	memcpy(items_pointer, &items, sizeof(items));
	*cap = new_cap;
	return 0;
}
