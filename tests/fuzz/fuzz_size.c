/* The input is an object, archive or program. Whatever it holds, every byte must count once. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "size/size.h"

enum { MAX_EXPLAINED = 8 };

static void check_totals(const struct size_summary *summary)
{
	const struct size_totals *t = &summary->totals;
	uint64_t code = 0, own = 0;

	for (size_t i = 0; i < summary->row_count; i++) {
		code += summary->rows[i].code;
		own += summary->rows[i].data_own;
		if (summary->rows[i].data_shared > t->data_shared)
			abort();
	}
	if (code != t->code || own != t->data_own || t->other_unwind > t->all ||
	    t->other_data > t->all || t->padding > t->all ||
	    t->all != code + own + t->unwind + t->data_shared + t->padding + t->other_code +
			      t->other_unwind + t->other_data + t->duplicates)
		abort();
}

static void check_items(struct size_report *report, uint32_t at)
{
	const struct size_row *row = &size_report_summary(report)->rows[at];
	size_items items = { 0 };
	uint64_t own = 0, shared = 0;

	if (size_explain(report, at, &items))
		abort();
	for (size_t i = 0; i < items.len; i++)
		*(items.at[i].sharers.len ? &shared : &own) += items.at[i].bytes;
	if (own != row->code + row->unwind + row->data_own || shared != row->data_shared)
		abort();
	size_items_free(&items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct size_report *report;
	struct error error;
	char path[32];

	/* A thin archive names other files, and a fuzzer must not wander among them. */
	if (size >= 7 && !memcmp(data, "!<thin>", 7))
		return 0;
	int fd = memfd_create("input", 0);
	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!size_report_new(path, NAMES_RAW, NULL, &report, &error)) {
		const struct size_summary *summary = size_report_summary(report);

		check_totals(summary);
		for (uint32_t i = 0; i < summary->row_count;
		     i += summary->row_count / MAX_EXPLAINED + 1)
			check_items(report, i);
		size_report_free(report);
	}
	close(fd);
	return 0;
}
