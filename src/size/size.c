#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "size/report.h"

/* Takes over `text`, which may be NULL. */
static const char *keep_text(struct size_report *report, char *text)
{
	if (!text)
		return NULL;
	size_t len = strlen(text);
	text_clean(text, len);
	const char *kept = string_pool_add(&report->texts, text, len);
	free(text);
	return kept;
}

const char *report_text(struct size_report *report, const char *text)
{
	return keep_text(report, strdup(text));
}

char *clone_name_in_style(const char *raw_name, enum name_style style)
{
	char *base = name_in_style(raw_name, style), *name;

	if (!base || style != NAMES_SHORT)
		return base;
	if (asprintf(&name, "%s%s", base, raw_name + name_base_len(raw_name)) < 0)
		name = NULL;
	free(base);
	return name;
}

const char *report_symbol_name(struct size_report *report, const char *raw_name)
{
	char *unversioned = strndup(raw_name, strcspn(raw_name, "@"));
	char *name = unversioned ? clone_name_in_style(unversioned, report->style) : NULL;

	free(unversioned);
	return keep_text(report, name);
}

static int name_row(struct size_report *report, const struct code_part *body, struct size_row *row)
{
	const struct image *image = &report->image;
	const struct image_section *section = &image->sections.at[body->section];
	const char *unit = image->units.at[section->unit];
	const char *origin = image->units.len > 1 ? unit : "";

	if (body->symbol == NO_INDEX) {
		char name[320];

		snprintf(name, sizeof(name), "[%.255s+0x%" PRIx64 "]", unit,
			 body->addr - (image->linked ? 0 : section->addr));
		row->name = report_text(report, name);
	} else {
		const struct image_symbol *symbol = &image->symbols.at[body->symbol];

		row->name = report_symbol_name(report, symbol->name);
		if (!origin[0] && symbol->source != NO_INDEX)
			origin = image->symbols.at[symbol->source].name;
	}
	row->origin = keep_text(report, strndup(origin, NAME_MAX));
	return row->name && row->origin ? 0 : -ENOMEM;
}

static int make_rows(struct size_report *report)
{
	const struct functions *functions = &report->functions;

	report->rows = calloc(functions->bodies.len + 1, sizeof(*report->rows));
	if (!report->rows)
		return -ENOMEM;
	for (size_t i = 0; i < functions->parts.len; i++)
		report->rows[functions->parts.at[i].function].code += functions->parts.at[i].bytes;
	for (size_t i = 0; i < report->entries.len; i++) {
		const struct unwind_entry *entry = &report->entries.at[i];
		const struct code_part *part = functions_part_at(functions, entry->addr);

		if (part)
			report->rows[part->function].unwind += entry->table_bytes;
	}
	for (size_t i = 0; i < functions->bodies.len; i++) {
		if (name_row(report, &functions->parts.at[functions->bodies.at[i]],
			     &report->rows[i]))
			return -ENOMEM;
	}
	return 0;
}

static int attribute_data(struct size_report *report)
{
	struct graph *graph = &report->graph;
	size_t function_count = report->functions.bodies.len;
	int err = graph_build(&report->image, report->arch, &report->functions, &report->entries,
			      graph);

	if (err)
		return err;
	report->user_counts = calloc(graph->pieces.len + 1, sizeof(*report->user_counts));
	if (!report->user_counts)
		return -ENOMEM;
	for (uint32_t function = 0; function < function_count; function++) {
		graph_walk(graph, function);
		if (graph->steps > GRAPH_MAX_STEPS)
			return -E2BIG;
		for (size_t i = 0; i < graph->reached_count; i++)
			report->user_counts[graph->reached[i]]++;
	}
	for (uint32_t function = 0; function < function_count; function++) {
		struct size_row *row = &report->rows[function];

		graph_walk(graph, function);
		for (size_t i = 0; i < graph->reached_count; i++) {
			uint32_t piece = graph->reached[i];

			*(report->user_counts[piece] > 1 ? &row->data_shared : &row->data_own) +=
				graph->pieces.at[piece].bytes;
		}
	}
	return 0;
}

static int analyze(struct size_report *report, const struct diag *diag)
{
	struct image *image = &report->image;

	report->arch = image->machine == EM_AARCH64 ? &size_aarch64 : &size_x86_64;
	if (image->linked && report->arch->relocs_fit && !report->arch->relocs_fit(image)) {
		diag_warn(
			diag,
			"%s: the linker misplaced its relocations, as gold does, so they are ignored; link with -fuse-ld=bfd or lld",
			image->units.at[0]);
		image->has_relocs = false;
	}
	int err = unwind_entries_read(image, diag, &report->entries);
	if (!err)
		err = functions_find(image, report->arch, &report->entries, &report->functions);
	if (!err)
		err = make_rows(report);
	if (!err && image->has_relocs)
		err = attribute_data(report);
	if (err)
		return err;
	report->summary = (struct size_summary){ .knows_data = image->has_relocs,
						 .is_stripped = image->linked && !image->has_symtab,
						 .rows = report->rows,
						 .row_count = report->functions.bodies.len };
	report_account(report);
	return 0;
}

int size_report_new(const char *path, enum name_style style, const struct diag *diag,
		    struct size_report **out, struct error *error)
{
	struct size_report *report = calloc(1, sizeof(*report));
	int err = report ? image_load(path, diag, &report->image, error) : -ENOMEM;

	if (!err) {
		report->style = style;
		err = analyze(report, diag);
	}
	if (err == -ENOMEM || err == -E2BIG)
		error_format(error, "%s %s; measure its objects one by one", path,
			     err == -ENOMEM ? "needs more memory than there is"
					    : "has over a billion paths from functions to data");
	if (err)
		size_report_free(report);
	else
		*out = report;
	return err;
}

void size_report_free(struct size_report *report)
{
	if (!report)
		return;
	string_pool_free(&report->texts);
	free(report->rows);
	free(report->user_counts);
	graph_free(&report->graph);
	functions_free(&report->functions);
	vec_free(&report->entries);
	image_free(&report->image);
	free(report);
}

const struct size_summary *size_report_summary(const struct size_report *report)
{
	return &report->summary;
}
