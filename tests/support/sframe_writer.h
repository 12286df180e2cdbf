/* Encodes SFrame tables for tests and benchmarks. It shares no code with the reader. */
#pragma once

#include <stdbool.h>

#include <sfprof/sframe.h>

#include "base/vec.h"

typedef VEC(uint8_t) byte_vec;

struct written_entry {
	struct sfprof_sframe_function function;
	uint32_t data_off;
	uint8_t info;
};

/* Set the first group of fields and leave the rest zeroed. Running out of memory aborts. */
struct sframe_writer {
	unsigned version;
	enum sfprof_sframe_arch arch;
	bool pc_relative;
	bool unmerged; /* as an assembler leaves it: entries in the order given, no SORTED flag */
	uint8_t extra_header_bytes;
	unsigned (*widen)(void); /* if set, gives 0 to 2: the least log2 of each field's width */

	VEC(struct written_entry) entries;
	byte_vec row_area;
	uint32_t row_count;
};

/* Adds `function->rows` rows. Returns the bytes that the function takes in the table. */
size_t sframe_writer_add(struct sframe_writer *writer,
			 const struct sfprof_sframe_function *function,
			 const struct sfprof_sframe_row *rows);
/* Appends the table to a section at `section_vaddr`, and empties the writer. */
void sframe_writer_finish(struct sframe_writer *writer, uint64_t section_vaddr, byte_vec *section);
