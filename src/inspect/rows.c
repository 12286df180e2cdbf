#include "inspect/rows.h"

#include <sfprof/sframe.h>

#include "inspect/ranges.h"

#define MOST_DAMAGED_FUNCTIONS 4096

struct listing {
	struct object *object;
	rule_visitor *visit;
	void *ctx;
	uint32_t code_bytes;
	int result;
};

bool rows_defy_walking(struct object *object)
{
	const struct sfprof_sframe *sframe = tables_sframe(object).table;
	size_t count = sframe ? sfprof_sframe_info(sframe)->functions : 0, damaged = 0;
	uint64_t bytes = 0;

	for (size_t i = 0; i < count; i++) {
		struct sfprof_sframe_function function;

		if (sfprof_sframe_function(sframe, i, &function))
			damaged++;
		else
			bytes += function.table_bytes;
		/* Twice over, in case a linker ever lets a few like functions share their rows. */
		if (damaged > MOST_DAMAGED_FUNCTIONS ||
		    bytes > 2 * sfprof_sframe_info(sframe)->bytes)
			return true;
	}
	return false;
}

static int list_sframe_row(void *ctx, const struct sfprof_sframe_row *row)
{
	struct listing *listing = ctx;
	uint64_t vaddr = row->function + row->start;
	struct rule rule;

	if (row->start < listing->code_bytes &&
	    tables_raw_rule(listing->object, SOURCE_SFRAME, vaddr, &rule, NULL))
		listing->result = listing->visit(listing->ctx, vaddr, &rule);
	return listing->result;
}

static int list_sframe(struct listing *listing)
{
	const struct sfprof_sframe *sframe = tables_sframe(listing->object).table;
	size_t count = sframe ? sfprof_sframe_info(sframe)->functions : 0;
	bool damaged = false;

	for (size_t i = 0; i < count && !listing->result; i++) {
		struct sfprof_sframe_function function;

		sfprof_sframe_function(sframe, i, &function);
		listing->code_bytes = function.code_bytes;
		damaged |= sfprof_sframe_rows(sframe, i, list_sframe_row, listing) != 0;
	}
	if (listing->result)
		return listing->result;
	return damaged ? -EBADMSG : 0;
}

bool rows_dwarf_at(struct object *object, uint64_t vaddr, struct rule *rule, uint64_t *end)
{
	bool found = tables_raw_rule(object, SOURCE_DWARF, vaddr, rule, end);

	/* One row covers a whole PLT, with an expression whose result depends on the address. */
	if (found && tables_in_plt(object, vaddr))
		*end = vaddr + 1;
	return found;
}

/* DWARF starts a row for any register that is saved. Only those that change our rule are listed. */
static void list_dwarf_function(struct listing *listing, struct range function)
{
	struct rule rule, previous;
	bool has_previous = false;

	for (uint64_t vaddr = function.start, end; vaddr < function.end && !listing->result;
	     vaddr = end) {
		bool found = rows_dwarf_at(listing->object, vaddr, &rule, &end);

		if (found && !(has_previous && rule_agrees(&rule, &previous) &&
			       rule.flags == previous.flags))
			listing->result = listing->visit(listing->ctx, vaddr, &rule);
		if (found)
			previous = rule;
		has_previous = found;
	}
}

static int list_dwarf(struct listing *listing)
{
	range_set functions = { 0 };

	listing->result = ranges_of_dwarf(listing->object, &functions);
	for (size_t i = 0; i < functions.len; i++)
		list_dwarf_function(listing, functions.at[i]);
	vec_free(&functions);
	return listing->result;
}

int rows_each(struct object *object, enum unwind_source source, rule_visitor *visit, void *ctx)
{
	struct listing listing = { .object = object, .visit = visit, .ctx = ctx };

	if (source == SOURCE_SFRAME)
		return list_sframe(&listing);
	return source == SOURCE_DWARF ? list_dwarf(&listing) : 0;
}
