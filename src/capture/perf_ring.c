#include "capture/perf_ring.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LONGEST_SIDEBAND_RECORD (PATH_MAX + 256)

int perf_ring_map(struct perf_ring *ring, int event_fd, size_t bytes)
{
	size_t page_bytes = (size_t)getpagesize();
	void *start =
		mmap(NULL, page_bytes + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event_fd, 0);

	if (start == MAP_FAILED)
		return -errno;
	*ring = (struct perf_ring){ .page = start,
				    .data = (uint8_t *)start + page_bytes,
				    .bytes = bytes };
	return 0;
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (ring->page)
		munmap(ring->page, (size_t)getpagesize() + ring->bytes);
	*ring = (struct perf_ring){ 0 };
}

bool perf_ring_refresh(struct perf_ring *ring)
{
	if (!ring->page)
		return false;
	ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	return ring->head != ring->tail;
}

/* Records are made of aligned words, so no word wraps around. */
static const void *word_at(const struct perf_ring *ring, uint64_t offset)
{
	return ring->data + ((ring->tail + offset) & (ring->bytes - 1));
}

uint64_t perf_ring_next_time(const struct perf_ring *ring)
{
	const struct perf_event_header *header = word_at(ring, 0);
	size_t offset = header->type == PERF_RECORD_SAMPLE ? 16 : header->size - sizeof(uint64_t);

	return *(const uint64_t *)word_at(ring, offset);
}

const struct perf_event_header *perf_ring_next(const struct perf_ring *ring, void *scratch)
{
	const struct perf_event_header *header = word_at(ring, 0);
	size_t before_end = ring->bytes - (ring->tail & (ring->bytes - 1));

	if (header->size <= before_end)
		return header;
	memcpy(mempcpy(scratch, header, before_end), ring->data, header->size - before_end);
	return scratch;
}

bool perf_ring_full_after_next(const struct perf_ring *ring)
{
	const struct perf_event_header *header = word_at(ring, 0);
	uint64_t end = ring->tail + header->size;

	return ring->first_full <= end && end <= ring->last_full;
}

/* The ring may fill while any one record is being handled, and not look it a few records later. */
static void note_if_full(struct perf_ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_RELAXED);

	if (ring->bytes - (head - ring->tail) >= LONGEST_SIDEBAND_RECORD)
		return;
	if (ring->last_full <= ring->tail)
		ring->first_full = head;
	ring->last_full = head;
}

bool perf_ring_consume(struct perf_ring *ring)
{
	const struct perf_event_header *header = word_at(ring, 0);

	note_if_full(ring);
	ring->tail += header->size;
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
	return ring->tail != ring->head;
}
