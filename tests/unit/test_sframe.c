/* Damaged and unusual tables, byte by byte. tests/cli compares real ones with readelf. */
#include <string.h>

#include "support/sframe_writer.h"
#include "support/unit.h"

enum { TABLE = 0x2000, CODE = 0x1000, ENTRY = 28, ATTRIBUTES = 44, ROW_1 = 49, ROW_2 = 52 };

/* clang-format off */
static const uint8_t version_3[] = {
	0xe2, 0xde, 3, 1, 3, 0, 0xf8, 0,		/* sorted, x86-64, RA at CFA - 8 */
	1, 0, 0, 0,  2, 0, 0, 0,  12, 0, 0, 0,		/* 1 entry, 2 rows, 12 bytes of them */
	0, 0, 0, 0,  16, 0, 0, 0,
	0x00, 0xf0, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,	/* at TABLE - 0x1000 */
	32, 0, 0, 0,  0, 0, 0, 0,
	2, 0, 0, 0, 0,					/* 2 rows, 1-byte starts */
	0, 0x03, 8,					/* +0: CFA = SP + 8 */
	4, 0x05, 16, 0xf0,				/* +4: CFA = SP + 16, FP at CFA - 16 */
};
/* clang-format on */

struct patch {
	size_t at, bytes;
	uint32_t value;
};

static const struct {
	const char *name;
	struct patch patches[2];
	int open, find;
} cases[] = {
	{ "as it is", { { 0 } }, 0, 0 },
	{ "not SFrame", { { 0, 2, 0x457f } }, -EBADMSG, 0 },
	{ "other byte order", { { 0, 2, 0xe2de } }, -EPROTO, 0 },
	{ "version 0", { { 2, 1, 0 } }, -ENOTSUP, 0 },
	{ "version 4", { { 2, 1, 4 } }, -ENOTSUP, 0 },
	{ "unknown flag", { { 3, 1, 9 } }, -ENOTSUP, 0 },
	{ "s390x", { { 4, 1, 4 } }, -ENOEXEC, 0 },
	{ "x86-64 with no RA slot", { { 6, 1, 0 } }, -EBADMSG, 0 },
	{ "extra header past the end", { { 7, 1, 1 } }, -EBADMSG, 0 },
	{ "4 billion entries", { { 8, 4, UINT32_MAX } }, -EBADMSG, 0 },
	{ "entry bytes that wrap to 16", { { 8, 4, 0x10000001 } }, -EBADMSG, 0 },
	{ "4 billion rows", { { 12, 4, UINT32_MAX } }, -EBADMSG, 0 },
	{ "row area past the end", { { 16, 4, 13 } }, -EBADMSG, 0 },
	{ "entries past the end", { { 20, 4, UINT32_MAX } }, -EBADMSG, 0 },
	{ "row offset that wraps", { { 24, 4, UINT32_MAX } }, -EBADMSG, 0 },
	{ "no entries", { { 8, 4, 0 } }, 0, -ENOENT },
	{ "function ends before the address", { { ENTRY + 8, 4, 8 } }, 0, -ENOENT },
	{ "attributes past the end", { { ENTRY + 12, 4, 8 } }, 0, -EBADMSG },
	{ "attribute offset that wraps", { { ENTRY + 12, 4, UINT32_MAX } }, 0, -EBADMSG },
	{ "more rows than fit", { { ATTRIBUTES, 2, 3 } }, 0, -EBADMSG },
	{ "8-byte starts", { { ATTRIBUTES + 2, 1, 3 } }, 0, -EBADMSG },
	{ "repeating block of 0 bytes", { { ATTRIBUTES + 2, 1, 0x10 } }, 0, -EBADMSG },
	{ "unknown entry type", { { ATTRIBUTES + 3, 1, 2 } }, 0, -ENOTSUP },
	{ "signal frame with no rows", { { ATTRIBUTES, 4, 0x800000 } }, 0, -ENOENT },
	{ "first row starts later", { { ROW_1, 1, 9 } }, 0, -ENOENT },
	{ "8-byte words", { { ROW_2 + 1, 1, 0x63 } }, 0, -EBADMSG },
	{ "last row runs past the end", { { ROW_2 + 1, 1, 0x25 } }, 0, -EBADMSG },
	{ "3 words on x86-64", { { ATTRIBUTES, 2, 1 }, { ROW_1 + 1, 1, 7 } }, 0, -EBADMSG },
	{ "flexible CFA on itself", { { ATTRIBUTES + 3, 1, 1 } }, 0, -EBADMSG },
	{ "control word with no offset",
	  { { ATTRIBUTES + 3, 1, 1 }, { ROW_1 + 2, 1, 0x39 } },
	  0,
	  -EBADMSG },
};

static uint8_t *copy_of_example(size_t len)
{
	return memcpy(malloc(MAX(len, 1)), version_3, len);
}

TEST(damage_gets_the_right_error)
{
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		uint8_t *bytes = copy_of_example(sizeof(version_3));
		struct sfprof_sframe *sframe = NULL;
		struct sfprof_sframe_row row;
		int open, find = 0;

		for (const struct patch *p = cases[i].patches; p < cases[i].patches + 2; p++)
			memcpy(bytes + p->at, &p->value, p->bytes);
		open = sfprof_sframe_new(bytes, sizeof(version_3), TABLE, &sframe);
		if (!open)
			find = sfprof_sframe_find(sframe, CODE + 8, &row);
		if (open != cases[i].open || find != cases[i].find)
			fail_msg("%s: open gave %d and find %d", cases[i].name, open, find);
		assert_string_not_equal(sfprof_sframe_strerror(open), "unknown error");
		sfprof_sframe_free(sframe);
		free(bytes);
	}
}

TEST(every_truncation_is_refused)
{
	for (size_t len = 0; len < sizeof(version_3); len++) {
		uint8_t *bytes = copy_of_example(len);
		struct sfprof_sframe *sframe = NULL;

		assert_int_equal(sfprof_sframe_new(bytes, len, TABLE, &sframe),
				 len ? -EBADMSG : -ENODATA);
		assert_null(sframe);
		free(bytes);
	}
}

TEST(a_fixed_fp_slot_stands_in_for_a_missing_word)
{
	uint8_t *bytes = copy_of_example(sizeof(version_3));
	struct sfprof_sframe *sframe;
	struct sfprof_sframe_row row;

	bytes[5] = (uint8_t)-24;
	assert_int_equal(sfprof_sframe_new(bytes, sizeof(version_3), TABLE, &sframe), 0);
	assert_int_equal(sfprof_sframe_find(sframe, CODE + 3, &row), 0);
	assert_int_equal(row.fp.how, SFPROF_SFRAME_AT_CFA);
	assert_int_equal(row.fp.offset, -24);
	assert_int_equal(sfprof_sframe_find(sframe, CODE + 4, &row), 0);
	assert_int_equal(row.fp.offset, -16);
	sfprof_sframe_free(sframe);
	free(bytes);
}

static void add_function(struct sframe_writer *writer, uint64_t vaddr, uint32_t code_bytes)
{
	const struct sfprof_sframe_row row = {
		.cfa = { 8, SFPROF_SFRAME_X86_64_SP, SFPROF_SFRAME_REG_PLUS },
		.ra = { -8, 0, SFPROF_SFRAME_AT_CFA },
	};

	sframe_writer_add(writer,
			  &(struct sfprof_sframe_function){
				  .vaddr = vaddr, .code_bytes = code_bytes, .rows = 1 },
			  &row);
}

static void expect_function(const byte_vec *section, uint64_t vaddr, int err, uint64_t function)
{
	struct sfprof_sframe *sframe;
	struct sfprof_sframe_row row;

	assert_int_equal(sfprof_sframe_new(section->at, section->len, TABLE, &sframe), 0);
	assert_int_equal(sfprof_sframe_find(sframe, vaddr, &row), err);
	if (!err)
		assert_int_equal(row.function, function);
	sfprof_sframe_free(sframe);
}

TEST(empty_entries_never_hide_a_function)
{
	for (unsigned empty = 0; empty < 200; empty++) {
		struct sframe_writer writer = { .version = 2,
						.arch = SFPROF_SFRAME_X86_64,
						.unmerged = true };
		byte_vec section = { 0 };

		add_function(&writer, CODE, 16);
		for (unsigned i = 0; i < empty; i++)
			add_function(&writer, CODE, 0);
		add_function(&writer, CODE + 32, 16);
		sframe_writer_finish(&writer, TABLE, &section);
		expect_function(&section, CODE + 15, 0, CODE);
		expect_function(&section, CODE + 16, -ENOENT, 0);
		vec_free(&section);
	}
}

TEST(a_false_sorted_flag_does_no_harm)
{
	struct sframe_writer writer = {
		.version = 2, .arch = SFPROF_SFRAME_X86_64, .pc_relative = true, .unmerged = true
	};
	byte_vec section = { 0 };

	for (unsigned i = 0; i < 100; i++)
		add_function(&writer, CODE + i * 37 % 100 * 16, 16);
	sframe_writer_finish(&writer, TABLE, &section);
	section.at[3] |= 1;
	for (uint64_t vaddr = CODE; vaddr < CODE + 1600; vaddr += 16)
		expect_function(&section, vaddr + 5, 0, vaddr);
	vec_free(&section);
}

TEST(unmerged_tables_may_differ_in_version_but_not_in_architecture)
{
	struct sframe_writer writer = { .arch = SFPROF_SFRAME_X86_64, .unmerged = true };
	struct sfprof_sframe *sframe;
	byte_vec section = { 0 };

	for (writer.version = 1; writer.version <= 3; writer.version++) {
		add_function(&writer, CODE - writer.version * 16, 16);
		sframe_writer_finish(&writer, TABLE, &section);
	}
	for (unsigned version = 1; version <= 3; version++)
		expect_function(&section, CODE - version * 16 + 1, 0, CODE - version * 16);
	section.at[4] = SFPROF_SFRAME_AARCH64;
	assert_int_equal(sfprof_sframe_new(section.at, section.len, TABLE, &sframe), -EBADMSG);
	vec_free(&section);
}

TEST(damage_costs_only_its_own_function)
{
	struct sframe_writer writer = { .version = 2, .arch = SFPROF_SFRAME_X86_64 };
	const uint32_t four_billion = UINT32_MAX;
	byte_vec section = { 0 };

	for (unsigned i = 0; i < 100; i++)
		add_function(&writer, CODE + i * 16, 16);
	sframe_writer_finish(&writer, TABLE, &section);
	memcpy(section.at + ENTRY + 12, &four_billion, 4); /* the first function's row count */
	section.at[ENTRY + 100 * 20 + 3 + 1] = 0x7f; /* the info byte of the second one's row */
	expect_function(&section, CODE, -EBADMSG, 0);
	expect_function(&section, CODE + 16, -EBADMSG, 0);
	expect_function(&section, CODE + 32, 0, CODE + 32);
	vec_free(&section);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damage_gets_the_right_error),
		cmocka_unit_test(every_truncation_is_refused),
		cmocka_unit_test(a_fixed_fp_slot_stands_in_for_a_missing_word),
		cmocka_unit_test(empty_entries_never_hide_a_function),
		cmocka_unit_test(a_false_sorted_flag_does_no_harm),
		cmocka_unit_test(unmerged_tables_may_differ_in_version_but_not_in_architecture),
		cmocka_unit_test(damage_costs_only_its_own_function),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
