/* For LD_PRELOAD: counts allocations in the first 8 bytes of the file $ALLOCATION_COUNTER. */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static uint64_t early, *counter = &early;

__attribute__((constructor)) static void map_counter(void)
{
	const char *path = getenv("ALLOCATION_COUNTER");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	void *shared = mmap(NULL, sizeof(*counter), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (shared == MAP_FAILED)
		abort();
	counter = shared;
	close(fd);
}

static void *counted(void *block)
{
	__atomic_add_fetch(counter, 1, __ATOMIC_RELAXED);
	return block;
}

void *malloc(size_t size)
{
	return counted(__libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
	return counted(__libc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
	return counted(__libc_realloc(ptr, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return counted(__libc_memalign(alignment, size));
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	*memptr = aligned_alloc(alignment, size);
	return *memptr ? 0 : ENOMEM;
}
