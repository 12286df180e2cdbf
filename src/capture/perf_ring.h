/* The buffer into which the kernel writes one CPU's perf records. */
#pragma once

#include <linux/perf_event.h>

#include "base/util.h"

#define PERF_RECORD_BYTES_MAX 65536

struct perf_ring {
	struct perf_event_mmap_page *page; /* NULL if unused */
	const uint8_t *data;
	uint64_t bytes;
	uint64_t head, tail;
	uint64_t first_full, last_full; /* heads at which there was no room for a further record */
};

int perf_ring_map(struct perf_ring *ring, int event_fd, size_t bytes);
void perf_ring_unmap(struct perf_ring *ring);

/* Notes what has been written by now. Returns whether any of it is unread. */
bool perf_ring_refresh(struct perf_ring *ring);
/* The time of the next record. Samples must start with TID and TIME, and others end in TIME. */
uint64_t perf_ring_next_time(const struct perf_ring *ring);
/* The next record: in place, or in `scratch` if it wraps around. */
const struct perf_event_header *perf_ring_next(const struct perf_ring *ring, void *scratch);
/* Whether records that came after the next one may have been dropped. */
bool perf_ring_full_after_next(const struct perf_ring *ring);
/* Gives the record's room back to the kernel. Returns whether another is unread. */
bool perf_ring_consume(struct perf_ring *ring);
