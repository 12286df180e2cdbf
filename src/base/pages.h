/* Large tables, whose page faults and TLB misses can cost more than the work done in them. */
#pragma once

#include <stddef.h>

/* calloc() for an array that will be written all over. free() frees it. */
void *pages_calloc(size_t count, size_t item_bytes);
