/* The second file of costs.c's program. */
#include <stdio.h>
#include <stdlib.h>

const long exported_table[6] = { 1, 2, 3, 4, 5, 6 };

__attribute__((cold, noinline)) int complain(int x)
{
	return rand() % x;
}

static __attribute__((noinline)) int helper(int x)
{
	if (x == 99) {
		complain(x);
		puts("a longer cold message");
		puts("and another");
		abort();
	}
	return rand() * x;
}

int other_entry(int i)
{
	return helper(i) + 1;
}

int imported_sum(int i)
{
	return (int)(exported_table[i] + exported_table[i + 1]);
}
