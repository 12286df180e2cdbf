/* Divides an image's code among its functions. */
#pragma once

#include "size/refs.h"
#include "size/unwind_entries.h"

/* One stretch of code: the body of a function, or a cold part of it. */
struct code_part {
	uint64_t addr, bytes;
	uint32_t section;
	uint32_t symbol; /* the best of its aliases; NO_INDEX if only an unwind table knows it */
	uint32_t function;
	uint32_t next; /* the function's next part, or NO_INDEX */
};

struct functions {
	VEC(struct code_part) parts; /* by address; none overlap */
	VEC(uint32_t) bodies; /* each function's first part */
};

/* Fills a zeroed `functions`. 0 or -ENOMEM. */
int functions_find(struct image *image, const struct size_arch *arch, const unwind_entries *entries,
		   struct functions *functions);
void functions_free(struct functions *functions);

/* The part that holds `addr` or starts there, or NULL. */
const struct code_part *functions_part_at(const struct functions *functions, uint64_t addr);
/* The part that a symbol gives a name to, as its best alias or as another. Or NULL. */
const struct code_part *functions_part_named(const struct functions *functions,
					     const struct image_symbol *symbol);
