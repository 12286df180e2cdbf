/*
 * Finds this program's own SFrame table in memory and prints the rule at the start of main().
 *
 *     cc -O2 -Wa,--gsframe sframe_lookup.c $(pkg-config --cflags --libs sfprof-sframe)
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <link.h>
#include <stdio.h>

#include <sfprof/sframe.h>

#ifndef PT_GNU_SFRAME
#define PT_GNU_SFRAME 0x6474e554
#endif

/* The first object that the loader reports is the program, so this never asks for a second. */
static int open_table(struct dl_phdr_info *program, size_t size, void *out)
{
	(void)size;
	for (int i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
		uintptr_t address = program->dlpi_addr + segment->p_vaddr;

		/* Given the table's run-time address, look-ups take run-time addresses too. */
		if (segment->p_type == PT_GNU_SFRAME)
			return sfprof_sframe_new((const void *)address, segment->p_memsz, address,
						 (struct sfprof_sframe **)out)
				       ?: 1;
	}
	return -ENODATA;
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
	struct sfprof_sframe *table = NULL;
	struct sfprof_sframe_row row;
	int err = dl_iterate_phdr(open_table, &table);

	if (err > 0)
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
