#include "unwind/arch.h"

#include <string.h>

#include "unwind/sample.h"

const struct arch *arch_of(uint16_t machine)
{
	if (machine == EM_X86_64)
		return &arch_x86_64;
	return machine == EM_AARCH64 ? &arch_aarch64 : NULL;
}

/* How many bytes before `vaddr` are in the segment that has it, or that it ends. */
static uint64_t bytes_before(const struct object *object, uint64_t vaddr)
{
	size_t count;
	const struct object_segment *segments = object_segments(object, &count);

	for (size_t i = 0; i < count; i++)
		if (segments[i].type == PT_LOAD && (segments[i].flags & PF_X) &&
		    vaddr - segments[i].vaddr <= segments[i].file_bytes)
			return vaddr - segments[i].vaddr;
	return 0;
}

void code_window_read(struct code_window *window, struct object *object, uint64_t vaddr)
{
	size_t before = MIN(bytes_before(object, vaddr), CODE_WINDOW_HALF);

	memset(window->bytes, 0, sizeof(window->bytes));
	window->readable =
		object_read(object, vaddr - before, window->bytes + CODE_WINDOW_HALF - before,
			    before + CODE_WINDOW_HALF) > 0;
}

void regs_from_kernel(struct regs *regs, const uint64_t *words)
{
#ifdef __x86_64__
	/* For each DWARF number, its place in struct pt_regs. */
	static const uint8_t places[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0 };

	for (size_t i = 0; i < ARRAY_LEN(places); i++)
		regs->r[i] = words[places[i]];
	regs->pc = words[16];
	regs->known = UINT16_MAX;
#else
	memcpy(regs->r, words, sizeof(regs->r));
	regs->pc = words[REGS_COUNT];
	regs->known = UINT32_MAX;
#endif
}
