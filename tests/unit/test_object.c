#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "object/object.h"
#include "support/unit.h"

#define NAMES "\0.shstrtab\0.debug_info"

struct file {
	Elf64_Ehdr header;
	Elf64_Phdr segments[3];
	Elf64_Shdr sections[3];
	Elf64_Chdr contents;
	char names[sizeof(NAMES)];
};

static int warnings;

static void count_warning(void *ctx, const char *text)
{
	(void)ctx, (void)text;
	warnings++;
}

static const struct diag counting = { count_warning, NULL };

static struct file sound_file(void)
{
	return (struct file){
		.header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_version = EV_CURRENT,
			    .e_phoff = offsetof(struct file, segments),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 3,
			    .e_shoff = offsetof(struct file, sections),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 3,
			    .e_shstrndx = 1 },
		.segments[0] = { .p_type = PT_LOAD, .p_vaddr = 0x5000, .p_filesz = 16 },
		.sections[1] = { .sh_name = 1,
				 .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct file, names),
				 .sh_size = sizeof(NAMES) },
		.sections[2] = { .sh_name = 11,
				 .sh_type = SHT_PROGBITS,
				 .sh_offset = offsetof(struct file, contents),
				 .sh_size = sizeof(Elf64_Chdr) },
		.names = NAMES,
	};
}

/* `file_bytes` may cut the file or add a hole to it. */
static int store(const struct file *file, uint64_t file_bytes)
{
	int fd = memfd_create("test", 0);

	assert_int_equal(write(fd, file, sizeof(*file)), sizeof(*file));
	assert_int_equal(ftruncate(fd, (off_t)file_bytes), 0);
	return fd;
}

static struct object *adopt(int fd)
{
	struct object *object;

	warnings = 0;
	assert_int_equal(object_new(fd, "/lib/test.so", NULL, &counting, &object, NULL), 0);
	return object;
}

TEST(own_program_reads_as_it_is_mapped_and_as_libdw_reads_it)
{
	struct object *object;
	const void *id;
	char code[16], hex[129] = "";

	assert_int_equal(object_open("/proc/self/exe", NULL, &object, NULL), 0);
	assert_string_equal(object_basename(object), "test_object");
	assert_int_equal(object_read(object, object_entry(object), code, sizeof(code)),
			 sizeof(code));
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	assert_memory_equal(code, (const void *)getauxval(AT_ENTRY), sizeof(code));

	Elf *elf = object_elf_begin(object);
	ssize_t len = dwelf_elf_gnu_build_id(elf, &id);
	assert_in_range(len, 8, 64);
	for (ssize_t i = 0; i < len; i++)
		snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
	assert_string_equal(object_build_id(object), hex);
	elf_end(elf);
	object_unref(object);
}

TEST(vdso_and_placeholder)
{
	struct object *vdso, *placeholder;
	uint64_t delta = 1;

	assert_int_equal(object_vdso(NULL, &vdso), 0);
	assert_non_null(object_section(vdso, ".dynsym"));
	assert_int_equal(object_placeholder("/gone", &placeholder), 0);
	assert_int_not_equal(object_id(vdso), object_id(placeholder));
	assert_int_equal(object_mapping_delta(placeholder, 4096, 4096, &delta), 0);
	assert_int_equal(delta, 0);
	assert_string_equal(object_build_id(placeholder), "");
	assert_null(object_elf_begin(placeholder));
	object_unref(placeholder);
	object_unref(vdso);
}

TEST(mappings_find_their_segment)
{
	/* In sixteenths of a page. Segment N is linked at its offset plus N pages. */
	static const struct {
		const char *name;
		struct {
			uint32_t flags, start, end;
		} segments[3];
		uint32_t map_start, map_end;
		int want;
	} cases[] = {
		{ "GNU ld", { { PF_R, 0, 5 }, { PF_X, 16, 40 }, { PF_W, 48, 50 } }, 16, 48, 1 },
		{ "lld, all in one page",
		  { { PF_R, 0, 5 }, { PF_X, 5, 7 }, { PF_W, 7, 16 } },
		  0,
		  16,
		  1 },
		{ "mold, data fills most of it",
		  { { PF_R, 0, 30 }, { PF_X, 30, 33 }, { PF_W, 33, 60 } },
		  16,
		  48,
		  1 },
		{ "gold, the loader's first mapping",
		  { { PF_X, 0, 20 }, { PF_W, 20, 90 } },
		  0,
		  96,
		  0 },
		{ "two executable, the first", { { PF_X, 0, 2 }, { PF_X, 2, 40 } }, 0, 16, 0 },
		{ "two executable, the second", { { PF_X, 0, 2 }, { PF_X, 2, 40 } }, 0, 48, 1 },
		{ "the second is the smaller", { { PF_X, 0, 30 }, { PF_X, 30, 31 } }, 16, 32, 1 },
		{ "a piece left by mprotect", { { PF_X, 0, 70 }, { PF_X, 70, 99 } }, 32, 48, 0 },
		{ "data made executable", { { PF_X, 0, 16 }, { PF_W, 16, 32 } }, 16, 32, 1 },
		{ "outside all", { { PF_X, 0, 16 } }, 16, 32, -ENOENT },
	};
	uint64_t page = (uint64_t)getpagesize(), unit = page / 16;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct file file = sound_file();
		uint64_t delta;

		for (size_t n = 0; n < 3; n++) {
			uint64_t start = cases[i].segments[n].start * unit;

			file.segments[n] =
				(Elf64_Phdr){ .p_type = PT_LOAD,
					      .p_flags = cases[i].segments[n].flags,
					      .p_offset = start,
					      .p_vaddr = start + n * page,
					      .p_filesz = cases[i].segments[n].end * unit - start };
		}
		struct object *object = adopt(store(&file, sizeof(file)));
		int err = object_mapping_delta(object, cases[i].map_start * unit,
					       (cases[i].map_end - cases[i].map_start) * unit,
					       &delta);
		if ((err ? err : (int)(delta / page)) != cases[i].want)
			fail_msg("%s", cases[i].name);
		object_unref(object);
	}
}

TEST(bad_headers_are_refused)
{
	static const struct {
		size_t at;
		uint8_t byte;
		int want;
	} cases[] = {
		{ 1, 'X', -ENOEXEC },
		{ EI_CLASS, ELFCLASS32, -ENOTSUP },
		{ EI_DATA, ELFDATA2MSB, -ENOTSUP },
		{ offsetof(Elf64_Ehdr, e_type), ET_CORE, -ENOEXEC },
		{ offsetof(Elf64_Ehdr, e_phoff) + 7, 0xff, -EBADMSG },
		{ offsetof(Elf64_Ehdr, e_phnum) + 1, 0xff, -EBADMSG },
		{ offsetof(Elf64_Ehdr, e_phentsize), 1, -EBADMSG },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct file file = sound_file();
		struct object *object;
		struct error error;

		((uint8_t *)&file)[cases[i].at] = cases[i].byte;
		assert_int_equal(
			object_new(store(&file, sizeof(file)), "/bad", NULL, NULL, &object, &error),
			cases[i].want);
		assert_non_null(strstr(error.text, "/bad"));
	}
}

TEST(a_changed_file_gives_no_bytes_and_warns_once)
{
	for (int truncated = 0; truncated < 2; truncated++) {
		const struct timespec long_ago[2] = { { 1, 0 }, { 1, 0 } };
		struct file file = sound_file();
		int fd = store(&file, sizeof(file));
		char bytes[32];
		void *copy;

		assert_int_equal(futimens(fd, long_ago), 0);
		struct object *object = adopt(fd);
		assert_int_equal(fchmod(fd, 0600), 0); /* moves the change time, as deletion does */
		assert_int_equal(object_read(object, 0x5004, bytes, sizeof(bytes)), 12);
		assert_true(truncated ? !ftruncate(fd, 0) : pwrite(fd, "x", 1, 5) == 1);
		assert_int_equal(object_read(object, 0x5004, bytes, sizeof(bytes)), 0);
		assert_int_equal(object_copy(object, 0, 8, &copy), -ESTALE);
		assert_null(object_elf_begin(object));
		object_warn(object, "a table seems damaged");
		assert_int_equal(warnings, 1);
		object_unref(object);
	}
}

static uint64_t bytes_that_libelf_sees(const struct file *file, uint64_t file_bytes)
{
	struct object *object = adopt(store(file, file_bytes));
	Elf *elf = object_elf_begin(object);
	GElf_Shdr header;

	assert_non_null(gelf_getshdr(elf_getscn(elf, 2), &header));
	assert_int_equal(warnings, header.sh_type == SHT_NOBITS);
	elf_end(elf);
	object_unref(object);
	return header.sh_size;
}

TEST(libelf_sees_no_sparse_section_and_no_bomb)
{
	struct file file = sound_file();

	file.sections[2].sh_flags = SHF_COMPRESSED;
	file.contents.ch_size = 1000;
	assert_int_equal(bytes_that_libelf_sees(&file, sizeof(file)), sizeof(Elf64_Chdr));
	file.contents.ch_size = 500 * MIB;
	assert_int_equal(bytes_that_libelf_sees(&file, sizeof(file)), 0);

	file = sound_file();
	file.sections[2].sh_size = 500 * MIB;
	assert_int_equal(bytes_that_libelf_sees(&file, sizeof(file)), 0);
	assert_int_equal(bytes_that_libelf_sees(&file, 600 * MIB), 0);
}

TEST(billions_of_sections_cost_only_the_sections)
{
	struct file file = sound_file();
	size_t count;
	char byte;

	file.header.e_shnum = 0;
	file.sections[0].sh_size = UINT32_MAX;
	struct object *object = adopt(store(&file, UINT64_C(1) << 40));
	object_sections(object, &count);
	assert_int_equal(count, 0);
	assert_null(object_elf_begin(object));
	assert_int_equal(object_read(object, 0x5000, &byte, 1), 1);
	assert_int_equal(warnings, 1);
	object_unref(object);
}

static int made;

static void *make_inner(struct object *object)
{
	made++;
	return strdup(object_section(object, ".debug_info")->name);
}

static void *make_outer(struct object *object)
{
	made++;
	return strdup(object_attachment(object, OBJECT_SLOTS - 1, make_inner, free));
}

TEST(an_attachment_is_made_once_and_may_use_another)
{
	struct file file = sound_file();
	struct object *object = adopt(store(&file, sizeof(file)));

	for (int i = 0; i < 2; i++)
		assert_string_equal(object_attachment(object, 0, make_outer, free), ".debug_info");
	assert_int_equal(made, 2);
	object_unref(object);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(own_program_reads_as_it_is_mapped_and_as_libdw_reads_it),
		cmocka_unit_test(vdso_and_placeholder),
		cmocka_unit_test(mappings_find_their_segment),
		cmocka_unit_test(bad_headers_are_refused),
		cmocka_unit_test(a_changed_file_gives_no_bytes_and_warns_once),
		cmocka_unit_test(libelf_sees_no_sparse_section_and_no_bomb),
		cmocka_unit_test(billions_of_sections_cost_only_the_sections),
		cmocka_unit_test(an_attachment_is_made_once_and_may_use_another),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
