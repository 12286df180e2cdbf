/*
 * A JIT compiler in miniature: generator keep|delete NAME...
 * For each name it copies a loop into anonymous memory, adds a line to its perf map, and runs it.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SLOT_BYTES 64

#ifdef __x86_64__
/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
				      0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
#else
/* stp x29, x30, [sp, -16]!; mov x29, sp; 1: subs x0, x0, 1; b.ne 1b; ldp x29, x30, [sp], 16; ret */
static const unsigned loop[] = { 0xa9bf7bfd, 0x910003fd, 0xf1000400,
				 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#endif

int main(int argc, char **argv)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	if (argc < 3 || code == MAP_FAILED || !map)
		return 1;
	fprintf(stderr, "map: %s\n", path);
	for (int i = 2; i < argc; i++, code += SLOT_BYTES) {
		memcpy(code, loop, sizeof(loop));
		__builtin___clear_cache(code, code + sizeof(loop));
		fprintf(map, "%lx %x replaced\n", (unsigned long)code, SLOT_BYTES);
		fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(loop), argv[i]);
		fflush(map);
		for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;)
			((void (*)(long))code)(1000000);
	}
	fclose(map);
	return strcmp(argv[1], "delete") ? 0 : unlink(path);
}
