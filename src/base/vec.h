/* Growable arrays. A zeroed VEC is empty. The macros evaluate `vec` more than once. */
#pragma once

#include <errno.h>
#include <stdlib.h>

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *at;                                                                          \
		size_t len, cap;                                                                   \
	}

/* Makes room for `want` items in all. 0 or -ENOMEM; a failure changes nothing. */
#define vec_reserve(vec, want)                                                                     \
	((want) <= (vec)->cap ? 0 : vec_grow(&(vec)->at, &(vec)->cap, (want), sizeof(*(vec)->at)))

/* Appends a copy of the item. 0 or -ENOMEM. */
#define vec_push(vec, ...)                                                                         \
	(vec_reserve(vec, (vec)->len + 1) ? -ENOMEM : ((vec)->at[(vec)->len++] = (__VA_ARGS__), 0))

#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->len = (vec)->cap = 0)

int vec_grow(void *items_pointer, size_t *cap, size_t want, size_t item_bytes);
