/* Sorts and searches a VEC of structs whose first member is `addr`. */
#pragma once

#include "base/search.h"

/* -1, 0 or 1. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* 0 or -ENOMEM. */
#define sort_by_addr(vec) sort_by_key((vec)->at, (vec)->len, sizeof(*(vec)->at))
/* How many items have an address below `limit`: the position of the first that has not. */
#define count_below(vec, limit) count_keys_below((vec)->at, (vec)->len, sizeof(*(vec)->at), limit)
