/*
 * What a walk costs once its rules are cached, on real stacks of this program. Each walk reads a
 * different copy of the stack from a buffer larger than the caches, as it would from the ring.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support/process_space.h"

#define COLD_BYTES (256 * MIB)
#define VARIANTS 8 /* call chains of each depth, which share no more than chance has it */
#define ROUNDS 7
#define FRAMES_PER_ROUND 500000

static struct process_space process;
static uint8_t stacks[VARIANTS][2 * MIB];
static struct user_state samples[VARIANTS];

static bool in_cycle; /* the functions call each other in turn, and not at random */

static int descend(unsigned depth, unsigned seed, int variant);

#define LEVEL(name, bytes)                                                                         \
	__attribute__((noinline)) static int name(unsigned depth, unsigned seed, int variant)      \
	{                                                                                          \
		volatile char locals[bytes];                                                       \
		locals[0] = (char)depth;                                                           \
		return descend(depth - 1, seed * 1664525 + 1013904223, variant) + locals[0];       \
	}
LEVEL(level_a, 24)
LEVEL(level_b, 72)
LEVEL(level_c, 200)
LEVEL(level_d, 440)

/* Makes tail calls only. */
static int descend(unsigned depth, unsigned seed, int variant)
{
	static int (*const levels[])(unsigned, unsigned, int) = { level_a, level_b, level_c,
								  level_d };

	if (depth)
		return levels[in_cycle ? depth % 4 : seed >> 30](depth, seed, variant);
	process_space_load(&process, getpid());
	process_space_sample_self(&process, stacks[variant], sizeof(stacks[0]), &samples[variant]);
	return 0;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* Nanoseconds a walk. `stride` is the room for each copy in `cold`; `copies` are used in turn. */
static double time_walks(struct unwinder *unwinder, const uint8_t *cold, size_t stride,
			 size_t copies, size_t *frames)
{
	static size_t next;
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	size_t walks = 0, total = 0;

	for (; total < FRAMES_PER_ROUND; walks++) {
		size_t copy = next++ % copies;
		struct user_state sample = samples[copy % VARIANTS];
		struct unwind_result result;

		sample.spans[0].bytes = cold + copy * stride;
		if (unwinder_walk(unwinder, &process.space, &sample, &result) ||
		    result.stop != STOP_COMPLETE)
			errx(1, "a walk failed");
		total += result.count;
	}
	*frames = total / walks;
	return (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / (double)walks;
}

static void measure(struct unwinder *unwinder, uint8_t *cold, unsigned depth)
{
	double times[2][ROUNDS];
	size_t stride = 0, frames = 0;

	for (int variant = 0; variant < VARIANTS; variant++) {
		descend(depth, (unsigned)variant * 2654435761U, variant);
		stride = MAX(stride, samples[variant].spans[0].len);
	}
	for (size_t copy = 0; copy < COLD_BYTES / stride; copy++)
		memcpy(cold + copy * stride, stacks[copy % VARIANTS], stride);
	for (int round = 0; round < ROUNDS; round++) {
		times[0][round] = time_walks(unwinder, cold, stride, VARIANTS, &frames);
		times[1][round] = time_walks(unwinder, cold, stride, COLD_BYTES / stride, &frames);
	}
	printf("%-7s %6zu", in_cycle ? "cyclic" : "random", frames);
	for (int kind = 0; kind < 2; kind++) {
		qsort(times[kind], ROUNDS, sizeof(double), by_value);
		printf(" %12.0f %9.1f", times[kind][ROUNDS / 2],
		       times[kind][ROUNDS / 2] / (double)frames);
	}
	putchar('\n');
}

int main(void)
{
	static const unsigned depths[] = { 5, 25, 200, 2000 };
	uint8_t *cold = malloc(COLD_BYTES);
	struct unwinder *unwinder;

	if (!cold || unwinder_new(&UNWIND_ORDER_DEFAULT, &unwinder))
		errx(1, "out of memory");
	printf("%-7s %6s %12s %9s %12s %9s\n", "calls", "frames", "warm ns/walk", "ns/frame",
	       "cold ns/walk", "ns/frame");
	for (size_t i = 0; i < 2 * ARRAY_LEN(depths); i++) {
		in_cycle = i < ARRAY_LEN(depths);
		measure(unwinder, cold, depths[i % ARRAY_LEN(depths)]);
	}
	unwinder_free(unwinder);
	free(cold);
	return 0;
}
