/* The latest part of a run, with whole stacks, in bounded memory. Zeroed is empty. */
#pragma once

#include "profile/named.h"

/* When the newer half holds this many frames, stacks and names, the older half is dropped. */
#define HISTORY_HALF_ITEMS 400000

struct history {
	struct named *older, *newer;
	bool dropped; /* it no longer reaches back to the start */
};

/* These return 0 or -errno. */
int history_add(struct history *history, const struct named *interval);
/* All that is held, as one new profile. */
int history_profile(const struct history *history, struct named **out);
/* Leaves it empty. */
void history_free(struct history *history);
