/*
 * Moves references that miss their variable onto it. `table[i - 1]` and the end of a loop over
 * `table` both lie in some neighbour, and for a static variable the relocation does not say so.
 */
#pragma once

#include "size/pieces.h"

/* Corrects `count` references that come from one function, or from data. */
void aim_refs(const struct image *image, const pieces *variables, struct ref *first, size_t count);
/*
 * A compiler drops a static variable that nothing uses. So each that seems unused gets the doubtful
 * reference that fits it best, and each REF_POSSIBLE is kept or dropped likewise. Reorders `all`. 0
 * or -ENOMEM.
 */
int aim_at_unused(const struct image *image, const pieces *variables, refs *all);
