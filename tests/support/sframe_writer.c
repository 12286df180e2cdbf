#include "support/sframe_writer.h"

#include <string.h>

#include "base/util.h"

static const size_t entry_bytes[] = { 0, 17, 20, 16 };

static void put(byte_vec *out, uint64_t value, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++) {
		if (vec_push(out, (uint8_t)(value >> 8 * i)))
			abort();
	}
}

static unsigned unsigned_log2(uint32_t value)
{
	return value > UINT16_MAX ? 2 : value > UINT8_MAX;
}

static unsigned signed_log2(int32_t value)
{
	return value != (int16_t)value ? 2 : value != (int8_t)value;
}

static unsigned least_log2(const struct sframe_writer *writer)
{
	return writer->widen ? writer->widen() : 0;
}

struct words {
	uint32_t at[6];
	unsigned count, log2;
};

static void add_offset(struct words *words, int32_t offset)
{
	words->at[words->count++] = (uint32_t)offset;
	words->log2 = MAX(words->log2, signed_log2(offset));
}

static void add_flexible_rule(struct words *words, struct sfprof_sframe_rule rule)
{
	static const uint32_t controls[] = { [SFPROF_SFRAME_REG_PLUS] = 1,
					     [SFPROF_SFRAME_AT_CFA] = 2,
					     [SFPROF_SFRAME_AT_REG] = 3,
					     [SFPROF_SFRAME_CFA_PLUS] = 4 };
	uint32_t control = controls[rule.how] | (uint32_t)rule.reg << 3;

	words->at[words->count++] = control;
	words->log2 = MAX(words->log2, unsigned_log2(control));
	if (control)
		add_offset(words, rule.offset);
}

static void add_words(struct words *words, const struct sfprof_sframe_row *row, bool x86,
		      bool flexible)
{
	bool has_fp = row->fp.how != SFPROF_SFRAME_UNCHANGED;
	bool has_ra = x86 ? row->ra.how != SFPROF_SFRAME_AT_CFA || row->ra.offset != -8
			  : row->ra.how != SFPROF_SFRAME_UNCHANGED;

	if (row->ra.how == SFPROF_SFRAME_UNDEFINED)
		return;
	if (flexible) {
		add_flexible_rule(words, row->cfa);
		if (has_ra || has_fp)
			add_flexible_rule(words,
					  has_ra ? row->ra : (struct sfprof_sframe_rule){ 0 });
		if (has_fp)
			add_flexible_rule(words, row->fp);
		return;
	}
	add_offset(words, row->cfa.offset);
	if (has_ra)
		add_offset(words, row->ra.offset);
	if (has_fp)
		add_offset(words, row->fp.offset);
}

static void put_row(struct sframe_writer *writer, const struct sfprof_sframe_row *row,
		    unsigned start_log2, bool flexible)
{
	bool x86 = writer->arch == SFPROF_SFRAME_X86_64;
	bool on_sp = !flexible &&
		     row->cfa.reg == (x86 ? SFPROF_SFRAME_X86_64_SP : SFPROF_SFRAME_AARCH64_SP);
	struct words words = { .log2 = least_log2(writer) };

	add_words(&words, row, x86, flexible);
	put(&writer->row_area, row->start, 1U << start_log2);
	put(&writer->row_area,
	    on_sp | words.count << 1 | words.log2 << 5 |
		    (row->flags & SFPROF_SFRAME_RA_SIGNED ? 0x80 : 0),
	    1);
	for (unsigned i = 0; i < words.count; i++)
		put(&writer->row_area, words.at[i], 1U << words.log2);
}

size_t sframe_writer_add(struct sframe_writer *writer,
			 const struct sfprof_sframe_function *function,
			 const struct sfprof_sframe_row *rows)
{
	unsigned least = least_log2(writer);
	unsigned start_log2 = MAX(least, unsigned_log2(function->code_bytes));
	bool flexible = function->flags & SFPROF_SFRAME_FLEXIBLE;
	struct written_entry entry = {
		.function = *function,
		.data_off = writer->row_area.len,
		.info = start_log2 | (function->flags & SFPROF_SFRAME_REPEATS ? 0x10 : 0) |
			(function->flags & SFPROF_SFRAME_KEY_B ? 0x20 : 0) |
			(function->flags & SFPROF_SFRAME_SIGNAL ? 0x80 : 0),
	};

	if (writer->version == 3) {
		put(&writer->row_area, function->rows, 2);
		put(&writer->row_area, entry.info, 1);
		put(&writer->row_area, flexible, 1);
		put(&writer->row_area, function->block_bytes, 1);
	}
	for (uint32_t i = 0; i < function->rows; i++)
		put_row(writer, &rows[i], start_log2, flexible);
	writer->row_count += function->rows;
	if (vec_push(&writer->entries, entry))
		abort();
	return entry_bytes[writer->version] + writer->row_area.len - entry.data_off;
}

static void put_header(const struct sframe_writer *writer, byte_vec *out)
{
	put(out, 0xdee2, 2);
	put(out, writer->version, 1);
	put(out, (writer->unmerged ? 0 : 1) | (writer->pc_relative ? 4 : 0), 1);
	put(out, writer->arch, 1);
	put(out, 0, 1);
	put(out, writer->arch == SFPROF_SFRAME_X86_64 ? (uint8_t)-8 : 0, 1);
	put(out, writer->extra_header_bytes, 1);
	put(out, writer->entries.len, 4);
	put(out, writer->row_count, 4);
	put(out, writer->row_area.len, 4);
	put(out, 0, 4);
	put(out, writer->entries.len * entry_bytes[writer->version], 4);
	for (unsigned i = 0; i < writer->extra_header_bytes; i++)
		put(out, 0xa5, 1);
}

static void put_entry(unsigned version, const struct written_entry *entry, uint64_t origin,
		      byte_vec *out)
{
	put(out, entry->function.vaddr - origin, version == 3 ? 8 : 4);
	put(out, entry->function.code_bytes, 4);
	put(out, entry->data_off, 4);
	if (version == 3)
		return;
	put(out, entry->function.rows, 4);
	put(out, entry->info, 1);
	if (version == 2)
		put(out, entry->function.block_bytes, 3);
}

static int by_vaddr(const void *left, const void *right)
{
	const struct written_entry *a = left, *b = right;

	return (a->function.vaddr > b->function.vaddr) - (a->function.vaddr < b->function.vaddr);
}

void sframe_writer_finish(struct sframe_writer *writer, uint64_t section_vaddr, byte_vec *section)
{
	bool from_field = writer->pc_relative || writer->unmerged;

	put(section, 0, -section->len % 8);
	if (!writer->unmerged && writer->entries.len)
		qsort(writer->entries.at, writer->entries.len, sizeof(*writer->entries.at),
		      by_vaddr);
	put_header(writer, section);
	for (size_t i = 0; i < writer->entries.len; i++)
		put_entry(writer->version, &writer->entries.at[i],
			  section_vaddr + (from_field ? section->len : 0), section);
	for (size_t i = 0; i < writer->row_area.len; i++)
		put(section, writer->row_area.at[i], 1);
	vec_free(&writer->entries);
	vec_free(&writer->row_area);
	writer->row_count = 0;
}
