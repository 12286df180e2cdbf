#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int file_read_text(char *text, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	text[0] = '\0';
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	ssize_t len = read(fd, text, size - 1);
	int err = len < 0 ? -errno : 0;

	text[MAX(len, 0)] = '\0';
	close(fd);
	return err;
}

long file_read_number(const char *path, long otherwise)
{
	char text[32];

	return file_read_text(text, sizeof(text), "%s", path) ? otherwise : strtol(text, NULL, 10);
}

long file_read_status(uint32_t pid, const char *name)
{
	char text[4096], key[32];
	int key_len = snprintf(key, sizeof(key), "\n%s:", name);

	if (file_read_text(text, sizeof(text), "/proc/%u/status", pid ? pid : (uint32_t)getpid()))
		return -1;
	const char *line = strstr(text, key);

	return line ? strtol(line + key_len, NULL, 10) : -1;
}

int dir_list_ids(id_list *ids, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;
	int err = 0;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	DIR *dir = opendir(path);

	if (!dir)
		return -errno;
	for (struct dirent *entry; !err && (entry = readdir(dir));) {
		uint32_t id = (uint32_t)strtoul(entry->d_name, NULL, 10);

		if (id)
			err = vec_push(ids, id);
	}
	closedir(dir);
	return err;
}
