/* Compares an object's SFrame rows with its DWARF, at every row boundary of both. */
#pragma once

#include "inspect/ranges.h"
#include "unwind/rule.h"

#define VERIFY_EXAMPLES 8

struct disagreement {
	struct range where;
	struct rule sframe, dwarf;
};

enum fault_kind {
	FAULT_WRONG_ROWS,
	FAULT_DAMAGED, /* its rows cannot be read */
	FAULT_OUTSIDE_CODE, /* the entry describes addresses that hold no code */
	FAULT_IN_PLT, /* wrong rows from the linker, which unwinding corrects */
};

struct faulty_function {
	uint64_t vaddr;
	enum fault_kind kind;
	size_t count; /* of disagreements; the first few follow */
	struct disagreement examples[VERIFY_EXAMPLES];
};

struct verify_totals {
	size_t compared, without_dwarf; /* functions */
	size_t faulty, faulty_plts;
	size_t addresses; /* at which the two were compared */
};

typedef void fault_visitor(void *ctx, const struct faulty_function *function);

/* Visits the faulty functions in order of address. 0 or -ENOMEM. */
int verify_object(struct object *object, fault_visitor *visit, void *ctx,
		  struct verify_totals *totals);
