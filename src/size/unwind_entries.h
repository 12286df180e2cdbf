/* What each stretch of code costs in .eh_frame and .sframe. */
#pragma once

#include "size/image.h"

struct unwind_entry {
	uint64_t addr, code_bytes; /* the code that it describes */
	uint64_t table_bytes;
	uint64_t lsda; /* the address of its exception table, or 0 */
	uint32_t table; /* the section that it is in */
};

typedef VEC(struct unwind_entry) unwind_entries;

/*
 * Lists the entries by address. Relocates an object's .sframe in place. A damaged table is warned
 * of, and costs only the entries from there on. 0 or -ENOMEM.
 */
int unwind_entries_read(struct image *image, const struct diag *diag, unwind_entries *entries);
