#include "inspect/verify.h"

#include <sfprof/sframe.h>

#include "inspect/rows.h"

struct verifier {
	struct object *object;
	const struct sfprof_sframe *sframe;
	range_set code, dwarf;
	unsigned flags_compared;
	struct verify_totals totals;

	/* Of the function at hand. */
	struct sfprof_sframe_function function;
	VEC(uint32_t) row_starts;
	struct faulty_function fault;
	struct disagreement latest;
};

static int note_row_start(void *ctx, const struct sfprof_sframe_row *row)
{
	struct verifier *verifier = ctx;

	return vec_push(&verifier->row_starts, row->start);
}

/* Where the SFrame row in force at `vaddr` ends. `*next_row` only moves forwards. */
static uint64_t sframe_row_end(const struct verifier *verifier, uint64_t vaddr, size_t *next_row)
{
	const struct sfprof_sframe_function *function = &verifier->function;

	if (function->block_bytes)
		return vaddr + 1;
	for (; *next_row < verifier->row_starts.len; ++*next_row) {
		if (verifier->row_starts.at[*next_row] > vaddr - function->vaddr)
			return function->vaddr + verifier->row_starts.at[*next_row];
	}
	return function->vaddr + function->code_bytes;
}

static bool same_rule(const struct verifier *verifier, const struct rule *a, const struct rule *b)
{
	return rule_agrees(a, b) &&
	       (a->flags & RULE_ROOT || !((a->flags ^ b->flags) & verifier->flags_compared));
}

static void note_disagreement(struct verifier *verifier, const struct disagreement *found)
{
	struct faulty_function *fault = &verifier->fault;
	struct disagreement *latest = &verifier->latest;

	if (fault->count && latest->where.end == found->where.start &&
	    same_rule(verifier, &latest->sframe, &found->sframe) &&
	    same_rule(verifier, &latest->dwarf, &found->dwarf)) {
		latest->where.end = found->where.end;
	} else {
		*latest = *found;
		fault->count++;
	}
	if (fault->count <= VERIFY_EXAMPLES)
		fault->examples[fault->count - 1] = *latest;
}

static void compare_range(struct verifier *verifier, struct range range, size_t *next_row)
{
	for (uint64_t vaddr = range.start, end; vaddr < range.end; vaddr = end) {
		uint64_t sframe_end = sframe_row_end(verifier, vaddr, next_row);
		struct disagreement here;
		bool both =
			rows_dwarf_at(verifier->object, vaddr, &here.dwarf, &end) &&
			tables_raw_rule(verifier->object, SOURCE_SFRAME, vaddr, &here.sframe, NULL);

		end = MIN(MIN(end, sframe_end), range.end);
		here.where = (struct range){ vaddr, end };
		verifier->totals.addresses += both;
		if (both && !same_rule(verifier, &here.sframe, &here.dwarf))
			note_disagreement(verifier, &here);
	}
}

static void compare_function(struct verifier *verifier, struct range whole)
{
	const range_set *dwarf = &verifier->dwarf;
	size_t addresses_before = verifier->totals.addresses, next_row = 0;

	for (size_t i = ranges_find(dwarf, whole.start);
	     i < dwarf->len && dwarf->at[i].start < whole.end; i++) {
		struct range shared = { MAX(whole.start, dwarf->at[i].start),
					MIN(whole.end, dwarf->at[i].end) };

		compare_range(verifier, shared, &next_row);
	}
	if (verifier->totals.addresses > addresses_before)
		verifier->totals.compared++;
	else if (verifier->row_starts.len)
		verifier->totals.without_dwarf++;
}

static bool is_code(const range_set *code, struct range range)
{
	size_t i = ranges_find(code, range.start);

	return range.start < range.end && i < code->len && code->at[i].start <= range.start &&
	       range.end <= code->at[i].end;
}

/* Returns 1 if verifier->fault is to be reported, 0 if not, or -ENOMEM. */
static int check_function(struct verifier *verifier, size_t index)
{
	struct sfprof_sframe_function *function = &verifier->function;
	struct faulty_function *fault = &verifier->fault;
	int err = sfprof_sframe_function(verifier->sframe, index, function);
	struct range whole = { function->vaddr, function->vaddr + function->code_bytes };

	fault->vaddr = function->vaddr;
	fault->count = 0;
	verifier->row_starts.len = 0;
	if (!err)
		err = sfprof_sframe_rows(verifier->sframe, index, note_row_start, verifier);
	if (err == -ENOMEM)
		return err;
	if (!err && !function->code_bytes)
		return 0;
	if (err || !is_code(&verifier->code, whole)) {
		fault->kind = err ? FAULT_DAMAGED : FAULT_OUTSIDE_CODE;
		return 1;
	}
	compare_function(verifier, whole);
	fault->kind =
		tables_in_plt(verifier->object, whole.start) ? FAULT_IN_PLT : FAULT_WRONG_ROWS;
	return fault->count > 0;
}

static int check_functions(struct verifier *verifier, fault_visitor *visit, void *ctx)
{
	const struct sfprof_sframe_info *info = sfprof_sframe_info(verifier->sframe);

	/* Before version 3 there is no way to mark a signal frame. */
	verifier->flags_compared = RULE_SIGNED_RA | (info->version >= 3 ? RULE_SIGNAL : 0);
	for (size_t i = 0; i < info->functions; i++) {
		int faulty = check_function(verifier, i);

		if (faulty < 0)
			return faulty;
		if (!faulty)
			continue;
		if (verifier->fault.kind == FAULT_IN_PLT)
			verifier->totals.faulty_plts++;
		else
			verifier->totals.faulty++;
		visit(ctx, &verifier->fault);
	}
	return 0;
}

int verify_object(struct object *object, fault_visitor *visit, void *ctx,
		  struct verify_totals *totals)
{
	struct verifier verifier = { .object = object, .sframe = tables_sframe(object).table };
	int err = ranges_of_code(object, &verifier.code);

	if (!err)
		err = ranges_of_dwarf(object, &verifier.dwarf);
	if (!err && verifier.sframe)
		err = check_functions(&verifier, visit, ctx);
	*totals = verifier.totals;
	vec_free(&verifier.code);
	vec_free(&verifier.dwarf);
	vec_free(&verifier.row_starts);
	return err;
}
