/* What the files that implement object.h share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/vec.h"
#include "object/object.h"

#define OBJECT_MAX_BUILD_ID_BYTES 64

/* A value made on first use. Each has its own lock, so making one may use the others. */
struct lazy {
	pthread_mutex_t lock;
	atomic_bool ready;
};

/* If true, the caller makes the value and then calls lazy_end(). */
static inline bool lazy_begin(struct lazy *lazy)
{
	if (atomic_load_explicit(&lazy->ready, memory_order_acquire))
		return false;
	pthread_mutex_lock(&lazy->lock);
	if (!atomic_load(&lazy->ready))
		return true;
	pthread_mutex_unlock(&lazy->lock);
	return false;
}

static inline void lazy_end(struct lazy *lazy)
{
	atomic_store(&lazy->ready, true);
	pthread_mutex_unlock(&lazy->lock);
}

struct attachment {
	struct lazy lazy;
	void *value;
	void (*destroy)(void *value);
};

struct object {
	atomic_uint refs;
	uint64_t id;
	char *path;
	struct root *root;
	const struct diag *diag;

	int fd; /* -1 in a placeholder */
	uint64_t start, file_bytes; /* the ELF file's range in `fd`: all, but in an archive */
	off_t fd_bytes;
	struct timespec mtime;
	atomic_bool changed;

	Elf64_Ehdr header;
	struct object_segment *segments;
	size_t segment_count;

	struct lazy sections_lazy;
	struct object_section *sections;
	size_t section_count;
	char *section_names;

	struct lazy build_id_lazy;
	char build_id[2 * OBJECT_MAX_BUILD_ID_BYTES + 1];

	pthread_mutex_t warned_lock;
	VEC(const char *) warned; /* formats */

	struct attachment attachments[OBJECT_SLOTS];
};

/* Reads exactly `len` bytes. -EBADMSG if out of bounds, -ESTALE if the file has changed. */
int object_pread(struct object *object, uint64_t file_off, void *dst, size_t len);
/* Whether a range may be brought into memory: 0, or the error that object_copy() would give. */
int object_check_range(const struct object *object, uint64_t file_off, uint64_t bytes);
