/* Takes each argument in turn as its thread's name, and works under it in a function of its own. */
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>

#define WORK(name)                                                                                 \
	__attribute__((noinline)) static void name(void)                                           \
	{                                                                                          \
		for (clock_t end = clock() + CLOCKS_PER_SEC / 12; clock() < end;)                  \
			for (volatile int i = __LINE__; i < 100000; i++)                           \
				continue;                                                          \
	}
WORK(under_first_name)
WORK(under_later_name)

static void *run(void *arg)
{
	char **names = arg;

	for (int i = 0; names[i]; i++) {
		prctl(PR_SET_NAME, names[i]);
		if (i)
			under_later_name();
		else
			under_first_name();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	return argc < 2 || pthread_create(&thread, NULL, run, argv + 1) ||
	       pthread_join(thread, NULL);
}
