#include "format/input.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define PIECE_BYTES (256 * KIB)
#define GZIP_WINDOW (MAX_WBITS + 16)
#define MOST_DEFLATE_RATIO 1032

struct input_source {
	int fd;
	bool is_file; /* and so is read by position */
	off_t start, at, file_bytes;
	size_t given_bytes, most_bytes;
	bool is_zipped, in_member;
	z_stream z; /* its input is the unread part of `raw`, zipped or not */
	uint8_t raw[64 * KIB];
};

static int cannot_read(const struct input *input, int err, struct error *error)
{
	return error_set(error, err, "cannot read %s: %s; %s", input->name, strerror(-err),
			 err == -ENOMEM
				 ? "free some memory, or read less at a time"
				 : "give the path of a pprof or folded file that you can read");
}

static int too_large(const struct input *input, struct error *error)
{
	return error_set(error, -EFBIG,
			 "%s is too large: the limit is %zu MiB, unzipped; split it or record less",
			 input->name, input->source->most_bytes / MIB);
}

/* Fills `raw` once it is used up. Nothing in it afterwards means the end. */
static int refill(struct input_source *source)
{
	if (source->z.avail_in > 0)
		return 0;
	source->z.next_in = source->raw;
	while (source->z.avail_in < sizeof(source->raw)) {
		uint8_t *to = source->raw + source->z.avail_in;
		size_t room = sizeof(source->raw) - source->z.avail_in;
		ssize_t got = source->is_file ? pread(source->fd, to, room, source->at)
					      : read(source->fd, to, room);

		if (got == 0)
			break;
		if (got < 0 && errno != EINTR)
			return -errno;
		source->z.avail_in += MAX(got, 0);
		source->at += MAX(got, 0);
	}
	return 0;
}

static int pass_on(struct input_source *source)
{
	z_stream *z = &source->z;

	if (!source->is_zipped) {
		uInt len = MIN(z->avail_in, z->avail_out);

		z->next_out = mempcpy(z->next_out, z->next_in, len);
		z->next_in += len;
		z->avail_in -= len;
		z->avail_out -= len;
		return Z_OK;
	}
	int code = inflate(z, Z_NO_FLUSH);

	source->in_member = code != Z_STREAM_END;
	return source->in_member ? code : inflateReset(z);
}

int input_more(struct input *input, struct error *error)
{
	struct input_source *source = input->source;
	z_stream *z = &source->z;

	if (vec_reserve(&input->bytes, input->bytes.len + PIECE_BYTES + 1))
		return cannot_read(input, -ENOMEM, error);
	z->next_out = (uint8_t *)input->bytes.at + input->bytes.len;
	z->avail_out = PIECE_BYTES;
	while (z->avail_out > 0) {
		int err = refill(source);

		if (err)
			return cannot_read(input, err, error);
		input->at_end = z->avail_in == 0 && !source->in_member;
		if (input->at_end)
			break;
		int code = pass_on(source);

		if (code != Z_OK)
			return error_set(error, -EBADMSG,
					 "%s is a damaged gzip file (%s); copy or record it again",
					 input->name,
					 code == Z_BUF_ERROR ? "it is cut short"
					 : z->msg	     ? z->msg
							     : zError(code));
	}
	input->bytes.len += PIECE_BYTES - z->avail_out;
	source->given_bytes += PIECE_BYTES - z->avail_out;
	return source->given_bytes > source->most_bytes ? too_large(input, error) : 0;
}

static int rewind_file(struct input *input, struct error *error)
{
	struct input_source *source = input->source;

	source->at = source->start;
	source->given_bytes = input->bytes.len = source->z.avail_in = 0;
	inflateReset(&source->z);
	return input_more(input, error);
}

int input_limit(struct input *input, size_t most_bytes, struct error *error)
{
	struct input_source *source = input->source;
	size_t file_bytes = (size_t)source->file_bytes;
	int err = 0;

	source->most_bytes = most_bytes;
	if (file_bytes > most_bytes)
		return too_large(input, error);
	if (!source->is_zipped || file_bytes * MOST_DEFLATE_RATIO <= most_bytes)
		return 0;
	/* Unzipping into nothing is far quicker than parsing up to the limit, and takes no memory.
	 */
	while (!err && !input->at_end) {
		input->bytes.len = 0;
		err = input_more(input, error);
	}
	return err ? err : rewind_file(input, error);
}

static int start_source(struct input_source *source, const char *path)
{
	struct stat st;

	source->fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
				       : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (source->fd < 0 || fstat(source->fd, &st))
		return -errno;
	source->is_file = S_ISREG(st.st_mode);
	if (source->is_file) {
		source->at = source->start = lseek(source->fd, 0, SEEK_CUR);
		source->file_bytes = MAX(st.st_size - source->start, 0);
	}
	source->most_bytes = SIZE_MAX;
	int err = refill(source);

	source->is_zipped = source->z.avail_in >= 2 && !memcmp(source->raw, "\x1f\x8b", 2);
	if (!err && source->is_zipped && inflateInit2(&source->z, GZIP_WINDOW) != Z_OK)
		err = -ENOMEM;
	return err;
}

int input_open(struct input *input, const char *path, struct error *error)
{
	*input = (struct input){ .name = strcmp(path, "-") ? path : "standard input",
				 .source = calloc(1, sizeof(*input->source)) };
	int err = input->source ? start_source(input->source, path) : -ENOMEM;

	return err ? cannot_read(input, err, error) : input_more(input, error);
}

void input_drop(struct input *input, size_t len)
{
	input->bytes.len -= len;
	if (len > 0)
		memmove(input->bytes.at, input->bytes.at + len, input->bytes.len);
}

void input_close(struct input *input)
{
	if (input->source) {
		inflateEnd(&input->source->z);
		if (input->source->fd >= 0)
			close(input->source->fd);
	}
	free(input->source);
	vec_free(&input->bytes);
}
