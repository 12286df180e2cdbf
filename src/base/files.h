/* Small files and numbered directories, as /proc and /sys have them. */
#pragma once

#include "base/util.h"
#include "base/vec.h"

typedef VEC(uint32_t) id_list;

/* Reads the start of a file as a string, with one read(). 0 or -errno. */
int file_read_text(char *text, size_t size, const char *path_format, ...) PRINTF_LIKE(3, 4);
/* The number that a file starts with, or `otherwise`. */
long file_read_number(const char *path, long otherwise);
/* The number after "\nNAME:" in /proc/PID/status, or -1. Pid 0 is this process. */
long file_read_status(uint32_t pid, const char *name);
/* Appends the entries of a directory whose names are numbers. 0 or -errno. */
int dir_list_ids(id_list *ids, const char *path_format, ...) PRINTF_LIKE(2, 3);
