#include "inspect/coverage.h"

#include "base/search.h"

#define USUAL_ALIGNMENT 16
#define LARGEST_ALIGNMENT 64

struct sets {
	range_set code, sframe, dwarf;
	range_set sframe_code, dwarf_code, without_sframe, dwarf_only, neither;
	VEC(struct range) symbols; /* empty for a symbol with no size */
};

static int note_symbol(void *ctx, const struct symbol *symbol)
{
	struct sets *sets = ctx;

	return vec_push(&sets->symbols,
			(struct range){ symbol->vaddr, symbol->vaddr + symbol->bytes });
}

static bool make_sets(struct object *object, struct symbols *symbols, struct sets *sets)
{
	return !ranges_of_code(object, &sets->code) && !ranges_of_sframe(object, &sets->sframe) &&
	       !ranges_of_dwarf(object, &sets->dwarf) &&
	       !ranges_intersect(&sets->code, &sets->sframe, &sets->sframe_code) &&
	       !ranges_intersect(&sets->code, &sets->dwarf, &sets->dwarf_code) &&
	       !ranges_subtract(&sets->code, &sets->sframe, &sets->without_sframe) &&
	       !ranges_intersect(&sets->without_sframe, &sets->dwarf, &sets->dwarf_only) &&
	       !ranges_subtract(&sets->without_sframe, &sets->dwarf, &sets->neither) &&
	       !symbols_each(symbols, note_symbol, sets);
}

static void free_sets(struct sets *sets)
{
	range_set *all[] = { &sets->code,	 &sets->sframe,	    &sets->dwarf,
			     &sets->sframe_code, &sets->dwarf_code, &sets->without_sframe,
			     &sets->dwarf_only,	 &sets->neither };

	for (size_t i = 0; i < ARRAY_LEN(all); i++)
		vec_free(all[i]);
	vec_free(&sets->symbols);
}

static void rank(struct largest_functions *largest, struct range function)
{
	for (size_t i = 0; i < largest->kept; i++) {
		struct range other = largest->at[i];

		if (function.end - function.start > other.end - other.start) {
			largest->at[i] = function;
			function = other;
		}
	}
	if (largest->kept < COVERAGE_LARGEST)
		largest->at[largest->kept++] = function;
	largest->total++;
}

/* What an alignment directive could have left after some other code. */
static bool is_padding(const range_set *code, struct range gap, uint64_t most_alignment)
{
	uint64_t alignment = gap.end & -gap.end;

	return gap.end - gap.start < MIN(alignment, most_alignment) &&
	       gap.start != code->at[ranges_find(code, gap.start)].start;
}

/* Cuts a stretch that no table covers into functions, at the symbols in it. */
static void count_gap(const struct sets *sets, struct range gap, struct coverage *out)
{
	const struct range *symbols = sets->symbols.at;
	size_t count = sets->symbols.len;
	size_t next = count_keys_below(symbols, count, sizeof(*symbols), gap.start);

	for (struct range piece = gap; piece.start < gap.end; piece.start = piece.end) {
		const struct range *symbol = NULL;

		while (next < count && symbols[next].start <= piece.start)
			symbol = &symbols[next++];
		piece.end = next < count ? MIN(symbols[next].start, gap.end) : gap.end;
		if (symbol && symbol->end > piece.start) {
			piece.end = MIN(piece.end, symbol->end);
			out->neither_in_sized_symbols += piece.end - piece.start;
		} else if (is_padding(&sets->code, piece,
				      symbol ? USUAL_ALIGNMENT : LARGEST_ALIGNMENT)) {
			continue;
		}
		out->neither += piece.end - piece.start;
		rank(&out->uncovered_functions, piece);
	}
}

int coverage_of(struct object *object, struct symbols *symbols, struct coverage *out)
{
	struct sets sets = { 0 };
	bool made = make_sets(object, symbols, &sets);

	if (made) {
		*out = (struct coverage){ .sframe = ranges_bytes(&sets.sframe_code),
					  .dwarf = ranges_bytes(&sets.dwarf_code),
					  .dwarf_only = ranges_bytes(&sets.dwarf_only) };
		for (size_t i = 0; i < sets.dwarf_only.len; i++)
			rank(&out->dwarf_only_functions, sets.dwarf_only.at[i]);
		for (size_t i = 0; i < sets.neither.len; i++)
			count_gap(&sets, sets.neither.at[i], out);
		out->code = out->sframe + out->dwarf_only + out->neither;
	}
	free_sets(&sets);
	return made ? 0 : -ENOMEM;
}
