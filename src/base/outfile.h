/* A file that appears whole or not at all, and replaces its predecessor only then. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/diag.h"

struct outfile;

/* Fails now if `path` could not be written. NULL or "-" is stdout; a device or FIFO is written in
 * place. A new file gets `mode`, less the umask. Being killed leaves nothing behind. An ELF file
 * is never replaced: -ENOEXEC. */
int outfile_open(const char *path, mode_t mode, struct outfile **out, struct error *error);
FILE *outfile_stream(struct outfile *file);
/* Reports any earlier write error too. */
int outfile_commit(struct outfile *file, struct error *error);
/* Without a commit, drops what was written. */
void outfile_free(struct outfile *file);
