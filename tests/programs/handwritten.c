/* Calls each function of handwritten.S, from a frame that is found through rbp. */
#include "burn.h"

void cfa_in_rbx(void), cfa_by_expression(void), no_cfi(void), after_pop(void);

FRAME void leaf(void)
{
	__asm__ volatile("xor %%ebx, %%ebx" ::: "rbx");
	burn(0.2);
}

int main(void)
{
	cfa_in_rbx();
	cfa_by_expression();
	no_cfi();
	after_pop();
	return 0;
}
