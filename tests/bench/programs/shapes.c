/*
 * Loads that grow along one axis. Times are in microseconds.
 *
 *   shapes spin DEPTH PATHS TIME   runs DEPTH frames deep, on PATHS stacks in turn
 *   shapes stacks N TIME           N distinct stacks, each for TIME
 *   shapes threads N TIME          N threads, all alive at once; each computes for TIME
 *   shapes processes N TIME        the same with processes
 *   shapes mappings N TIME         maps its own code N times, and runs in each copy for TIME
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

#define NOINLINE __attribute__((noinline))
#define STACK_BITS 16
#define TURN_NS (50 * NS_PER_US)

static uint64_t slice_ns;
static sem_t computed;

/* Refers to nothing outside itself, so that it runs wherever it is mapped. */
NOINLINE static void count_down(void)
{
	for (int i = 0; i < 20000; i++)
		__asm__ volatile("");
}

static void spin(void (*step)(void))
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + slice_ns;

	while (clock_ns(CLOCK_MONOTONIC) < end_ns)
		step();
}

static void descend(long depth, unsigned long path);

NOINLINE static void left(long depth, unsigned long path)
{
	descend(depth, path);
	__asm__ volatile("nop");
}

NOINLINE static void right(long depth, unsigned long path)
{
	descend(depth, path);
	__asm__ volatile("nop; nop");
}

/* The low bits of `path` choose the outermost frames, so two paths share almost no prefix. */
__attribute__((always_inline)) static inline void descend(long depth, unsigned long path)
{
	if (depth <= 0)
		spin(count_down);
	else
		(path & 1 ? right : left)(depth - 1, path >> 1);
}

static void run_spin(long depth, long paths)
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + slice_ns;

	slice_ns = TURN_NS;
	for (long turn = 0; clock_ns(CLOCK_MONOTONIC) < end_ns; turn++)
		descend(depth, (unsigned long)(turn % paths));
}

static void run_stacks(long count)
{
	for (long path = 0; path < count; path++)
		descend(STACK_BITS, (unsigned long)path);
}

static void *compute_and_stay(void *unused)
{
	spin(count_down);
	sem_post(&computed);
	pause();
	return unused;
}

static void run_threads(long count)
{
	pthread_attr_t small;
	pthread_t thread;

	sem_init(&computed, 0, 0);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 * KIB);
	for (long i = 0; i < count; i++) {
		if (pthread_create(&thread, &small, compute_and_stay, NULL))
			errx(1, "cannot start thread %ld", i);
		sem_wait(&computed);
	}
}

static void run_processes(long count)
{
	int done[2], leave[2];
	char byte = 0;

	if (pipe(done) || pipe(leave))
		err(1, "pipe");
	for (long i = 0; i < count; i++) {
		pid_t child = fork();

		if (child == 0) {
			close(leave[1]);
			spin(count_down);
			_exit(write(done[1], &byte, 1) != 1 || read(leave[0], &byte, 1) != 0);
		}
		if (child < 0 || read(done[0], &byte, 1) != 1)
			err(1, "cannot start process %ld", i);
	}
	close(leave[1]);
	while (wait(NULL) > 0)
		;
}

static void run_mappings(long count)
{
	int self = open("/proc/self/exe", O_RDONLY);
	size_t page = (size_t)getpagesize();
	Dl_info image;

	if (self < 0 || !dladdr(count_down, &image))
		errx(1, "cannot find my own code");
	/* GNU ld lays code out at the same offset in the file as in memory. */
	size_t file_off = (size_t)((char *)count_down - (char *)image.dli_fbase);

	for (long i = 0; i < count; i++) {
		char *copy = mmap(NULL, 2 * page, PROT_READ | PROT_EXEC, MAP_PRIVATE, self,
				  (off_t)(file_off - file_off % page));

		if (copy == MAP_FAILED)
			err(1, "cannot make mapping %ld", i);
		spin((void (*)(void))(copy + file_off % page));
	}
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: see the top of shapes.c");
	long count = strtol(argv[2], NULL, 10);

	slice_ns = strtoull(argv[argc - 1], NULL, 10) * NS_PER_US;
	if (!strcmp(argv[1], "spin"))
		run_spin(count, strtol(argv[3], NULL, 10));
	else if (!strcmp(argv[1], "stacks"))
		run_stacks(count);
	else if (!strcmp(argv[1], "threads"))
		run_threads(count);
	else if (!strcmp(argv[1], "processes"))
		run_processes(count);
	else if (!strcmp(argv[1], "mappings"))
		run_mappings(count);
	else
		errx(2, "unknown shape %s", argv[1]);
	return 0;
}
