#include "unwind/code_rule.h"

bool code_rule(const struct arch *arch, struct object *object, uint64_t pc, bool exact,
	       struct rule *out)
{
	return arch && object && pc && exact && !out;
}

bool code_in_program_start(const struct arch *arch, struct object *object, uint64_t pc, bool exact)
{
	struct code_window window;
	uint64_t at = object_entry(object);

	code_window_read(&window, object, at);
	return pc - !exact - at < 61 && arch->is_program_start(code_window_middle(&window));
}
