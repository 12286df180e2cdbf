/* The input is a mapped file. Reads all that an object offers, and all that libelf then may. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "object/object.h"

static void read_segments(struct object *object)
{
	size_t count;
	const struct object_segment *segments = object_segments(object, &count);

	for (size_t i = 0; i < count; i++) {
		uint8_t bytes[64];
		uint64_t delta;

		object_mapping_delta(object, segments[i].file_off, segments[i].file_bytes, &delta);
		object_read(object, segments[i].vaddr + segments[i].file_bytes - 8, bytes,
			    sizeof(bytes));
	}
}

static void read_sections(struct object *object, const uint8_t *data)
{
	size_t count;
	const struct object_section *sections = object_sections(object, &count);

	for (size_t i = 0; i < count; i++) {
		void *copy;

		if (!object_section(object, sections[i].name))
			abort();
		if (object_copy(object, sections[i].file_off, sections[i].bytes, &copy))
			continue;
		if (memcmp(copy, data + sections[i].file_off, sections[i].bytes) != 0)
			abort();
		free(copy);
	}
}

static void read_through_libelf(struct object *object)
{
	Elf *elf = object_elf_begin(object);

	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		elf_compress(section, 0, 0);
		elf_getdata(section, NULL);
	}
	elf_end(elf);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct object *object;
	int fd = memfd_create("input", 0);

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	if (object_new(fd, "input", NULL, NULL, &object, NULL))
		return 0;
	if (strlen(object_build_id(object)) % 2)
		abort();
	read_segments(object);
	read_sections(object, data);
	read_through_libelf(object);
	object_unref(object);
	return 0;
}
