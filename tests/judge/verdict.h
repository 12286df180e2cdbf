/* Unwinds a stopped thread with one order of sources, and keeps the score against the truth. */
#pragma once

#include "support/process_space.h"
#include "truth.h"

struct verdict {
	const char *order_text;
	struct unwinder *unwinder;
	uint64_t walks, complete, wrong;
	uint64_t suspects, suspects_hash; /* the latest wrong stacks that had the same callers */
	uint64_t cut_in_program; /* and not in a library */
	uint64_t by_source[SOURCE_COUNT];
	bool show_cuts;
};

/* `order_text` is like "sframe,dwarf", and must last. */
void verdict_init(struct verdict *verdict, const char *order_text);
void verdict_judge(struct verdict *verdict, const struct process_space *process,
		   const struct thread *thread, const struct user_state *state);
/* One line of JSON. */
void verdict_print(const struct verdict *verdict);
