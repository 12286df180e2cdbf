#include "base/pages.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/util.h"

#define HUGE_PAGE_BYTES (2 * MIB)

void *pages_calloc(size_t count, size_t item_bytes)
{
	char *items = calloc(count, item_bytes);
	size_t bytes = count * item_bytes, skip = -(uintptr_t)items % HUGE_PAGE_BYTES;

	if (items && bytes >= skip + HUGE_PAGE_BYTES)
		madvise(items + skip, bytes - skip, MADV_HUGEPAGE); /* only a hint */
	return items;
}
