/* Adds one ELF file to an image. */
#pragma once

#include "base/u64map.h"
#include "size/image.h"

/* What lasts from one member of an archive to the next. */
struct image_builder {
	struct image *image;
	uint64_t next_addr; /* where the next section without an address of its own goes */
	uint64_t bytes_read;
	struct u64map groups; /* the COMDAT signatures seen, by their id in the pool */
};

/* -EBADMSG if it is damaged, -EFBIG if it is over the limits. */
int image_add_unit(struct image_builder *builder, struct object *object);
