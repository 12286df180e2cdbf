#include "process/mapped_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "process/proc_maps.h"

/* `by_range`: the kernel gave this file for the mapping's own addresses, which leaves little doubt.
 */
static bool has_identity(int fd, const struct stat *st, const struct mapped_file *map,
			 bool by_range)
{
	if (st->st_ino == map->inode && (by_range || st->st_dev == map->device))
		return true;
	struct mapped_file as_mapped = proc_maps_identity(fd);

	return as_mapped.device == map->device && as_mapped.inode == map->inode;
}

/* A new file often gets the inode number of the one that was just deleted. */
static bool has_generation(int fd, const struct mapped_file *map)
{
	long generation = 0;

	return !map->inode_generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
	       (uint32_t)generation == map->inode_generation;
}

static int keep_if_mapped(int fd, const struct stat *st, const struct mapped_file *map,
			  bool by_range)
{
	if (fd < 0 || (has_identity(fd, st, map, by_range) && has_generation(fd, map)))
		return fd;
	close(fd);
	return -ESTALE;
}

static int follow(int dir, const char *link, struct stat *st)
{
	int place = openat(dir, link, O_PATH | O_CLOEXEC);

	if (place < 0)
		return -errno;
	int fd = root_reopen(place, st);

	close(place);
	return fd;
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
			fd = keep_if_mapped(follow(dirfd(dir), entry->d_name, st), st, map, true);
	}
	closedir(dir);
	return fd;
}

/* Any root will do, since the file's identity is checked. */
static int open_by_path(const struct root *root, const struct mapped_file *map, struct stat *st)
{
	int fd = root ? keep_if_mapped(root_open(root, map->path, st), st, map, false) : -ENOENT;

	return fd >= 0 ? fd : keep_if_mapped(follow(AT_FDCWD, map->path, st), st, map, false);
}

int mapped_file_open(uint32_t tid, const struct root *root, const struct mapped_file *map,
		     struct stat *st)
{
	char link[80];

	/* This reaches deleted files, memfds and containers, but needs privileges. */
	snprintf(link, sizeof(link), "/proc/%u/map_files/%lx-%lx", tid, map->start, map->end);
	int fd = keep_if_mapped(follow(AT_FDCWD, link, st), st, map, true), by_link = fd;

	if (fd >= 0)
		return fd;
	int by_path = open_by_path(root, map, st);

	if (by_path >= 0)
		return by_path;
	snprintf(link, sizeof(link), "/proc/%u/exe", tid);
	fd = keep_if_mapped(follow(AT_FDCWD, link, st), st, map, false);
	if (fd < 0 && by_link == -ENOENT)
		fd = search_map_files(tid, map, st);
	return fd >= 0 ? fd : by_path;
}
