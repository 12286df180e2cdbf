/*
 * Usage: switches RATE SECONDS
 * Two threads on one CPU block in turn, RATE times a second, and spin away the time in between.
 * Prints the rate that the kernel counted, and the nanoseconds that a switch took.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/util.h"

static sem_t turn[2];
static uint64_t period_ns, due_ns, end_ns, handed_over_ns, switching_ns, switch_count;

static void *play(void *own_turn)
{
	sem_t *mine = own_turn, *other = &turn[mine == &turn[0]];
	uint64_t now_ns;

	do {
		sem_wait(mine);
		now_ns = clock_ns(CLOCK_MONOTONIC);
		switching_ns += now_ns - handed_over_ns;
		switch_count++;
		for (due_ns += period_ns; now_ns < due_ns;)
			now_ns = clock_ns(CLOCK_MONOTONIC);
		handed_over_ns = now_ns;
		sem_post(other);
	} while (now_ns < end_ns);
	return NULL;
}

/* Under SCHED_BATCH a thread that wakes does not preempt, so each switch is a true wait. */
static void share_one_cpu(void)
{
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here) ||
	    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }))
		err(1, "cannot choose a CPU");
}

int main(int argc, char **argv)
{
	pthread_t partner;
	struct rusage usage;

	if (argc != 3)
		errx(2, "usage: switches RATE SECONDS");
	double seconds = strtod(argv[2], NULL);

	share_one_cpu();
	sem_init(&turn[0], 0, 1);
	sem_init(&turn[1], 0, 0);
	period_ns = NS_PER_S / strtoull(argv[1], NULL, 10);
	due_ns = handed_over_ns = clock_ns(CLOCK_MONOTONIC);
	end_ns = due_ns + (uint64_t)(seconds * NS_PER_S);
	if (pthread_create(&partner, NULL, play, &turn[1]))
		errx(1, "cannot start a thread");
	play(&turn[0]);
	pthread_join(partner, NULL);
	getrusage(RUSAGE_SELF, &usage);
	printf("%.0f %.0f\n", (double)usage.ru_nvcsw / seconds,
	       (double)switching_ns / (double)switch_count);
	return 0;
}
