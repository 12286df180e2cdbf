/*
 * Usage: gap FRAMES FRAME_BYTES SECONDS
 * Reads the clock in a loop at the bottom of a stack of that shape, and prints the median of the
 * jumps in it, in nanoseconds, and their number. Sampled often, most jumps are samples.
 */
#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define SMALLEST_GAP_NS 1000

static uint32_t gaps_ns[1 << 20];
static size_t gap_count;

static void watch_clock(uint64_t duration_ns)
{
	uint64_t last_ns = clock_ns(CLOCK_MONOTONIC), end_ns = last_ns + duration_ns;

	while (last_ns < end_ns && gap_count < ARRAY_LEN(gaps_ns)) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

		if (now_ns - last_ns >= SMALLEST_GAP_NS)
			gaps_ns[gap_count++] = (uint32_t)(now_ns - last_ns);
		last_ns = now_ns;
	}
}

__attribute__((noinline)) static void descend(long frames, size_t bytes, uint64_t duration_ns)
{
	char *filler = memset(alloca(bytes), 1, bytes);

	if (frames > 1)
		descend(frames - 1, bytes, duration_ns);
	else
		watch_clock(duration_ns);
	__asm__ volatile("" : : "r"(filler) : "memory");
}

static int compare(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
	const size_t bookkeeping_bytes = 64; /* saved registers and alignment */

	if (argc != 4)
		return 2;
	memset(gaps_ns, 0, sizeof(gaps_ns)); /* a page fault would look like a sample */
	descend(strtol(argv[1], NULL, 10), strtoul(argv[2], NULL, 10) - bookkeeping_bytes,
		(uint64_t)(strtod(argv[3], NULL) * NS_PER_S));
	qsort(gaps_ns, gap_count, sizeof(*gaps_ns), compare);
	printf("%u %zu\n", gaps_ns[gap_count / 2], gap_count);
	return 0;
}
