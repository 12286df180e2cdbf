/* Spins under each function of sframe_odd.S in turn, and under one that realigns its stack. */
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

void cfa_in_rbx(void), ra_in_register(void), ra_moved(void), fp_in_register(void);
void fp_same_value(void), nested_state(void);

KEEP void spin(void)
{
	for (unsigned i = 0; i < 2000000; i++)
		USE(i);
}

/* gcc keeps the CFA in r10 here, and then behind the frame pointer. */
KEEP void realigned(int bytes)
{
	_Alignas(64) char wide[128];
	char variable[bytes];

	spin();
	USE(wide);
	USE(variable);
}

/* Its frame is 16 bytes: a rule that is 16 off skips it, and the rest of the stack looks right. */
KEEP void small_frame(void (*function)(void))
{
	function();
	USE(0);
}

/* Its CFA is on the frame pointer, so it depends on the FP rules of what it calls. */
KEEP void all_cases(int bytes)
{
	char variable[bytes];

	small_frame(cfa_in_rbx);
	small_frame(ra_in_register);
	small_frame(ra_moved);
	small_frame(fp_in_register);
	small_frame(fp_same_value);
	small_frame(nested_state);
	realigned(bytes);
	USE(variable);
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;

	while ((double)clock() < seconds * CLOCKS_PER_SEC)
		all_cases(argc * 16);
	return 0;
}
