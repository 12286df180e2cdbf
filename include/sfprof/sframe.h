/*
 * Reads SFrame stack trace tables in place: versions 1 to 3, for x86-64 and AArch64, in this
 * machine's byte order. The bytes need no alignment and are not trusted.
 *
 * Calls return 0 or a negative errno. Only sfprof_sframe_new() allocates. Any number of threads
 * may use one reader at once. Addresses are in the space of the `vaddr` that it was given.
 */
#ifndef SFPROF_SFRAME_H
#define SFPROF_SFRAME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct sfprof_sframe;

enum sfprof_sframe_arch { SFPROF_SFRAME_AARCH64 = 2, SFPROF_SFRAME_X86_64 = 3 };

/* DWARF register numbers. */
enum {
	SFPROF_SFRAME_X86_64_FP = 6,
	SFPROF_SFRAME_X86_64_SP = 7,
	SFPROF_SFRAME_AARCH64_FP = 29,
	SFPROF_SFRAME_AARCH64_SP = 31
};

/* How to find a value of the caller's frame. */
enum sfprof_sframe_how {
	SFPROF_SFRAME_UNCHANGED, /* still in its register: the FP, or AArch64's x30 */
	SFPROF_SFRAME_UNDEFINED, /* the outermost frame: all three rules of its row say this */
	SFPROF_SFRAME_AT_CFA, /* *(CFA + offset) */
	SFPROF_SFRAME_CFA_PLUS, /* CFA + offset */
	SFPROF_SFRAME_AT_REG, /* *(reg + offset) */
	SFPROF_SFRAME_REG_PLUS /* reg + offset */
};

struct sfprof_sframe_rule {
	int32_t offset;
	uint16_t reg; /* a DWARF number, maybe one that the machine lacks; 0 if `how` has none */
	uint16_t how; /* enum sfprof_sframe_how */
};

/* Bits of `flags`. A row carries those of its function too. */
enum {
	SFPROF_SFRAME_REPEATS = 0x10, /* the rows describe one block that repeats, as in a PLT */
	SFPROF_SFRAME_KEY_B = 0x20, /* AArch64: return addresses are signed with key B, not A */
	SFPROF_SFRAME_SIGNAL = 0x80, /* a signal frame: its RA is an exact PC */
	SFPROF_SFRAME_FLEXIBLE = 0x100, /* the rules may be of any kind and use any register */
	SFPROF_SFRAME_RA_SIGNED = 0x10000 /* rows only, AArch64: strip the RA's signature */
};

/*
 * The CFA is the caller's SP. Outside the outermost frame its rule is REG_PLUS or AT_REG. Without
 * FLEXIBLE it is REG_PLUS on the SP or the FP, and the other two are AT_CFA or UNCHANGED.
 */
struct sfprof_sframe_row {
	struct sfprof_sframe_rule cfa, fp, ra;
	uint64_t function; /* the address of its function */
	uint32_t start; /* in force from this offset in the function, or in each repeated block */
	uint32_t flags;
};

/* One address range: a function, its cold part or a PLT. */
struct sfprof_sframe_function {
	uint64_t vaddr;
	uint32_t code_bytes; /* may be 0: no look-up finds such an entry */
	uint32_t block_bytes; /* with REPEATS, else 0 */
	uint32_t rows;
	uint32_t flags;
	uint64_t table_bytes; /* what its entry and its rows take in the table */
};

struct sfprof_sframe_info {
	uint32_t version; /* of the first table */
	uint32_t arch; /* enum sfprof_sframe_arch */
	uint32_t tables; /* more than 1 if the linker laid its inputs end to end */
	uint32_t merged; /* 1 if there is one table and the linker sorted it, else 0 */
	uint64_t functions, rows; /* as the headers give them */
	uint64_t bytes; /* up to the end of the last table */
};

/*
 * Opens the contents of a PT_GNU_SFRAME segment or .sframe section, whose first byte has address
 * `vaddr`. Borrows `bytes`, which must not change, until sfprof_sframe_free(). Fails with
 *   -ENODATA  there is no table: `len` is 0
 *   -EPROTO   the other byte order
 *   -ENOTSUP  an unknown version or header flag
 *   -ENOEXEC  an architecture other than the two above
 *   -EBADMSG  damaged, or not SFrame
 *   -EFBIG    2 GiB or more
 *   -ENOMEM
 */
int sfprof_sframe_new(const void *bytes, size_t len, uint64_t vaddr, struct sfprof_sframe **out);
/* Accepts NULL. */
void sfprof_sframe_free(struct sfprof_sframe *sframe);

/*
 * The row in force at `vaddr`. For a caller's frame pass the return address minus 1. Fails with
 *   -ENOENT   no rule: no function covers it, or one does whose rules the assembler left out
 *   -EBADMSG  this function's rows are damaged
 *   -ENOTSUP  this function's entry is of an unknown type
 */
int sfprof_sframe_find(const struct sfprof_sframe *sframe, uint64_t vaddr,
		       struct sfprof_sframe_row *row);

/* Valid as long as `sframe`. Later releases may add fields at its end. */
const struct sfprof_sframe_info *sfprof_sframe_info(const struct sfprof_sframe *sframe);

/*
 * Entries are numbered from 0 to info->functions - 1 in order of address. Fails with -ENOENT past
 * the last. With -EBADMSG or -ENOTSUP, as above, `vaddr` and `code_bytes` are still filled in.
 */
int sfprof_sframe_function(const struct sfprof_sframe *sframe, size_t index,
			   struct sfprof_sframe_function *out);
/* The number of the entry that covers `vaddr`, or -ENOENT. */
int sfprof_sframe_function_at(const struct sfprof_sframe *sframe, uint64_t vaddr, size_t *index);
/*
 * Calls `visit` on each row of an entry, in order, until it returns non-zero, and returns that.
 * Fails like sfprof_sframe_function(). An outermost function that is stored with no rows has one.
 */
int sfprof_sframe_rows(const struct sfprof_sframe *sframe, size_t index,
		       int (*visit)(void *ctx, const struct sfprof_sframe_row *row), void *ctx);

/* A constant phrase for one of the errors above, such as "the SFrame table is damaged". */
const char *sfprof_sframe_strerror(int err);

#ifdef __cplusplus
}
#endif

#endif
