#include "process/mapped_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "process/proc_maps.h"

struct probe {
	uint64_t addr;
	const struct mapped_file *wanted;
	bool same;
};

static int compare_with_probe(void *ctx, uint32_t tid, const struct mapped_file *map)
{
	struct probe *probe = ctx;

	(void)tid;
	if (map->start <= probe->addr && probe->addr < map->end)
		probe->same =
			map->device == probe->wanted->device && map->inode == probe->wanted->inode;
	return 0;
}

/* On btrfs and overlayfs, stat() and mappings give different numbers for one file. So compare like
 * with like: map a page of it, which is never touched, and see what the kernel calls that. */
static bool maps_as(int fd, const struct mapped_file *map)
{
	void *page = mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, fd, 0);
	struct probe probe = { .addr = (uintptr_t)page, .wanted = map };

	if (page == MAP_FAILED)
		return false;
	proc_maps_read((uint32_t)getpid(), compare_with_probe, &probe);
	munmap(page, 1);
	return probe.same;
}

static bool is_mapped_file(int fd, const struct stat *st, const struct mapped_file *map)
{
	long generation = 0;

	if ((st->st_dev != map->device || st->st_ino != map->inode) && !maps_as(fd, map))
		return false;
	/* A new file often gets the inode number of the one that was just deleted. */
	return !map->inode_generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
	       (uint32_t)generation == map->inode_generation;
}

static int keep_if_mapped(int fd, const struct stat *st, const struct mapped_file *map)
{
	if (fd < 0 || is_mapped_file(fd, st, map))
		return fd;
	close(fd);
	return -ESTALE;
}

static int open_link(int dir, const char *link, const struct mapped_file *map, struct stat *st)
{
	int place = openat(dir, link, O_PATH | O_CLOEXEC);

	if (place < 0)
		return -errno;
	int fd = root_reopen(place, st);

	close(place);
	return keep_if_mapped(fd, st, map);
}

/* The links are named for exact ranges, and a loader soon splits the one that it first maps. */
static int search_map_files(uint32_t tid, const struct mapped_file *map, struct stat *st)
{
	char path[48];
	int fd = -ENOENT;

	snprintf(path, sizeof(path), "/proc/%u/map_files", tid);
	DIR *dir = opendir(path);

	if (!dir)
		return -errno;
	for (struct dirent *entry; fd < 0 && (entry = readdir(dir));) {
		char *end;
		uint64_t start = strtoull(entry->d_name, &end, 16);

		if (*end == '-' && start < map->end && strtoull(end + 1, NULL, 16) > map->start)
			fd = open_link(dirfd(dir), entry->d_name, map, st);
	}
	closedir(dir);
	return fd;
}

/* Any root will do, since the file's identity is checked. */
static int open_by_path(const struct root *root, const struct mapped_file *map, struct stat *st)
{
	int fd = root ? keep_if_mapped(root_open(root, map->path, st), st, map) : -ENOENT;

	return fd >= 0 ? fd : open_link(AT_FDCWD, map->path, map, st);
}

int mapped_file_open(uint32_t tid, const struct root *root, const struct mapped_file *map,
		     struct stat *st)
{
	char link[80];

	/* This reaches deleted files, memfds and containers, but needs privileges. */
	snprintf(link, sizeof(link), "/proc/%u/map_files/%lx-%lx", tid, map->start, map->end);
	int fd = open_link(AT_FDCWD, link, map, st), by_link = fd;

	if (fd >= 0)
		return fd;
	int by_path = open_by_path(root, map, st);

	if (by_path >= 0)
		return by_path;
	snprintf(link, sizeof(link), "/proc/%u/exe", tid);
	fd = open_link(AT_FDCWD, link, map, st);
	if (fd < 0 && by_link == -ENOENT)
		fd = search_map_files(tid, map, st);
	return fd >= 0 ? fd : by_path;
}
