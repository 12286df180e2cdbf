/* Walks a table of fixed-size entries in a file, such as symbols, without holding all of it. */
#pragma once

#include "object/object.h"

#define ENTRIES_MAX_BYTES (256 * MIB)

/*
 * Calls `visit` with runs of `count` aligned entries. Stops at the first result that is not 0 and
 * returns it. Fails like object_copy(), and with -EFBIG past ENTRIES_MAX_BYTES.
 */
int entries_each(struct object *object, const struct object_section *table, size_t entry_bytes,
		 int (*visit)(void *ctx, const void *entries, size_t count), void *ctx);
/* The same over the Elf64_Rela that the loader applies. */
int entries_each_relocation(struct object *object,
			    int (*visit)(void *ctx, const void *entries, size_t count), void *ctx);
