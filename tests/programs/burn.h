/* Uses a given amount of CPU time, however busy the machine is. */
#pragma once

#include <time.h>

/* A function that stays a frame of its own, under its own name. */
#define FRAME __attribute__((noinline, used))
/* After a call, so that it does not become a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static inline double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void burn(double seconds)
{
	double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;

	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
		for (volatile int i = 0; i < 100000; i++)
			continue;
}
