/* Opens the very file behind a mapping: never another that merely has its path. */
#pragma once

#include "capture/decode.h"
#include "object/root.h"

/* `root` is that of thread `tid`, or NULL if the thread has gone. Returns a descriptor or -errno.
 */
int mapped_file_open(uint32_t tid, const struct root *root, const struct mapped_file *map,
		     struct stat *st);
