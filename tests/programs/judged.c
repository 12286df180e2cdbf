/* Goes through many shapes of frame in few instructions, for the judge. Arguments: the rounds,
 * and any second one for an emulator, where all is done in a thread that is stepped alone. */
#include <alloca.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define SIGNAL_STACK_BYTES 65536

static volatile long sink;
static int emulated;

KEEP static void touch(volatile char *bytes)
{
	bytes[0] = (char)sink;
}

KEEP static long many_arguments(int count, ...)
{
	va_list arguments;
	long sum = 0;

	va_start(arguments, count);
	while (count--)
		sum += va_arg(arguments, long);
	va_end(arguments);
	return sum;
}

KEEP static long many_registers(long n)
{
	long a = sink, b = sink + 1, c = sink * 3, d = sink ^ n, e = sink - n, f = sink | n;

	if (n < 2)
		return n;
	sink = many_registers(n - 1) + many_arguments(9, a, b, c, d, e, f, n, a, b);
	return a * b + c * d + e * f + n;
}

KEEP static void variable_frame(long n)
{
	touch(alloca((size_t)n * 24 + 8));
	sink++;
}

KEEP static void realigned_frame(void)
{
	_Alignas(64) char aligned[64];

	touch(aligned);
	sink += aligned[0];
}

/* With both, gcc keeps the CFA in a register of its own. */
KEEP static void realigned_variable_frame(long n)
{
	_Alignas(64) char aligned[64];
	char variable[n + 1];

	touch(aligned);
	touch(variable);
	sink += many_registers(2) + aligned[0] + variable[0] + n;
}

KEEP static void large_frame(void)
{
	char large[40000];

	touch(large);
	sink += large[0];
}

KEEP __attribute__((cold)) static void rarely(long n)
{
	sink += n;
}

KEEP static void with_cold_part(long n)
{
	long before = sink;

	if (__builtin_expect(n % 2, 0)) {
		rarely(n);
		rarely(before);
	}
	variable_frame(n);
	sink += before;
}

KEEP static void tail_call(long n, void (*next)(long))
{
	sink += many_registers(1);
	next(n);
}

KEEP static void by_table(long n)
{
	switch (n) {
	case 0:
		realigned_frame();
		break;
	case 1:
		realigned_variable_frame(n);
		break;
	case 2:
		large_frame();
		break;
	case 3:
		with_cold_part(n);
		break;
	case 4:
		tail_call(n, with_cold_part);
		break;
	default:
		sink += many_registers(n);
	}
	sink++;
}

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

KEEP static void use_libraries(long n)
{
	char words[4][32];
	struct timespec now;

	for (int i = 0; i < 4; i++)
		snprintf(words[i], sizeof(words[i]), "%ld.%d", n * 7919 % (i + 5), i);
	qsort(words, 4, sizeof(words[0]), compare);

	char *copy = strdup(words[0]);

	sink += copy ? (long)sin(strtod(copy, NULL)) : 0;
	free(copy);
	/* The vDSO reads the time again whenever a tick comes between two of its instructions. With
	 * steps as slow as an emulator's one always does, so there it only passes the call on. */
	clock_gettime(emulated ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &now);
	sink += (emulated ? 0 : time(NULL)) + getppid();
}

static void on_signal(int signal)
{
	if (signal == SIGUSR2)
		raise(SIGUSR1);
	variable_frame(1);
	sink++;
}

KEEP static void take_signals(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	stack_t stack = { .ss_size = SIGNAL_STACK_BYTES };

	/* The page above it keeps the mapping apart from its neighbour. */
	stack.ss_sp = mmap(NULL, 2 * stack.ss_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(stack.ss_sp, stack.ss_size, PROT_READ | PROT_WRITE);
	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &action, NULL);
	action.sa_flags |= SA_ONSTACK;
	sigaction(SIGUSR2, &action, NULL);
	raise(SIGUSR2);
}

static void *in_thread(void *unused)
{
	by_table(5);
	return unused;
}

KEEP static void start_others(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL))
		abort();

	pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
}

/* The call is the last instruction, so its return address is in the next function. */
KEEP __attribute__((noreturn)) static void finish(void)
{
	by_table(0);
	exit(0);
}

KEEP static void *work(void *rounds)
{
	take_signals();
	start_others();
	for (long round = 0; round < *(long *)rounds; round++) {
		for (long n = 0; n < 7; n++)
			by_table(n);
		use_libraries(round);
	}
	finish();
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	pthread_t thread;

	emulated = argc > 2;
	if (!emulated)
		work(&rounds);
	return pthread_create(&thread, NULL, work, &rounds) || pthread_join(thread, NULL);
}
