/* The executable file mappings that a process has right now, with the objects behind them. */
#pragma once

#include "base/vec.h"
#include "object/object.h"

struct mapped {
	uint64_t start, end;
	uint64_t bias; /* addr - bias is the vaddr */
	struct object *object; /* a placeholder if the file could not be read */
	bool first_of_object;
};

typedef VEC(struct mapped) mapped_list;

/* Fills an empty list, in order of address. Call mapped_free() after a failure too. */
int mapped_read(pid_t pid, const struct diag *diag, mapped_list *list, struct error *error);
/* Or NULL. */
const struct mapped *mapped_find(const mapped_list *list, uint64_t addr);
void mapped_free(mapped_list *list);
