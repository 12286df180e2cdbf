/* An ELF file's symbol tables, stubs, debug links and DWARF. */
#include <assert.h>

#include "support/memory_object.h"
#include "symbol/object_cache.h"

#define ADDRESSES 256

static int check_symbol(void *ctx, const struct symbol *symbol)
{
	(void)ctx;
	assert(*symbol->name);
	return 0;
}

static int check_frames(void *ctx, size_t index, const struct source_frame *frames, size_t count)
{
	(void)ctx;
	assert(index < ADDRESSES && count && (frames[0].file || frames[0].function));
	return 0;
}

static void look_up(const struct object_names *names, uint64_t start)
{
	uint64_t vaddrs[ADDRESSES];
	struct symbol symbol;

	for (size_t i = 0; i < ADDRESSES; i++) {
		vaddrs[i] = start + i * 12;
		if (!symbols_find(names->symbols, vaddrs[i], &symbol))
			check_symbol(NULL, &symbol);
	}
	if (names->lines)
		source_lines_each(names->lines, vaddrs, ADDRESSES, check_frames, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct object *object = memory_object(data, size);
	struct object_cache cache = { .want_lines = true };
	const struct object_names *names;

	if (object && !object_cache_get(&cache, object, &names)) {
		symbols_each(names->symbols, check_symbol, NULL);
		look_up(names, object_entry(object) & UINT32_MAX & ~UINT64_C(0x3ff));
	}
	object_cache_free(&cache);
	object_unref(object);
	return 0;
}
