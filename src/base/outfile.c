/*
 * A regular file is written without a name, and gets one by link and rename once it is whole. So
 * there is nothing to clean up after a failure or a kill.
 */
#include "base/outfile.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MOST_LINKS 40
#define SPARE_NAME_BYTES 32

struct outfile {
	char *shown; /* for messages */
	int fd;
	int dir; /* -1 if the file is written in place */
	char name[NAME_MAX + 1];
	FILE *stream;
	int write_err; /* the first */
	char buffer[64 * KIB];
};

static const char *remedy(int err)
{
	switch (err) {
	case ENOENT:
	case ENOTDIR:
		return "create its directory, or give another path";
	case EISDIR:
		return "give the name of a file";
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
		return "make room, or write to another disk";
	case EPIPE:
		return "the program that was reading it has ended";
	case EBUSY:
		return "a file that is mounted cannot be replaced, so mount its directory";
	case ENOMEM:
		return "free some";
	case EMFILE:
		return "raise the limit with 'ulimit -n'";
	default:
		return "give a path that you can write to";
	}
}

static int explain(const char *shown, int err, struct error *error)
{
	if (err == -ENOEXEC)
		return error_set(
			error, err,
			"will not overwrite %s, which is a program or library; give the output a name of its own",
			shown);
	return error_set(error, err, "cannot write %s: %s; %s", shown, strerror(-err),
			 remedy(-err));
}

static ssize_t write_all(void *cookie, const char *bytes, size_t len)
{
	struct outfile *file = cookie;

	for (size_t done = 0; done < len && !file->write_err;) {
		ssize_t wrote = write(file->fd, bytes + done, len - done);

		if (wrote > 0)
			done += (size_t)wrote;
		else if (wrote == 0 || errno != EINTR)
			file->write_err = wrote ? -errno : -EIO;
	}
	return file->write_err ? 0 : (ssize_t)len;
}

/* Points `dir` and `name` at `path`, which is relative to `dir` as it was. */
static int move_to(struct outfile *file, const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	char folder[PATH_MAX];

	if (!*name)
		return -EISDIR;
	if (strlen(path) >= sizeof(folder) || strlen(name) >= sizeof(file->name))
		return -ENAMETOOLONG;
	snprintf(folder, sizeof(folder), "%s", path);
	int dir = openat(file->dir < 0 ? AT_FDCWD : file->dir, dirname(folder),
			 O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0)
		return -errno;
	if (file->dir >= 0)
		close(file->dir);
	file->dir = dir;
	memcpy(file->name, name, strlen(name) + 1);
	return 0;
}

/* As with fs.protected_symlinks: what a stranger put in a place like /tmp must not steer us. */
static bool is_planted(const struct outfile *file, const struct stat *entry)
{
	struct stat dir;

	return fstat(file->dir, &dir) ||
	       ((dir.st_mode & S_ISVTX) && (dir.st_mode & S_IWOTH) && entry->st_uid != geteuid() &&
		entry->st_uid != dir.st_uid);
}

static bool is_in_proc(const struct outfile *file)
{
	struct statfs fs;

	return !fstatfs(file->dir, &fs) && fs.f_type == PROC_SUPER_MAGIC;
}

/*
 * Follows links, dangling ones too, to the name that is to be replaced. It stops at a link in
 * /proc, as behind /dev/stdout, which stands for an open file. `st_mode` is 0 if nothing is there.
 */
static int resolve(struct outfile *file, const char *path, struct stat *st)
{
	char target[PATH_MAX];

	for (int links = 0; links < MOST_LINKS; links++, path = target) {
		int err = move_to(file, path);

		if (err)
			return err;
		if (fstatat(file->dir, file->name, st, AT_SYMLINK_NOFOLLOW)) {
			st->st_mode = 0;
			return errno == ENOENT ? 0 : -errno;
		}
		if (!S_ISLNK(st->st_mode) || is_in_proc(file))
			return 0;
		if (is_planted(file, st))
			return -EACCES;
		ssize_t len = readlinkat(file->dir, file->name, target, sizeof(target) - 1);

		if (len < 0)
			return -errno;
		target[len] = '\0';
	}
	return -ELOOP;
}

static void choose_spare_name(char name[SPARE_NAME_BYTES])
{
	uint64_t number;

	if (getrandom(&number, sizeof(number), GRND_NONBLOCK) != sizeof(number))
		number = clock_ns(CLOCK_REALTIME);
	snprintf(name, SPARE_NAME_BYTES, ".sfprof-%016" PRIx64, number);
}

static int create_spare(const struct outfile *file, const char *spare, mode_t mode)
{
	return openat(file->dir, spare, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* Only root may give a file away, and some file systems have no modes: neither is a failure. */
static void take_on_access(int fd, const struct stat *st)
{
	if (fchown(fd, st->st_uid, st->st_gid))
		(void)!fchown(fd, (uid_t)-1, st->st_gid);
	fchmod(fd, st->st_mode & ACCESSPERMS);
}

/* "-o app ./app" comes easily to hands that are used to a compiler. */
static bool holds_program(const struct outfile *file)
{
	char magic[SELFMAG];
	int fd = openat(file->dir, file->name,
			O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0)
		return false;
	bool is_elf = read(fd, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);

	close(fd);
	return is_elf;
}

/* Finds now what would make the rename fail at the end, when the profile could not be had again. */
static int check_replaceable(const struct outfile *file, const struct stat *old)
{
	struct statx extra;
	struct stat dir;
	uid_t me = geteuid();

	if (faccessat(file->dir, file->name, W_OK, AT_EACCESS) || fstat(file->dir, &dir))
		return -errno;
	if ((dir.st_mode & S_ISVTX) && me != 0 && me != old->st_uid && me != dir.st_uid)
		return -EPERM;
	if (!statx(file->dir, file->name, 0, 0, &extra) &&
	    (extra.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return -EBUSY;
	return 0;
}

static int open_nameless(struct outfile *file, mode_t mode, const struct stat *old)
{
	int err = old->st_mode ? check_replaceable(file, old) : 0;

	if (old->st_mode && holds_program(file))
		err = -ENOEXEC;
	if (err)
		return err;
	file->fd = openat(file->dir, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (file->fd < 0) { /* NFS, for one, has no O_TMPFILE */
		char spare[SPARE_NAME_BYTES];

		choose_spare_name(spare);
		file->fd = create_spare(file, spare, mode);
		if (file->fd < 0)
			return -errno;
		unlinkat(file->dir, spare, 0);
	}
	if (old->st_mode && !is_planted(file, old))
		take_on_access(file->fd, old);
	return 0;
}

static int open_path(struct outfile *file, const char *path, mode_t mode)
{
	struct stat st;
	int err = resolve(file, path, &st);

	if (err)
		return err;
	if (!st.st_mode || S_ISREG(st.st_mode))
		return open_nameless(file, mode, &st);
	file->fd = openat(file->dir, file->name,
			  O_WRONLY | O_NOCTTY | O_CLOEXEC |
				  (S_ISLNK(st.st_mode) ? O_APPEND : O_NOFOLLOW));
	err = file->fd < 0 ? -errno : 0;
	close(file->dir);
	file->dir = -1;
	return err;
}

static int open_stdout(struct outfile *file)
{
	fflush(stdout);
	file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return file->fd < 0 ? -errno : 0;
}

int outfile_open(const char *path, mode_t mode, struct outfile **out, struct error *error)
{
	bool is_stdout = !path || !strcmp(path, "-");
	const char *shown = is_stdout ? "to standard output" : path;
	struct outfile *file = calloc(1, sizeof(*file));

	if (!file)
		return explain(shown, -ENOMEM, error);
	file->fd = file->dir = -1;
	file->shown = strdup(shown);
	file->stream = fopencookie(file, "w", (cookie_io_functions_t){ .write = write_all });
	int err = -ENOMEM;

	if (file->shown && file->stream)
		err = is_stdout ? open_stdout(file) : open_path(file, path, mode);
	if (err) {
		outfile_free(file);
		return explain(shown, err, error);
	}
	setvbuf(file->stream, file->buffer, _IOFBF, sizeof(file->buffer));
	*out = file;
	return 0;
}

FILE *outfile_stream(struct outfile *file)
{
	return file->stream;
}

static int copy_to_spare(const struct outfile *file, const char *spare)
{
	struct stat st;
	int fd = fstat(file->fd, &st) ? -1 : create_spare(file, spare, S_IRUSR | S_IWUSR);
	int err = 0;

	if (fd < 0)
		return -errno;
	take_on_access(fd, &st);
	for (off_t at = 0; !err && at < st.st_size;) {
		ssize_t sent = sendfile(fd, file->fd, &at, (size_t)(st.st_size - at));

		if (sent <= 0)
			err = sent ? -errno : -EIO;
	}
	if (!err && fdatasync(fd))
		err = -errno;
	close(fd);
	return err;
}

static int give_name(const struct outfile *file)
{
	char self[64], spare[SPARE_NAME_BYTES];
	int err = 0;

	if (fdatasync(file->fd))
		return -errno;
	snprintf(self, sizeof(self), "/proc/self/fd/%d", file->fd);
	if (!linkat(AT_FDCWD, self, file->dir, file->name, AT_SYMLINK_FOLLOW))
		return 0;
	choose_spare_name(spare);
	if (linkat(AT_FDCWD, self, file->dir, spare, AT_SYMLINK_FOLLOW))
		err = copy_to_spare(file, spare);
	if (!err && renameat(file->dir, spare, file->dir, file->name))
		err = -errno;
	if (err)
		unlinkat(file->dir, spare, 0);
	return err;
}

int outfile_commit(struct outfile *file, struct error *error)
{
	fflush(file->stream);
	int err = file->write_err;

	if (!err && file->dir >= 0)
		err = give_name(file);
	return err ? explain(file->shown, err, error) : 0;
}

void outfile_free(struct outfile *file)
{
	if (!file)
		return;
	file->write_err = -ECANCELED;
	if (file->stream)
		fclose(file->stream);
	if (file->fd >= 0)
		close(file->fd);
	if (file->dir >= 0)
		close(file->dir);
	free(file->shown);
	free(file);
}
