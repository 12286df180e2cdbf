#include "process/proc_maps.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/files.h"

/* Reads a number and steps over the separator after it. */
static uint64_t next_number(char **at, int base)
{
	uint64_t number = strtoull(*at, at, base);

	*at += **at != '\0';
	return number;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE  PATH". */
static bool parse_line(char *at, bool executable, struct mapped_file *map)
{
	*map = (struct mapped_file){ .start = next_number(&at, 16) };
	map->end = next_number(&at, 16);
	if (strnlen(at, 4) < 4 || (at[2] == 'x') != executable)
		return false;
	at += 4;
	map->file_off = next_number(&at, 16);
	unsigned major = (unsigned)next_number(&at, 16);

	map->device = makedev(major, (unsigned)next_number(&at, 16));
	map->inode = next_number(&at, 10);
	at[strcspn(at, "\n")] = '\0';
	map->path = at + strspn(at, " ");
	return map->start < map->end;
}

static int read_through(uint32_t tid, bool executable, proc_map_fn *take, void *ctx)
{
	char path[32], *line = NULL;
	struct mapped_file map;
	size_t line_cap = 0;
	int err = 0;

	snprintf(path, sizeof(path), "/proc/%u/maps", tid);
	FILE *file = fopen(path, "re");

	if (!file)
		return errno == ESRCH ? 0 : -errno;
	while (!err && getline(&line, &line_cap, file) > 0)
		if (parse_line(line, executable, &map))
			err = take(ctx, tid, &map);
	free(line);
	fclose(file);
	return err;
}

static bool has_memory(uint32_t tid)
{
	char path[32], first;

	snprintf(path, sizeof(path), "/proc/%u/exe", tid);
	return readlink(path, &first, 1) > 0;
}

uint32_t proc_maps_live_thread(uint32_t pid)
{
	id_list tids = { 0 };
	uint32_t live = pid;

	if (has_memory(pid))
		return pid;
	dir_list_ids(&tids, "/proc/%u/task", pid);
	for (size_t i = 0; i < tids.len && live == pid; i++)
		if (has_memory(tids.at[i]))
			live = tids.at[i];
	vec_free(&tids);
	return live;
}

int proc_maps_read(uint32_t pid, proc_map_fn *take, void *ctx)
{
	return read_through(proc_maps_live_thread(pid), true, take, ctx);
}

static int take_if_probe(void *ctx, uint32_t tid, const struct mapped_file *map)
{
	struct mapped_file *probe = ctx;

	(void)tid;
	if (probe->start < map->start || probe->start >= map->end)
		return 0;
	probe->device = map->device;
	probe->inode = map->inode;
	return 1;
}

struct mapped_file proc_maps_identity(int fd)
{
	/* Never touched; and not executable, or the kernel would report it to our own tracker. */
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	struct mapped_file probe = { .start = (uintptr_t)page };

	if (page != MAP_FAILED) {
		read_through((uint32_t)getpid(), false, take_if_probe, &probe);
		munmap(page, 1);
	}
	return probe;
}
