#include "process/object_pool.h"

#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/u64map.h"
#include "process/mapped_file.h"
#include "process/proc_maps.h"

#define DELETED_SUFFIX " (deleted)"
#define SPARE_DESCRIPTORS 16 /* kept free for debug files and the output */
#define IDLE_OBJECTS_MAX 64
#define IDLE_NS_MAX (60 * NS_PER_S) /* an open file that was deleted still fills the disk */

struct entry {
	uint64_t device, inode;
	uint32_t inode_generation;
	uint64_t used_ns;
	struct object *object;
};

struct object_pool {
	const struct diag *diag;
	struct u64map entries; /* by a hash of device and inode: for a file that is open, those of
				  stat() */
	struct object *vdso;
	rlim_t descriptor_limit;
	bool told_of_descriptors;
};

int object_pool_new(const struct diag *diag, struct object_pool **out)
{
	struct object_pool *pool = calloc(1, sizeof(*pool));
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	if (!pool)
		return -ENOMEM;
	getrlimit(RLIMIT_NOFILE, &limit);
	pool->descriptor_limit = limit.rlim_cur;
	pool->diag = diag;
	*out = pool;
	return 0;
}

static void free_entry(struct entry *entry)
{
	object_unref(entry->object);
	free(entry);
}

void object_pool_free(struct object_pool *pool)
{
	if (!pool)
		return;
	u64map_for_each(&pool->entries, slot)
		free_entry(slot->value);
	u64map_free(&pool->entries);
	object_unref(pool->vdso);
	free(pool);
}

struct trim {
	uint64_t now_ns;
	size_t idle;
};

static int drop_if_stale(void *ctx, void *value)
{
	struct trim *trim = ctx;
	struct entry *entry = value;

	if (!object_is_unshared(entry->object) ||
	    (trim->now_ns - entry->used_ns < IDLE_NS_MAX && ++trim->idle <= IDLE_OBJECTS_MAX))
		return false;
	free_entry(entry);
	return true;
}

void object_pool_trim(struct object_pool *pool)
{
	u64map_prune(&pool->entries, drop_if_stale,
		     &(struct trim){ .now_ns = clock_ns(CLOCK_MONOTONIC) });
}

static uint64_t key_of(const struct mapped_file *map)
{
	return hash_pair(map->device, map->inode);
}

static struct entry *find_entry(struct object_pool *pool, const struct mapped_file *map)
{
	struct entry *entry = u64map_get(&pool->entries, key_of(map));

	if (!entry || entry->device != map->device || entry->inode != map->inode)
		return NULL;
	if (entry->inode_generation && map->inode_generation &&
	    entry->inode_generation != map->inode_generation)
		return NULL;
	entry->used_ns = clock_ns(CLOCK_MONOTONIC);
	return entry;
}

/* Without memory, the file is merely opened again next time. */
static void remember(struct object_pool *pool, const struct mapped_file *map, struct object *object)
{
	struct entry *entry = u64map_get_or_add(&pool->entries, key_of(map), sizeof(*entry));

	if (!entry)
		return;
	object_unref(entry->object);
	*entry = (struct entry){ map->device, map->inode, map->inode_generation,
				 clock_ns(CLOCK_MONOTONIC), object_ref(object) };
}

static bool written_since(const struct stat *st, uint64_t age_ns)
{
	return clock_ns(CLOCK_REALTIME) - timespec_ns(st->st_mtim) < age_ns;
}

/* Such as the memfd that a JIT compiler maps twice, and writes to all the time. */
static bool holds_generated_code(int fd, const struct stat *st)
{
	char magic[SELFMAG];

	return !st->st_nlink && pread(fd, magic, SELFMAG, 0) == SELFMAG &&
	       memcmp(magic, ELFMAG, SELFMAG) != 0;
}

/* A new reference to the object of this file, if it is open and unchanged. */
static struct object *find_open(struct object_pool *pool, const struct mapped_file *file)
{
	struct entry *entry = find_entry(pool, file);

	if (!entry || object_is_placeholder(entry->object) || object_changed(entry->object))
		return NULL;
	return object_ref(entry->object);
}

/* Takes over `fd`. `error` is filled only if the file itself is at fault. */
static int adopt_file(struct object_pool *pool, int fd, const struct mapped_file *file,
		      struct root *root, struct object **out, struct error *error)
{
	*out = find_open(pool, file);
	if (*out || (rlim_t)fd + SPARE_DESCRIPTORS >= pool->descriptor_limit) {
		close(fd);
		return *out ? 0 : -EMFILE;
	}
	int err = object_new(fd, file->path, root, pool->diag, out, error);

	if (!err)
		remember(pool, file, *out);
	return err;
}

static int open_object(struct object_pool *pool, uint32_t pid, const struct mapped_file *map,
		       const char *path, uint64_t age_ns, struct object **out, struct error *error)
{
	uint32_t tid = proc_maps_live_thread(pid);
	struct root *root = NULL;
	struct stat st;

	root_of_process((pid_t)tid, &root);
	int fd = mapped_file_open(tid, root, map, &st), err = fd;

	if (fd >= 0 && written_since(&st, age_ns)) {
		err = holds_generated_code(fd, &st) ? -ENOEXEC : -ESTALE;
		close(fd);
	} else if (fd >= 0) {
		/* Where a mapping's numbers are not these, several files may share them. Such a
		 * file is then opened for each mapping, and only afterwards found in the pool. */
		struct mapped_file file = { .device = st.st_dev,
					    .inode = st.st_ino,
					    .inode_generation = map->inode_generation,
					    .path = path };

		err = adopt_file(pool, fd, &file, root, out, error);
	}
	root_unref(root);
	return err;
}

/* Other failures show in the summary, if any sample suffers from them. */
static void tell_of_failure(struct object_pool *pool, int err, const struct error *error)
{
	if (err == -EMFILE && !pool->told_of_descriptors) {
		pool->told_of_descriptors = true;
		diag_warn(
			pool->diag,
			"too many open files, so stacks through further programs will be cut: raise the limit with 'ulimit -n'");
	} else if (err == -EBADMSG || err == -EFBIG) {
		diag_warn(pool->diag, "%s", error->text);
	}
}

static void copy_without_suffix(char path[PATH_MAX], const char *kernel_path)
{
	size_t len = strnlen(kernel_path, PATH_MAX - 1), suffix_len = strlen(DELETED_SUFFIX);

	if (len > suffix_len && !strcmp(kernel_path + len - suffix_len, DELETED_SUFFIX))
		len -= suffix_len;
	*(char *)mempcpy(path, kernel_path, len) = '\0';
}

static int object_of_file(struct object_pool *pool, uint32_t pid, const struct mapped_file *map,
			  uint64_t age_ns, struct object **out)
{
	struct error error = { "" };
	char path[PATH_MAX];

	*out = find_open(pool, map);
	if (*out)
		return 0;
	copy_without_suffix(path, map->path);
	int err = open_object(pool, pid, map, path, age_ns, out, &error);

	if (!err || err == -ENOEXEC) /* not ELF, so the code is generated */
		return 0;
	struct entry *failed = find_entry(pool, map);

	if (failed && object_is_placeholder(failed->object) &&
	    !strcmp(path, object_path(failed->object))) {
		*out = object_ref(failed->object);
		return 0;
	}
	tell_of_failure(pool, err, &error);
	if (object_placeholder(path, out))
		return -ENOMEM;
	remember(pool, map, *out);
	return 0;
}

/* The kernel backs shared and huge anonymous memory with files of these names. */
static bool is_anonymous(const struct mapped_file *map)
{
	static const char *const names[] = { "/dev/zero", "/dev/zero" DELETED_SUFFIX,
					     "/anon_hugepage" DELETED_SUFFIX,
					     "/SYSV*" DELETED_SUFFIX, "\\[anon_shmem:*" };

	if (!map->inode)
		return true;
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (!fnmatch(names[i], map->path, 0))
			return true;
	return false;
}

static int object_of(struct object_pool *pool, uint32_t pid, const struct mapped_file *map,
		     uint64_t age_ns, struct object **out)
{
	if (!is_anonymous(map))
		return object_of_file(pool, pid, map, age_ns, out);
	/* A 32-bit process has another vDSO, which lies low. */
	if (strcmp(map->path, "[vdso]") != 0 || map->end <= UINT32_MAX)
		return 0;
	if (!pool->vdso && object_vdso(pool->diag, &pool->vdso))
		return object_placeholder(map->path, out);
	*out = object_ref(pool->vdso);
	return 0;
}

int object_pool_resolve(struct object_pool *pool, uint32_t pid, const struct mapped_file *map,
			uint64_t age_ns, struct code_range *out)
{
	struct object *object = NULL;
	uint64_t delta = 0, file_off = map->inode ? map->file_off : 0;
	int err = object_of(pool, pid, map, age_ns, &object);

	*out = (struct code_range){ .start = map->start, .end = map->end };
	if (err || !object ||
	    object_mapping_delta(object, file_off, map->end - map->start, &delta)) {
		object_unref(object); /* no code of the file's own is here */
		return err;
	}
	out->object = object;
	out->bias = map->start - file_off - delta;
	return 0;
}
