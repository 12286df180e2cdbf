#include "support/memory_object.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct object *memory_object(const void *bytes, size_t len)
{
	struct object *object;
	int fd = memfd_create("object", MFD_CLOEXEC);

	if (fd < 0 || write(fd, bytes, len) != (ssize_t)len)
		abort();
	return object_new(fd, "/nonexistent/object", NULL, NULL, &object, NULL) ? NULL : object;
}
