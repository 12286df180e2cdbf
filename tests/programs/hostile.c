/* Usage: hostile SCENE [ARG]. Targets that try a profiler's patience, and then do plain `work`. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define PAGE 4096

FRAME static void work(void)
{
	burn(0.4);
}

/* Counts down in generated code, with the given stack and frame pointers. */
static void spin_with(uintptr_t sp, uintptr_t fp)
{
	static const uint8_t code[] = {
		0x48, 0x87, 0xfc, /* xchg %rdi, %rsp */
		0x48, 0x87, 0xf5, /* xchg %rsi, %rbp */
		0xff, 0xca, 0x75, 0xfc, /* 1: dec %edx; jnz 1b */
		0x48, 0x87, 0xfc, 0x48, 0x87, 0xf5, 0xc3, /* both back; ret */
	};
	void *page = mmap(NULL, PAGE, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uintptr_t loop[2] = { (uintptr_t)loop, (uintptr_t)page + 8 };

	memcpy(page, code, sizeof(code));
	((void (*)(uintptr_t, uintptr_t, unsigned))page)(sp ?: (uintptr_t)loop,
							 fp ?: (uintptr_t)loop, 200000000);
}

static void wild_stacks(void)
{
	static const uintptr_t places[] = { 1, 0xdead0000, 0x7fffffffffff, 0xffff888000000000,
					    UINTPTR_MAX };

	for (size_t i = 0; i < sizeof(places) / sizeof(places[0]); i++)
		spin_with(places[i], places[i]);
}

static void many_mappings(const char *path)
{
	int fd = open(path, O_RDONLY);

	for (int i = 0; i < 60000; i++)
		if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
			exit(1);
}

static void flood(void)
{
	for (;;)
		munmap(mmap(NULL, PAGE, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
}

static void fork_storm(void)
{
	for (int batch = 0; batch < 100; batch++) {
		for (int i = 0; i < 50; i++)
			if (!fork())
				_exit(0);
		while (wait(NULL) > 0)
			continue;
	}
}

/* Uses a library, and then cuts its file to `keep` bytes and fills it up with rubbish. */
static void spoil(const char *path, off_t keep, off_t rubbish_bytes)
{
	void (*entry)(double) = (void (*)(double))dlsym(dlopen(path, RTLD_NOW), "library_entry");
	int fd = open(path, O_WRONLY | O_APPEND);

	entry(0.02);
	if (ftruncate(fd, keep))
		exit(1);
	for (off_t i = 0; i < rubbish_bytes; i += 8)
		if (write(fd, "\377\1\2\3\377\377\377\177", 8) != 8)
			exit(1);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	if (!strcmp(scene, "frame-loop"))
		spin_with(0, 0);
	else if (!strcmp(scene, "wild-stacks"))
		wild_stacks();
	else if (!strcmp(scene, "many-mappings"))
		many_mappings(argv[0]);
	else if (!strcmp(scene, "flood"))
		flood();
	else if (!strcmp(scene, "fork-storm"))
		fork_storm();
	else if (argc > 2)
		spoil(argv[2], 100, strcmp(scene, "rewrite") ? 0 : 20000);
	usleep(200000);
	work();
	_exit(0); /* a spoilt library's destructors would crash */
}
