/*
 * Finds this program's own SFrame table in memory and prints the rule at the start of main().
 *
 *     cc -O2 -Wa,--gsframe sframe_lookup.c $(pkg-config --cflags --libs sfprof-sframe)
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <link.h>
#include <stdio.h>

#include <sfprof/sframe.h>

#ifndef PT_GNU_SFRAME
#define PT_GNU_SFRAME 0x6474e554
#endif

struct segment {
	uintptr_t address;
	size_t bytes;
};

static int find_segment(struct dl_phdr_info *program, size_t size, void *ctx)
{
	struct segment *segment = (struct segment *)ctx;

	(void)size;
	for (int i = 0; i < program->dlpi_phnum; i++) {
		if (program->dlpi_phdr[i].p_type == PT_GNU_SFRAME) {
			segment->address = program->dlpi_addr + program->dlpi_phdr[i].p_vaddr;
			segment->bytes = program->dlpi_phdr[i].p_memsz;
		}
	}
	return 1; /* The program comes first: go no further. */
}

static void print_slot(const char *name, struct sfprof_sframe_rule rule)
{
	if (rule.how == SFPROF_SFRAME_AT_CFA)
		printf(" %s=c%+d", name, rule.offset);
	else
		printf(" %s=%s", name, rule.how == SFPROF_SFRAME_UNCHANGED ? "u" : "other");
}

int main(void)
{
	struct segment segment = { 0, 0 };
	struct sfprof_sframe *table = NULL;
	struct sfprof_sframe_row row;
	int err;

	dl_iterate_phdr(find_segment, &segment);
	/* Given the table's run-time address, look-ups take run-time addresses too. */
	err = sfprof_sframe_new((const void *)segment.address, segment.bytes, segment.address,
				&table);
	if (!err)
		err = sfprof_sframe_find(table, (uintptr_t)main, &row);
	sfprof_sframe_free(table);
	if (err) {
		fprintf(stderr, "%s; build with -Wa,--gsframe\n", sfprof_sframe_strerror(err));
		return 1;
	}

	int on_sp =
		row.cfa.reg == SFPROF_SFRAME_X86_64_SP || row.cfa.reg == SFPROF_SFRAME_AARCH64_SP;

	printf("main: cfa=%s%+d", on_sp ? "sp" : "fp", row.cfa.offset);
	print_slot("fp", row.fp);
	print_slot("ra", row.ra);
	putchar('\n');
	return 0;
}
