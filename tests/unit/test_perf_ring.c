/* The reading of a perf ring, with the test in the kernel's place. */
#include <string.h>

#include "capture/perf_ring.h"
#include "support/unit.h"

#define RECORD_BYTES 128
#define RING_RECORDS 512

struct kernel {
	struct perf_event_mmap_page page;
	_Alignas(uint64_t) uint8_t data[RING_RECORDS * RECORD_BYTES];
	uint64_t offered;
};

/* Each record has its number for a time. Those that find no room are dropped. */
static void offer(struct kernel *kernel, unsigned count)
{
	const struct perf_event_header header = { PERF_RECORD_MMAP2, .size = RECORD_BYTES };

	while (count--) {
		uint64_t head = kernel->page.data_head, number = ++kernel->offered;
		uint8_t *record = kernel->data + head % sizeof(kernel->data);

		if (head + RECORD_BYTES - kernel->page.data_tail >= sizeof(kernel->data))
			continue;
		memcpy(record, &header, sizeof(header));
		memcpy(record + RECORD_BYTES - sizeof(number), &number, sizeof(number));
		kernel->page.data_head += RECORD_BYTES;
	}
}

TEST(a_loss_is_told_at_the_last_record_before_it)
{
	static const struct {
		unsigned before, during_the_first;
		uint64_t told_at;
	} cases[] = {
		{ 300, 0, 0 },
		{ 200, 200, 0 },
		{ 600, 0, RING_RECORDS - 1 },
		{ 200, 600, RING_RECORDS - 1 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct kernel kernel = { 0 };
		struct perf_ring ring = { &kernel.page, kernel.data, .bytes = sizeof(kernel.data) };
		uint64_t told_at = 0;

		offer(&kernel, cases[i].before);
		while (perf_ring_refresh(&ring)) {
			do {
				if (!told_at && perf_ring_full_after_next(&ring))
					told_at = perf_ring_next_time(&ring);
				if (perf_ring_next_time(&ring) == 1)
					offer(&kernel, cases[i].during_the_first);
			} while (perf_ring_consume(&ring));
		}
		assert_int_equal(told_at, cases[i].told_at);
		offer(&kernel, 1);
		assert_true(perf_ring_refresh(&ring));
		assert_false(perf_ring_full_after_next(&ring));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_loss_is_told_at_the_last_record_before_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
