#include "format/gzip.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/util.h"

#define GZIP_WINDOW (MAX_WBITS + 16)
#define MEMORY_LEVEL 8
#define LEVEL Z_BEST_SPEED /* a third of the default's time, for a slightly larger profile */

struct gzip {
	z_stream z;
	FILE *out;
};

static bool pump(struct gzip *gzip, int flush)
{
	uint8_t chunk[16 * KIB];

	do {
		gzip->z.next_out = chunk;
		gzip->z.avail_out = sizeof(chunk);
		deflate(&gzip->z, flush);
		fwrite(chunk, 1, sizeof(chunk) - gzip->z.avail_out, gzip->out);
	} while (gzip->z.avail_out == 0);
	return !ferror(gzip->out);
}

static ssize_t write_bytes(void *cookie, const char *bytes, size_t len)
{
	struct gzip *gzip = cookie;

	gzip->z.next_in = (const uint8_t *)bytes;
	gzip->z.avail_in = (uInt)len;
	return len <= UINT32_MAX && pump(gzip, Z_NO_FLUSH) ? (ssize_t)len : 0;
}

static int finish(void *cookie)
{
	struct gzip *gzip = cookie;
	bool written = pump(gzip, Z_FINISH);

	deflateEnd(&gzip->z);
	free(gzip);
	return written ? 0 : EOF;
}

FILE *gzip_writer(FILE *out)
{
	struct gzip *gzip = calloc(1, sizeof(*gzip));
	FILE *stream = NULL;

	if (!gzip)
		return NULL;
	gzip->out = out;
	if (deflateInit2(&gzip->z, LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) == Z_OK)
		stream = fopencookie(
			gzip, "w",
			(cookie_io_functions_t){ .write = write_bytes, .close = finish });
	if (!stream) {
		deflateEnd(&gzip->z);
		free(gzip);
	}
	return stream;
}
