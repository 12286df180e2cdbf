/* Usage: waits SCENE. Waits and events of known size. Prints what it measured, as "NAME FIGURE". */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

static int there[2], back[2];

FRAME static void nap(void)
{
	usleep(900000);
	NO_TAIL_CALL();
}

FRAME static void compute(void)
{
	burn(0.3);
}

static void sleep_and_compute(void)
{
	double start = seconds_on(CLOCK_MONOTONIC);

	nap();
	compute();
	printf("elapsed %f\n", seconds_on(CLOCK_MONOTONIC) - start);
}

/* Answers each byte after as many tens of microseconds' work; 0 ends it, and 255 means a long
 * sleep. */
static void *answer(void *unused)
{
	unsigned char delay;

	while (read(there[0], &delay, 1) == 1 && delay) {
		double end = seconds_on(CLOCK_MONOTONIC) + delay * 1e-5;

		if (delay == 255)
			usleep(200000);
		while (seconds_on(CLOCK_MONOTONIC) < end)
			continue;
		if (write(back[1], "", 1) != 1)
			break;
	}
	return unused;
}

/* Returns the time that it spent off the CPU. */
static double ask(unsigned char delay)
{
	double start = seconds_on(CLOCK_MONOTONIC) - seconds_on(CLOCK_THREAD_CPUTIME_ID);

	if (write(there[1], &delay, 1) != 1 || read(back[0], &delay, 1) != 1)
		exit(1);
	return seconds_on(CLOCK_MONOTONIC) - seconds_on(CLOCK_THREAD_CPUTIME_ID) - start;
}

#define ASKER(name, delay)                                                                         \
	FRAME static void name(double *waited)                                                     \
	{                                                                                          \
		*waited += ask(delay);                                                             \
	}
ASKER(brief, 2)
ASKER(longer, 10)
ASKER(rare, 255)

/* Three kinds of wait in one and the same read(). */
static void ping_pong(void)
{
	double waited[3] = { 0 };
	pthread_t thread;

	if (pipe(there) || pipe(back) || pthread_create(&thread, NULL, answer, NULL))
		exit(1);
	for (int round = 1; round <= 15000; round++) {
		brief(&waited[0]);
		longer(&waited[1]);
		if (round % 5000 == 0)
			rare(&waited[2]);
	}
	printf("brief %f\nlonger %f\nrare %f\n", waited[0], waited[1], waited[2]);
}

FRAME static void touch(int pages)
{
	size_t page_bytes = (size_t)getpagesize();
	volatile char *start =
		mmap(NULL, pages * page_bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)start, pages * page_bytes, MADV_NOHUGEPAGE);
	for (int i = 0; i < pages; i++)
		start[i * page_bytes] = 1;
}

FRAME static void put(int times)
{
	for (int i = 0; i < times; i++)
		if (write(STDOUT_FILENO, "", 0))
			exit(1);
}

FRAME static void many_events(void)
{
	touch(30000);
	put(3000);
	NO_TAIL_CALL();
}

FRAME static void few_events(void)
{
	touch(10000);
	put(1000);
	NO_TAIL_CALL();
}

FRAME static void lone_event(void)
{
	touch(1);
	NO_TAIL_CALL();
}

static void bursts(void)
{
	for (int i = 0; i < 4; i++) {
		touch(10000);
		usleep(300000);
		lone_event();
	}
}

FRAME static void asleep(void)
{
	puts("ready");
	fflush(stdout);
	pause();
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	if (!strcmp(scene, "sleep-and-compute")) {
		sleep_and_compute();
	} else if (!strcmp(scene, "ping-pong")) {
		ping_pong();
	} else if (!strcmp(scene, "bursts")) {
		bursts();
	} else if (!strcmp(scene, "events")) {
		many_events();
		few_events();
	} else {
		asleep();
	}
	return 0;
}
