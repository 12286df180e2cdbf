/* Usage: brief MICROSECONDS. A short process. churn.py makes distinct binaries of it by changing
 * the digits in the name below, and the build id. */
#include <stdlib.h>

#include "base/util.h"

void brief_00000000(uint64_t cpu_ns);

__attribute__((noinline)) void brief_00000000(uint64_t cpu_ns)
{
	while (clock_ns(CLOCK_PROCESS_CPUTIME_ID) < cpu_ns)
		for (int i = 0; i < 20000; i++)
			__asm__ volatile("");
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	brief_00000000(strtoull(argv[1], NULL, 10) * NS_PER_US);
	return 0;
}
