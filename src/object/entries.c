#include "object/entries.h"

#include <errno.h>
#include <stdlib.h>

#define RUN_BYTES (48 * KIB)

int entries_each(struct object *object, const struct object_section *table, size_t entry_bytes,
		 int (*visit)(void *ctx, const void *entries, size_t count), void *ctx)
{
	size_t total = table->bytes / entry_bytes;
	size_t run = RUN_BYTES / entry_bytes;
	int err = table->bytes > ENTRIES_MAX_BYTES ? -EFBIG : 0;

	for (size_t done = 0; !err && done < total; done += run) {
		size_t count = MIN(run, total - done);
		void *entries;

		err = object_copy(object, table->file_off + done * entry_bytes, count * entry_bytes,
				  &entries);
		if (err)
			break;
		err = visit(ctx, entries, count);
		free(entries);
	}
	return err;
}

int entries_each_relocation(struct object *object,
			    int (*visit)(void *ctx, const void *entries, size_t count), void *ctx)
{
	static const char *const names[] = { ".rela.plt", ".rela.iplt", ".rela.dyn", ".rela" };
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_LEN(names); i++) {
		const struct object_section *table = object_section(object, names[i]);

		if (table && table->type == SHT_RELA)
			err = entries_each(object, table, sizeof(Elf64_Rela), visit, ctx);
	}
	return err;
}
