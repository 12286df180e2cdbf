/*
 * Spends three quarters of its time under heavy() and one quarter under light(), for as many
 * seconds of CPU time as its argument says. The frames differ in size and in what they save.
 */
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline))
/* Work after a call keeps it from becoming a jump. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

KEEP void spin(void)
{
	/* Long next to the sampling period, so that rounds cannot fall in step with it. */
	for (unsigned i = 0; i < 5000000; i++)
		USE(i);
}

KEEP void large_frame(void)
{
	char buffer[1000];

	spin();
	USE(buffer);
}

KEEP void variable_frame(int bytes)
{
	char buffer[bytes];

	large_frame();
	USE(buffer);
}

KEEP void heavy(void)
{
	for (int i = 1; i <= 3; i++)
		variable_frame(i * 100);
	USE(0);
}

KEEP void light(void)
{
	spin();
	USE(0);
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;

	while ((double)clock() < seconds * CLOCKS_PER_SEC) {
		heavy();
		light();
	}
	return 0;
}
