/* Compiled twice into one program: two local functions called spin, of which one does the work. */
#ifdef IDLE
enum { COUNTERS = 8 };
#else
enum { COUNTERS = 16 };
#endif

static __attribute__((noinline)) void spin(long rounds)
{
	static volatile char counters[COUNTERS];

	for (long i = 0; i < rounds; i++)
		counters[i % COUNTERS]++;
}

void idle(long rounds);

#ifdef IDLE
void idle(long rounds)
{
	spin(rounds);
}
#else
int main(int argc, char **argv)
{
	(void)argv;
	idle(argc);
	spin(argc * 300000000L);
	return 0;
}
#endif
