/* Finds a function by name, and lists what its figures are made of. */
#include <stdio.h>
#include <string.h>

#include "size/report.h"
#include "size/sorted.h"

#define MAX_QUOTED_BYTES 40

static bool is_called(const char *raw_name, const char *wanted)
{
	bool same = !strcmp(raw_name, wanted);

	for (enum name_style style = NAMES_SHORT; style < NAMES_RAW && !same; style++) {
		char *name = clone_name_in_style(raw_name, style);

		same = name && !strcmp(name, wanted);
		free(name);
	}
	return same;
}

int size_find(const struct size_report *report, const char *name, size_row_list *rows)
{
	bool *found = calloc(report->summary.row_count + 1, sizeof(*found));
	int err = found ? 0 : -ENOMEM;

	for (size_t i = 0; i < report->image.symbols.len && !err; i++) {
		const struct image_symbol *symbol = &report->image.symbols.at[i];
		const struct code_part *part = functions_part_named(&report->functions, symbol);

		if (part && is_called(symbol->name, name))
			found[part->function] = true;
	}
	for (uint32_t i = 0; i < report->summary.row_count && !err; i++) {
		if (found[i] || !strcmp(report->rows[i].name, name))
			err = vec_push(rows, i);
	}
	free(found);
	return err;
}

static int add_item(struct size_report *report, size_items *items, uint32_t section,
		    struct size_item item)
{
	item.section = report_text(report, report->image.sections.at[section].name);
	return item.section && item.label ? vec_push(items, item) : -ENOMEM;
}

static int explain_part(struct size_report *report, const struct code_part *part, bool is_body,
			size_items *items)
{
	const struct image *image = &report->image;
	const unwind_entries *entries = &report->entries;
	const char *label =
		part->symbol == NO_INDEX
			? ""
			: report_symbol_name(report, image->symbols.at[part->symbol].name);
	int err = add_item(
		report, items, part->section,
		(struct size_item){ .kind = is_body ? "code" : "cold code",
				    .label = label,
				    .offset = part->addr - image->sections.at[part->section].addr,
				    .bytes = part->bytes });

	for (size_t i = count_below(entries, part->addr);
	     !err && i < entries->len &&
	     functions_part_at(&report->functions, entries->at[i].addr) == part;
	     i++)
		err = add_item(report, items, entries->at[i].table,
			       (struct size_item){ .kind = "unwind",
						   .label = label,
						   .offset = SIZE_NO_OFFSET,
						   .bytes = entries->at[i].table_bytes });
	return err;
}

static const char *quote_string(struct size_report *report, const struct piece *piece)
{
	const struct image_section *section = &report->image.sections.at[piece->section];
	const char *text = (const char *)section_bytes_at(section, piece->addr);
	size_t len = strnlen(text, MIN(section_end(section) - piece->addr, MAX_QUOTED_BYTES + 1));
	char quoted[2 * MAX_QUOTED_BYTES + sizeof("\"\"...")] = "\"", *at = quoted + 1;

	for (size_t i = 0; i < MIN(len, MAX_QUOTED_BYTES); i++) {
		if (text[i] == '\n' || text[i] == '\t')
			at = stpcpy(at, text[i] == '\n' ? "\\n" : "\\t");
		else
			*at++ = text[i];
	}
	stpcpy(at, len > MAX_QUOTED_BYTES ? "\"..." : "\"");
	return report_text(report, quoted);
}

static int explain_piece(struct size_report *report, const struct piece *piece, size_items *items)
{
	static const char *const kinds[] = {
		[PIECE_VARIABLE] = "variable",
		[PIECE_STRING] = "string",
		[PIECE_CONSTANT] = "constant",
		[PIECE_JUMP_TABLE] = "jump table",
		[PIECE_EXCEPTION_TABLE] = "exception table",
	};
	const struct image_section *section = &report->image.sections.at[piece->section];
	struct size_item item = { .kind = kinds[piece->kind],
				  .label = "",
				  .offset = piece->addr - section->addr,
				  .bytes = piece->bytes };

	if (piece->kind == PIECE_STRING && section->contents)
		item.label = quote_string(report, piece);
	else if (piece->symbol != NO_INDEX)
		item.label =
			report_symbol_name(report, report->image.symbols.at[piece->symbol].name);
	return add_item(report, items, piece->section, item);
}

/* `item_of` gives each piece's position in `items`; 0, which is the function's code, for none. */
static int find_sharers(struct size_report *report, uint32_t row, const uint32_t *item_of,
			size_items *items)
{
	struct graph *graph = &report->graph;

	for (uint32_t other = 0; other < report->summary.row_count; other++) {
		if (other == row || !report->rows[other].data_shared)
			continue;
		graph_walk(graph, other);
		for (size_t i = 0; i < graph->reached_count; i++) {
			uint32_t item = item_of[graph->reached[i]];

			if (item && vec_push(&items->at[item].sharers, other))
				return -ENOMEM;
		}
	}
	return 0;
}

static int explain_data(struct size_report *report, uint32_t row, size_items *items)
{
	struct graph *graph = &report->graph;
	uint32_t *item_of = calloc(graph->pieces.len + 1, sizeof(*item_of));
	int err = item_of ? 0 : -ENOMEM;

	graph_walk(graph, row);
	for (size_t i = 0; i < graph->pieces.len && !err; i++) {
		if (graph->last_walk[i] != graph->walks)
			continue;
		item_of[i] = (uint32_t)items->len;
		err = explain_piece(report, &graph->pieces.at[i], items);
	}
	if (!err && report->rows[row].data_shared)
		err = find_sharers(report, row, item_of, items);
	free(item_of);
	return err;
}

int size_explain(struct size_report *report, uint32_t row, size_items *items)
{
	const struct functions *functions = &report->functions;
	uint32_t body = functions->bodies.at[row];
	int err = 0;

	for (uint32_t at = body; at != NO_INDEX && !err; at = functions->parts.at[at].next)
		err = explain_part(report, &functions->parts.at[at], at == body, items);
	return err || !report->summary.knows_data ? err : explain_data(report, row, items);
}

void size_items_free(size_items *items)
{
	for (size_t i = 0; i < items->len; i++)
		vec_free(&items->at[i].sharers);
	vec_free(items);
}
