#include "size/archive.h"

#include <ar.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define THIN_MAGIC "!<thin>\n"
#define BSD_NAME_PREFIX "#1/"
#define MAX_NAME_TABLE_BYTES (64 * MIB)

struct archive {
	const char *path;
	const struct diag *diag;
	int fd;
	uint64_t bytes;
	bool thin; /* it holds only the paths of its members */
	char *names; /* those too long for a header */
	size_t names_bytes;
	size_t foreign_members;
};

struct member {
	char name[PATH_MAX];
	uint64_t file_off, bytes;
	bool is_table; /* of symbols or of names */
};

static bool read_at(const struct archive *archive, uint64_t file_off, void *dst, size_t len)
{
	return pread(archive->fd, dst, len, (off_t)file_off) == (ssize_t)len;
}

static bool read_name_table(struct archive *archive, const struct member *table)
{
	if (archive->names || table->bytes > MAX_NAME_TABLE_BYTES)
		return false;
	archive->names = calloc(1, table->bytes + 1);
	archive->names_bytes = table->bytes;
	return archive->names && read_at(archive, table->file_off, archive->names, table->bytes);
}

/* Replaces what the header says with the name that it stands for. */
static bool expand_name(struct archive *archive, struct member *member)
{
	char *name = member->name;

	if (!strncmp(name, BSD_NAME_PREFIX, strlen(BSD_NAME_PREFIX))) {
		size_t len = strtoul(name + strlen(BSD_NAME_PREFIX), NULL, 10);

		if (len >= sizeof(member->name) || len > member->bytes ||
		    !read_at(archive, member->file_off, name, len))
			return false;
		name[len] = '\0';
		member->file_off += len;
		member->bytes -= len;
	} else if (name[0] == '/' && name[1] >= '0' && name[1] <= '9') {
		size_t at = strtoul(name + 1, NULL, 10);

		if (at >= archive->names_bytes)
			return false;
		snprintf(name, sizeof(member->name), "%.*s", PATH_MAX - 1, archive->names + at);
		name[strcspn(name, "\n")] = '\0';
	} else if (name[0] == '/') {
		member->is_table = true;
		return name[1] != '/' || read_name_table(archive, member);
	}
	size_t len = strlen(name);
	while (len && name[len - 1] == ' ')
		len--;
	name[len - (len && name[len - 1] == '/')] = '\0';
	member->is_table = !strncmp(name, "__.SYMDEF", 9);
	return true;
}

static bool read_member(struct archive *archive, uint64_t file_off, struct member *member)
{
	struct ar_hdr header;
	char digits[sizeof(header.ar_size) + 1] = "";

	if (!read_at(archive, file_off, &header, sizeof(header)) ||
	    memcmp(header.ar_fmag, ARFMAG, sizeof(header.ar_fmag)) != 0)
		return false;
	memcpy(digits, header.ar_size, sizeof(header.ar_size));
	*member = (struct member){ .file_off = file_off + sizeof(header),
				   .bytes = strtoull(digits, NULL, 10) };
	memcpy(member->name, header.ar_name, sizeof(header.ar_name));
	if (!expand_name(archive, member))
		return false;
	if (archive->thin && !member->is_table)
		member->bytes = 0;
	return member->file_off <= archive->bytes &&
	       member->bytes <= archive->bytes - member->file_off;
}

static int open_member(const struct archive *archive, const struct member *member,
		       struct object **out, struct error *error)
{
	char path[2 * PATH_MAX + 2];

	if (archive->thin) {
		int dir_len =
			member->name[0] == '/' ? 0 : (int)(basename(archive->path) - archive->path);

		snprintf(path, sizeof(path), "%.*s%s", dir_len, archive->path, member->name);
		return object_open(path, archive->diag, out, error);
	}
	snprintf(path, sizeof(path), "%s(%s)", archive->path, member->name);
	return object_new_member(archive->fd, member->file_off, member->bytes, path, archive->diag,
				 out, error);
}

static int walk(struct archive *archive, archive_visitor *visit, void *ctx, struct error *error)
{
	struct member member;

	for (uint64_t at = SARMAG; at < archive->bytes;
	     at = roundup(member.file_off + member.bytes, 2)) {
		struct object *object;

		if (!read_member(archive, at, &member))
			return error_set(
				error, -EBADMSG,
				"%s is damaged or cut off at byte %llu; rebuild the archive",
				archive->path, (unsigned long long)at);
		if (member.is_table)
			continue;
		int err = open_member(archive, &member, &object, error);
		if (err == -ENOEXEC) {
			archive->foreign_members++;
			continue;
		}
		if (err)
			return err;
		err = visit(ctx, object, error);
		object_unref(object);
		if (err)
			return err;
	}
	if (archive->foreign_members)
		diag_warn(
			archive->diag,
			"%s: left out %zu member(s) that are not ELF; if they are LTO bitcode, build without -flto",
			archive->path, archive->foreign_members);
	return 0;
}

int archive_each_member(const char *path, const struct diag *diag, archive_visitor *visit,
			void *ctx, struct error *error)
{
	struct archive archive = { .path = path, .diag = diag };
	char magic[SARMAG];
	struct stat st;
	int err = -ENOEXEC;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return err;
	archive.bytes = (uint64_t)st.st_size;
	archive.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (archive.fd < 0)
		return err;
	if (read_at(&archive, 0, magic, SARMAG)) {
		archive.thin = !memcmp(magic, THIN_MAGIC, SARMAG);
		if (archive.thin || !memcmp(magic, ARMAG, SARMAG))
			err = walk(&archive, visit, ctx, error);
	}
	free(archive.names);
	close(archive.fd);
	return err;
}
