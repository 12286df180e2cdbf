/* Walks the members of an `ar` archive: GNU, thin or BSD. */
#pragma once

#include "object/object.h"

/* Borrows `member`, whose path is "ARCHIVE(NAME)" or, in a thin archive, that of its own file. */
typedef int archive_visitor(void *ctx, struct object *member, struct error *error);

/*
 * Visits each ELF member, and warns once of any others. -ENOEXEC, with `error` left alone, if
 * `path` is no archive.
 */
int archive_each_member(const char *path, const struct diag *diag, archive_visitor *visit,
			void *ctx, struct error *error);
