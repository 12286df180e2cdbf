/* The input is a section. Whatever it holds, the look-up and the walk over rows must agree. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <sfprof/sframe.h>

enum { MAX_FUNCTIONS = 256, MAX_ROWS = 64 };

struct walk {
	const struct sfprof_sframe *sframe;
	size_t index;
	struct sfprof_sframe_function function;
	unsigned rows;
};

/* Rows out of order may hide this one, but the look-up then gives another start. */
static int look_up_row(void *ctx, const struct sfprof_sframe_row *row)
{
	struct walk *walk = ctx;
	uint64_t vaddr = row->function + row->start;
	struct sfprof_sframe_row found;
	size_t index;

	if (sfprof_sframe_find(walk->sframe, vaddr, &found))
		return ++walk->rows == MAX_ROWS;
	if (sfprof_sframe_function_at(walk->sframe, vaddr, &index))
		abort();
	if (found.start > vaddr - found.function)
		abort();
	if (index == walk->index && walk->function.rows == 1 &&
	    memcmp(&found, row, sizeof(found)) != 0)
		abort();
	return ++walk->rows == MAX_ROWS;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sfprof_sframe *sframe;
	struct sfprof_sframe_row row;

	if (sfprof_sframe_new(data, size, 0x2000, &sframe))
		return 0;
	for (size_t i = 0; i < sfprof_sframe_info(sframe)->functions && i < MAX_FUNCTIONS; i++) {
		struct walk walk = { .sframe = sframe, .index = i };

		sfprof_sframe_function(sframe, i, &walk.function);
		sfprof_sframe_rows(sframe, i, look_up_row, &walk);
		sfprof_sframe_find(sframe, walk.function.vaddr - 1, &row);
		sfprof_sframe_find(sframe, walk.function.vaddr + walk.function.code_bytes - 1,
				   &row);
	}
	sfprof_sframe_free(sframe);
	return 0;
}
