/* What the files that implement size.h share. */
#pragma once

#include "size/graph.h"
#include "size/size.h"

struct size_report {
	struct image image;
	const struct size_arch *arch;
	enum name_style style;
	unwind_entries entries;
	struct functions functions;
	struct graph graph; /* empty without relocations */
	uint32_t *user_counts; /* for each piece */
	struct size_row *rows; /* for each function */
	struct size_summary summary;
	struct string_pool texts;
};

/* A cleaned copy that lasts as long as the report. NULL without memory. */
const char *report_text(struct size_report *report, const char *text);
/* The same for a symbol's name in the report's style. */
const char *report_symbol_name(struct size_report *report, const char *raw_name);
/* As name_in_style(), but it keeps ".part.0" and the like: each such clone has a cost of its own.
 */
char *clone_name_in_style(const char *raw_name, enum name_style style);
/* Fills the totals from the rows and the pieces. */
void report_account(struct size_report *report);
