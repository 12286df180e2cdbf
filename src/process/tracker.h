/*
 * Follows the targets as they fork, exec and map code, and opens their files while those exist.
 * It turns this into one history of changes, and keeps a copy of it for each reader. Thread-safe.
 */
#pragma once

#include "capture/sampler.h"
#include "process/change.h"

struct tracker;

/* Reads the mappings that the targets have now. Borrows `options` and `sampler`. */
int tracker_new(const struct capture_options *options, struct sampler *sampler,
		struct tracker **out, struct error *error);
void tracker_free(struct tracker *tracker);

/* Reports when there is news. The caller may add descriptors of its own. */
int tracker_epoll_fd(const struct tracker *tracker);

enum tracker_pace {
	PACE_ALERT, /* a target has just been busy: read each record at once */
	PACE_FLOODED, /* other processes have lately come close to filling a ring */
	PACE_CALM,
};

/* Takes in the news, and now and then tidies up. Call it again within `*pause_ms`, news or not. */
enum tracker_pace tracker_update(struct tracker *tracker, int *pause_ms);

/* Appends the changes that `reader` has not had. They are complete up to `*until_ns`, which is now.
 */
int tracker_fetch(struct tracker *tracker, size_t reader, change_list *changes, uint64_t *until_ns);
/* A sample had code outside the known mappings: read /proc again, unless that was done lately. */
void tracker_doubt(struct tracker *tracker, uint32_t pid);
