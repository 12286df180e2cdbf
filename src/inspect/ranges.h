/* Sets of link-time addresses: an object's code, and the parts of it that its tables cover. */
#pragma once

#include "base/vec.h"
#include "object/object.h"

struct range {
	uint64_t start, end;
};

/* In order, with no overlap and no empty range. A zeroed set is empty. Free it with vec_free(). */
typedef VEC(struct range) range_set;

/* Each of these fills an empty set, and returns 0 or -ENOMEM. */

/* The executable sections or, with no section headers, the executable segments. */
int ranges_of_code(struct object *object, range_set *out);
int ranges_of_sframe(struct object *object, range_set *out);
int ranges_of_dwarf(struct object *object, range_set *out);
int ranges_intersect(const range_set *a, const range_set *b, range_set *out);
int ranges_subtract(const range_set *a, const range_set *b, range_set *out);

uint64_t ranges_bytes(const range_set *set);
/* The position of the first range that ends after `vaddr`; set->len if there is none. */
size_t ranges_find(const range_set *set, uint64_t vaddr);
