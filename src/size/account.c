/* Goes over every section, so that the totals come from the file and not from one another. */
#include "size/report.h"
#include "size/sorted.h"

static void account_code_gap(struct size_report *report, const struct image_section *section,
			     uint64_t addr, uint64_t end)
{
	struct size_totals *totals = &report->summary.totals;
	size_t code = report->arch->trim_padding(section_bytes_at(section, addr), end - addr);

	totals->other_code += code;
	totals->padding += end - addr - code;
}

static void account_code(struct size_report *report, const struct image_section *section)
{
	const struct functions *functions = &report->functions;
	uint64_t at = section->addr;

	for (size_t i = count_below(&functions->parts, at);
	     i < functions->parts.len && functions->parts.at[i].addr < section_end(section); i++) {
		const struct code_part *part = &functions->parts.at[i];

		account_code_gap(report, section, at, part->addr);
		report->summary.totals.code += part->bytes;
		at = part->addr + part->bytes;
	}
	account_code_gap(report, section, at, section_end(section));
}

static void account_data_gap(struct size_report *report, const struct image_section *section,
			     uint64_t addr, uint64_t end)
{
	struct size_totals *totals = &report->summary.totals;

	*(is_data_padding(&report->image, section, addr, end) ? &totals->padding
							      : &totals->other_data) += end - addr;
}

static void account_data(struct size_report *report, const struct image_section *section)
{
	struct size_totals *totals = &report->summary.totals;
	const pieces *all = &report->graph.pieces;
	uint64_t at = section->addr;

	for (size_t i = count_below(all, at);
	     i < all->len && all->at[i].addr < section_end(section); i++) {
		uint32_t users = report->user_counts[i];

		account_data_gap(report, section, at, all->at[i].addr);
		*(users > 1 ? &totals->data_shared
		  : users   ? &totals->data_own
			    : &totals->other_data) += all->at[i].bytes;
		at = all->at[i].addr + all->at[i].bytes;
	}
	account_data_gap(report, section, at, section_end(section));
}

void report_account(struct size_report *report)
{
	struct size_totals *totals = &report->summary.totals;
	const struct image *image = &report->image;

	totals->all = totals->duplicates = image->duplicate_bytes;
	for (size_t i = 0; i < image->sections.len; i++) {
		const struct image_section *section = &image->sections.at[i];

		totals->all += section->bytes;
		if (section->role == ROLE_CODE)
			account_code(report, section);
		else if (section->role == ROLE_DATA)
			account_data(report, section);
		else
			totals->other_unwind += section->bytes;
	}
	for (size_t i = 0; i < report->summary.row_count; i++)
		totals->unwind += report->rows[i].unwind;
	totals->other_unwind -= totals->unwind;
}
