/* Calls leaf() through generated code: frameless trampoline|large|framed. Only the last builds a
 * frame record, and it is entered by a tail call. */
#include <string.h>
#include <sys/mman.h>

#include "../burn.h"

typedef void generated(void (*callee)(void));

/* sub $8, %rsp; call *%rdi; add $8, %rsp; ret */
static const char trampoline[] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";
/* push $0, three times; call *%rdi; add $24, %rsp; ret */
static const char large[] = "\x6a\0\x6a\0\x6a\0\xff\xd7\x48\x83\xc4\x18\xc3";
/* push %rbp; mov %rsp, %rbp; push $0, twice; call *%rdi; leave; ret */
static const char framed[] = "\x55\x48\x89\xe5\x6a\0\x6a\0\xff\xd7\xc9\xc3";

FRAME static void leaf(void)
{
	burn(0.2);
}

FRAME static void enter(generated *code)
{
	code(leaf);
	NO_TAIL_CALL();
}

FRAME static void jump_to(generated *code)
{
	code(leaf);
}

int main(int argc, char **argv)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (argc < 2 || code == MAP_FAILED)
		return 1;
	if (!strcmp(argv[1], "framed"))
		jump_to(memcpy(code, framed, sizeof(framed)));
	else if (!strcmp(argv[1], "large"))
		enter(memcpy(code, large, sizeof(large)));
	else
		enter(memcpy(code, trampoline, sizeof(trampoline)));
	return 0;
}
