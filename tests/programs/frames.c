/* Usage: frames SCENE [thread]. Each scene burns time in `leaf`, under a chain that the test knows.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"

#define SECONDS 0.3
#define KIB 1024
#define PAGE 4096
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

#ifdef LEAF_SECTION /* for the linker to put in an executable segment of its own */
__attribute__((section(".far")))
#endif
FRAME static void
leaf(void)
{
	burn(SECONDS);
}

FRAME static void recurse(int depth)
{
	char local[208];

	KEEP(local);
	if (depth > 1)
		recurse(depth - 1);
	else
		leaf();
	KEEP(local);
}

FRAME static void deep(void)
{
	recurse(6000);
	NO_TAIL_CALL();
}

/* A frame of `bytes`, of which the first `touched` are written. */
#define LARGE_FRAME(name, bytes, touched)                                                          \
	FRAME static void name(void)                                                               \
	{                                                                                          \
		char local[bytes];                                                                 \
                                                                                                   \
		memset(local, 1, touched);                                                         \
		KEEP(local);                                                                       \
		leaf();                                                                            \
		KEEP(local);                                                                       \
	}
LARGE_FRAME(frame_40k, 40 * KIB, 40 * KIB)
LARGE_FRAME(frame_70k, 70 * KIB, 70 * KIB)
LARGE_FRAME(frame_1m, 1024 * KIB, 1024 * KIB)
LARGE_FRAME(frame_1536k, 1536 * KIB, 1536 * KIB)
LARGE_FRAME(untouched, 256 * KIB, 1)

FRAME static void realigned(void)
{
	_Alignas(128) char local[128];
	volatile size_t size = 100;
	char *more = alloca(size);

	KEEP(local);
	KEEP(more);
	leaf();
	KEEP(local);
}

FRAME __attribute__((noreturn)) static void never_returns(void)
{
	leaf();
	_exit(0);
}

FRAME static void call_last(void)
{
	never_returns();
}

FRAME __attribute__((cold)) static void seldom(void)
{
	leaf();
	NO_TAIL_CALL();
}

FRAME static void split(void)
{
	volatile int taken = 1;

	if (taken) {
		seldom();
		taken = 2;
	}
	NO_TAIL_CALL();
}

FRAME static void inner_handler(int signal_number)
{
	(void)signal_number;
	leaf();
	NO_TAIL_CALL();
}

FRAME static void outer_handler(int signal_number)
{
	(void)signal_number;
	raise(SIGUSR2);
	NO_TAIL_CALL();
}

static void handle_with(int outer_flags, int inner_flags)
{
	static char signal_stack[256 * KIB];

	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) }, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = outer_handler, .sa_flags = outer_flags },
		  NULL);
	sigaction(SIGUSR2,
		  &(struct sigaction){ .sa_handler = inner_handler, .sa_flags = inner_flags },
		  NULL);
}

#define SIGNAL_SCENE(name, outer_flags, inner_flags)                                               \
	FRAME static void name(void)                                                               \
	{                                                                                          \
		handle_with(outer_flags, inner_flags);                                             \
		raise(SIGUSR1);                                                                    \
		NO_TAIL_CALL();                                                                    \
	}
SIGNAL_SCENE(signals, 0, 0)
SIGNAL_SCENE(signal_stack, SA_ONSTACK, SA_ONSTACK)
SIGNAL_SCENE(signal_stack_inner, 0, SA_ONSTACK)

FRAME static void vforked(void)
{
	if (!vfork()) { /* NOLINT: the very thing under test */
		leaf(); /* NOLINT */
		_exit(0);
	}
	wait(NULL);
	NO_TAIL_CALL();
}

/* A `leaf` whose time goes to `action`. */
#define REPEAT(name, times, action)                                                                \
	FRAME static void name(void)                                                               \
	{                                                                                          \
		double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + SECONDS;                        \
                                                                                                   \
		while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)                                  \
			for (int i = 0; i < (times); i++)                                          \
				action;                                                            \
	}

static inline __attribute__((always_inline)) void fault_once(void)
{
	static _Alignas(64 * KIB) volatile char page[64 * KIB];

	page[0] = 1;
	madvise((void *)page, sizeof(page), MADV_DONTNEED);
}

static void *nothing(void *unused)
{
	return unused;
}

static inline __attribute__((always_inline)) void make_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, nothing, NULL);
	pthread_join(thread, NULL);
}

/* Samples seldom land on a stub's few instructions, unless its page has to be faulted in. */
static inline __attribute__((always_inline)) void fault_in_plt(void)
{
	extern char just_before_plt[] __asm__("_init");

	madvise((void *)((uintptr_t)just_before_plt & -(uintptr_t)PAGE), PAGE, MADV_DONTNEED);
	KEEP(pthread_getspecific(0));
}

/* This moves all of .text off the page of the PLT. */
static void in_plt(void) __attribute__((aligned(PAGE)));

REPEAT(in_vdso, 1000, seconds_on(CLOCK_MONOTONIC))
REPEAT(in_plt, 100, fault_in_plt())
REPEAT(in_syscalls, 1000, getppid())
REPEAT(in_faults, 100, fault_once())
REPEAT(in_clone, 10, make_thread())

#define SCENE(name)                                                                                \
	{                                                                                          \
#name, name                                                                        \
	}

static const struct scene {
	const char *name;
	void (*run)(void);
} scenes[] = {
	SCENE(deep),	    SCENE(frame_40k), SCENE(frame_70k),	   SCENE(frame_1m),
	SCENE(frame_1536k), SCENE(untouched), SCENE(realigned),	   SCENE(call_last),
	SCENE(split),	    SCENE(signals),   SCENE(signal_stack), SCENE(signal_stack_inner),
	SCENE(vforked),	    SCENE(in_vdso),   SCENE(in_plt),	   SCENE(in_syscalls),
	SCENE(in_faults),   SCENE(in_clone),
};

FRAME static void *play(void *name)
{
	for (size_t i = 0; i < sizeof(scenes) / sizeof(scenes[0]); i++)
		if (!strcmp(name, scenes[i].name))
			scenes[i].run();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

#ifdef PLT_GOT /* a function whose address is taken is called through .plt.got */
	KEEP(pthread_getspecific);
#endif
	if (argc == 2)
		play(argv[1]);
	if (argc == 3 && !pthread_create(&thread, NULL, play, argv[1]))
		pthread_join(thread, NULL);
	return argc < 2;
}
