#include "inspect/survey.h"

#include "inspect/build_advice.h"

static int count_function(void *ctx, const struct dwarf_function *function)
{
	struct survey *survey = ctx;
	struct dwarf_table_facts *table =
		function->in_debug_frame ? &survey->debug_frame : &survey->eh_frame;

	table->functions++;
	table->bytes += function->fde_bytes;
	return 0;
}

/* The section has the CIEs too. Without section headers, the sum of the FDEs has to do. */
static void prefer_section_size(struct object *object, const char *name,
				struct dwarf_table_facts *table)
{
	const struct object_section *section = object_section(object, name);

	if (section && table->functions)
		table->bytes = section->bytes;
}

int survey_object(struct object *object, struct symbols *symbols, struct survey *out)
{
	int err;

	*out = (struct survey){ .sframe = tables_sframe(object), .names = symbols_source(symbols) };
	tables_each_dwarf_function(object, count_function, out);
	prefer_section_size(object, ".eh_frame", &out->eh_frame);
	prefer_section_size(object, ".debug_frame", &out->debug_frame);
	err = coverage_of(object, symbols, &out->coverage);
	if (!err)
		build_advice(object, out);
	return err;
}
