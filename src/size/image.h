/*
 * The sections, symbols and relocations of a program, an object or a whole archive, in one address
 * space. A linked file keeps its addresses. Objects are laid out as a linker would: one after the
 * other, with global names resolved and each COMDAT group kept once.
 */
#pragma once

#include "base/string_pool.h"
#include "object/object.h"

#define NO_INDEX UINT32_MAX

/* Limits for a whole image. */
#define IMAGE_MAX_BYTES (4096 * MIB)
#define IMAGE_MAX_ITEMS (32 << 20) /* of sections, of symbols, of relocations */

enum section_role { ROLE_CODE, ROLE_EH_FRAME, ROLE_SFRAME, ROLE_DATA, ROLE_OTHER };

struct image_section {
	uint64_t addr, bytes, align;
	const char *name;
	enum section_role role;
	uint32_t unit;
	uint64_t entry_bytes; /* not 0 in an object's mergeable constants and strings */
	bool strings;
	uint8_t *contents; /* NULL if the file stores none */
};

struct image_symbol {
	const char *name; /* pooled */
	uint64_t addr, bytes;
	uint32_t section; /* NO_INDEX if it is in none of ours */
	uint32_t unit;
	uint32_t source; /* of a local: the STT_FILE symbol before it. Otherwise NO_INDEX */
	uint8_t type, binding; /* STT_*, STB_* */
	bool is_base; /* it stands for a whole section, and only an addend says what is meant */
};

struct image_reloc {
	uint64_t addr, addend;
	uint32_t symbol, type;
};

struct image {
	uint16_t machine;
	bool linked, has_relocs, has_symtab;
	const char *build_id;
	uint64_t duplicate_bytes; /* in the COMDAT groups that were dropped */
	VEC(const char *) units; /* the name of each ELF file */
	VEC(struct image_section) sections; /* by address; none is empty and none overlap */
	VEC(struct image_symbol) symbols;
	VEC(struct image_reloc) relocs; /* by address */
	struct string_pool strings;
};

/* Fills a zeroed image. Free it also after a failure. */
int image_load(const char *path, const struct diag *diag, struct image *image, struct error *error);
void image_free(struct image *image);

/* The section that holds `addr`, or NO_INDEX. */
uint32_t image_section_at(const struct image *image, uint64_t addr);
/* The position of the first relocation at or after `addr`. */
size_t image_first_reloc(const struct image *image, uint64_t addr);
/* The relocation at exactly `addr`, or NULL. */
const struct image_reloc *image_reloc_at(const struct image *image, uint64_t addr);

static inline uint64_t section_end(const struct image_section *section)
{
	return section->addr + section->bytes;
}

static inline const uint8_t *section_bytes_at(const struct image_section *section, uint64_t addr)
{
	return section->contents + (addr - section->addr);
}
