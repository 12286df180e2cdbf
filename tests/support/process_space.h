/* The code of a live process, from /proc, as the unwinder wants it. Exits on failure. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"
#include "unwind/unwinder.h"

struct process_region {
	uint64_t start, end;
};

/* Zeroed before the first load. It must not move, as `space` points at it. */
struct process_space {
	struct code_space space;
	VEC(struct code_range) ranges;
	VEC(struct process_region) regions; /* all mappings */
	VEC(struct object *) objects;
};

/* Reads the mappings again, and starts a new generation. */
void process_space_load(struct process_space *process, pid_t pid);
/* The end of the mapping that has `addr`, or 0. */
uint64_t process_space_region_end(const struct process_space *process, uint64_t addr);
/* Samples the caller, as if it were interrupted in this function. The stack goes to `buffer`. */
void process_space_sample_self(const struct process_space *process, uint8_t *buffer, size_t len,
			       struct user_state *out);
void process_space_free(struct process_space *process);
