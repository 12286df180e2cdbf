/* Usage: coroutines FRAME_BYTES. A coroutine on a stack that is full of stale return addresses. */
#include <alloca.h>
#include <stdlib.h>
#include <ucontext.h>

#include "burn.h"

#define STACK_WORDS (1 << 20)

static size_t frame_bytes;

FRAME static void leaf(void)
{
	burn(1);
}

FRAME static void coroutine(void)
{
	volatile char *local = alloca(frame_bytes);

	local[0] = 1;
	leaf();
	local[0] = 2;
}

FRAME static void litter(void **stack)
{
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = __builtin_return_address(0);
}

int main(int argc, char **argv)
{
	static ucontext_t home, away;
	static void *stack[STACK_WORDS];

	frame_bytes = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
	litter(stack);
	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) / 2 };
	away.uc_link = &home;
	makecontext(&away, coroutine, 0);
	return swapcontext(&home, &away);
}
