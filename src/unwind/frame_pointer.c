#include "unwind/frame_pointer.h"

void frame_pointer_adjust(const struct rule_query *query, const struct code_window *window,
			  struct rule *rule)
{
	(void)query;
	(void)window;
	(void)rule;
}

enum stop frame_pointer_step(struct walk *walk, const struct frame *frame, const struct rule *rule)
{
	static const struct rule frame_record = {
		.cfa = { .kind = LOCATION_VALUE, .base = HOST_FP, .offset = 16 },
		.ra = { .kind = LOCATION_LOAD, .base = BASE_CFA, .offset = -8 },
		.fp = { .kind = LOCATION_LOAD, .base = BASE_CFA, .offset = -16 },
		.source = SOURCE_FP,
	};

	(void)frame;
	(void)rule;
	if (walk->regs.r[HOST_FP] % 8 || walk->regs.r[HOST_FP] < walk->regs.r[HOST_SP])
		return STOP_NO_RULE;
	return walk_step(walk, &frame_record);
}
