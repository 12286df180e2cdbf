/* Stays in one loop under a few frames, so that soon no sample has a new address. */
__attribute__((noinline)) static void descend(int depth)
{
	volatile int stay = !depth;

	while (stay)
		continue;
	if (depth)
		descend(depth - 1);
	__asm__ volatile("");
}

int main(void)
{
	descend(10);
	return 0;
}
