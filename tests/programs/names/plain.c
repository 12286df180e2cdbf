/* Has every kind of symbol, and spends its time in a static function. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEPT __attribute__((noinline, used))

static volatile unsigned long sink;

KEPT void exported_before(void)
{
	sink = 1;
}

static inline __attribute__((always_inline)) void inlined_inner(unsigned long i)
{
	sink += i * i;
}

static inline __attribute__((always_inline)) void inlined_outer(unsigned long rounds)
{
	for (unsigned long i = 0; i < rounds; i++)
		inlined_inner(i);
}

KEPT static void static_work(unsigned long rounds)
{
	inlined_outer(rounds);
}

/* Functions without a size, as hand-written assembly has them. */
__asm__(".text\n"
	".globl sizeless\n"
	".type sizeless, %function\n"
	"sizeless: nop; nop; ret\n"
	".type local_after_sizeless, %function\n"
	"local_after_sizeless: nop; nop; ret\n"
	".size local_after_sizeless, . - local_after_sizeless\n"
	".globl outer, inner\n"
	".type outer, %function\n"
	".type inner, %function\n"
	"outer: nop\n"
	"inner: nop\n"
	".size inner, . - inner\n"
	"after_inner: nop; ret\n"
	".size outer, . - outer\n");

KEPT void piece(void) __asm__("split.part.0.cold");
void piece(void)
{
	sink = 2;
}

KEPT void allocate(void)
{
	sink = 3;
}
void allocate64(void) __attribute__((alias("allocate")));
void alloc(void) __attribute__((weak, alias("allocate")));
void internal_alias(void) __asm__("__a") __attribute__((alias("allocate")));
static void a(void) __attribute__((used, alias("allocate")));

int main(int argc, char **argv)
{
	clock_t end = clock() + CLOCKS_PER_SEC / 3;
	struct timespec used = { 0 };

	if (argc > 1 && strlen(argv[1]) > 1) { /* "clock" */
		while (clock() < end)
			for (int i = 0; i < 10000; i++)
				clock_gettime(CLOCK_MONOTONIC, &used);
		return puts("done") < 0;
	}
	while (clock() < end)
		static_work(1000000);
	return 0;
}
