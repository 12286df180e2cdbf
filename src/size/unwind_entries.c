#include "size/unwind_entries.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "sfprof/sframe.h"
#include "size/sorted.h"

#define MAX_AUGMENTATION_LEN 16

struct table {
	struct image *image;
	struct image_section *section;
	uint32_t index;
	unwind_entries *entries;
};

/* How a CIE's FDEs store their pointers: DW_EH_PE_*. */
struct encodings {
	uint8_t code, lsda;
};

static uint64_t reloc_target(const struct image *image, const struct image_reloc *reloc)
{
	const struct image_symbol *symbol = reloc ? &image->symbols.at[reloc->symbol] : NULL;

	return symbol && symbol->section != NO_INDEX ? symbol->addr + reloc->addend : 0;
}

static uint64_t read_number(struct cursor *c, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_uleb128:
		return cursor_uleb(c);
	case DW_EH_PE_udata2:
		return cursor_u16(c);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)cursor_u16(c);
	case DW_EH_PE_udata4:
		return cursor_u32(c);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(c);
	default:
		return cursor_u64(c);
	}
}

/* 0 if it leads nowhere. */
static uint64_t read_pointer(const struct table *table, struct cursor *c, uint8_t encoding)
{
	uint64_t place = table->section->addr + (uint64_t)(c->at - table->section->contents);
	uint64_t value = read_number(c, encoding);

	if (!table->image->linked)
		return reloc_target(table->image, image_reloc_at(table->image, place));
	return value && (encoding & 0x70) == DW_EH_PE_pcrel ? place + value : value;
}

/* A CIE or FDE, from after its length. */
static struct cursor take_record(struct cursor *records)
{
	uint64_t len = cursor_u32(records);

	if (len == UINT32_MAX)
		len = cursor_u64(records);
	const void *start = cursor_take(records, len);
	return cursor_of(start, start ? len : 0);
}

static bool read_cie(const struct table *table, uint64_t offset, struct encodings *encodings)
{
	struct cursor records = cursor_of(table->section->contents, table->section->bytes);

	cursor_take(&records, offset);
	struct cursor cie = take_record(&records);
	if (cursor_u32(&cie) != 0)
		return false;
	uint8_t version = cursor_u8(&cie);
	if (cie.bad || !memchr(cie.at, '\0', MIN(cie.left, MAX_AUGMENTATION_LEN)))
		return false;
	const char *augmentation = cursor_string(&cie);

	*encodings = (struct encodings){ DW_EH_PE_absptr, DW_EH_PE_omit };
	if (augmentation[0] != 'z')
		return true;
	cursor_uleb(&cie); /* code alignment */
	cursor_uleb(&cie); /* data alignment */
	(void)(version == 1 ? cursor_u8(&cie) : cursor_uleb(&cie)); /* return address column */
	cursor_uleb(&cie); /* length of what follows */
	for (const char *letter = augmentation; *letter; letter++) {
		if (*letter == 'R')
			encodings->code = cursor_u8(&cie);
		else if (*letter == 'L')
			encodings->lsda = cursor_u8(&cie);
		else if (*letter == 'P')
			read_number(&cie, cursor_u8(&cie));
	}
	return !cie.bad;
}

static int read_eh_frame(const struct table *table)
{
	struct cursor records = cursor_of(table->section->contents, table->section->bytes);

	while (records.left >= sizeof(uint32_t)) {
		size_t left_before = records.left;
		struct cursor fde = take_record(&records);
		struct encodings encodings;

		if (records.bad)
			return -EBADMSG;
		uint64_t id_offset = (uint64_t)(fde.at - table->section->contents);
		uint32_t cie_distance = cursor_u32(&fde);
		if (!cie_distance)
			continue; /* a CIE or a terminator */
		if (!read_cie(table, id_offset - cie_distance, &encodings))
			return -EBADMSG;

		struct unwind_entry entry = { .table_bytes = left_before - records.left,
					      .table = table->index };
		entry.addr = read_pointer(table, &fde, encodings.code);
		entry.code_bytes = read_number(&fde, encodings.code);
		if (encodings.lsda != DW_EH_PE_omit && cursor_uleb(&fde))
			entry.lsda = read_pointer(table, &fde, encodings.lsda);
		if (fde.bad)
			return -EBADMSG;
		if (entry.addr && vec_push(table->entries, entry))
			return -ENOMEM;
	}
	return 0;
}

/* An entry for dropped code is pointed at the table itself, where no function is. */
static void relocate_sframe(const struct table *table)
{
	const struct image *image = table->image;
	struct image_section *section = table->section;

	for (size_t i = image_first_reloc(image, section->addr);
	     i < image->relocs.len && image->relocs.at[i].addr < section_end(section); i++) {
		const struct image_reloc *reloc = &image->relocs.at[i];
		uint64_t target = reloc_target(image, reloc);
		uint64_t distance = (target ? target : section->addr) - reloc->addr;
		size_t len =
			reloc->type == R_X86_64_PC64 || reloc->type == R_AARCH64_PREL64 ? 8 : 4;

		if (len <= section_end(section) - reloc->addr)
			memcpy(section->contents + (reloc->addr - section->addr), &distance, len);
	}
}

static int read_sframe(const struct table *table)
{
	const struct image_section *section = table->section;
	struct sfprof_sframe *sframe = NULL;
	uint64_t bytes_left = section->bytes; /* honest entries share no rows */

	relocate_sframe(table);
	int err = sfprof_sframe_new(section->contents, section->bytes, section->addr, &sframe);
	for (size_t i = 0; !err && i < sfprof_sframe_info(sframe)->functions; i++) {
		struct sfprof_sframe_function function;

		err = sfprof_sframe_function(sframe, i, &function);
		if (!err && function.table_bytes > bytes_left)
			err = -EBADMSG;
		if (err)
			break;
		bytes_left -= function.table_bytes;
		err = vec_push(table->entries,
			       (struct unwind_entry){ .addr = function.vaddr,
						      .code_bytes = function.code_bytes,
						      .table_bytes = function.table_bytes,
						      .table = table->index });
	}
	sfprof_sframe_free(sframe);
	return err;
}

int unwind_entries_read(struct image *image, const struct diag *diag, unwind_entries *entries)
{
	bool warned = false;

	for (uint32_t i = 0; i < image->sections.len; i++) {
		struct table table = { image, &image->sections.at[i], i, entries };
		int err = 0;

		if (table.section->role == ROLE_EH_FRAME)
			err = read_eh_frame(&table);
		else if (table.section->role == ROLE_SFRAME)
			err = read_sframe(&table);
		if (err == -ENOMEM)
			return err;
		if (err && !warned)
			diag_warn(
				diag,
				"%s: %s is damaged or of an unknown kind, so some of its bytes stay unattributed. See `sfprof inspect`.",
				image->units.at[table.section->unit], table.section->name);
		warned |= err != 0;
	}
	return sort_by_addr(entries);
}
