#include "support/unit.h"

#include "base/search.h"

struct item {
	uint64_t key;
	size_t arrival;
};

TEST(sorting_is_stable_and_searching_counts)
{
	static const uint64_t masks[] = { 0, 0x7, 0xff0000f0, UINT64_MAX };
	static struct item items[500];

	for (size_t m = 0; m < ARRAY_LEN(masks); m++) {
		for (size_t i = 0; i < ARRAY_LEN(items); i++)
			items[i] =
				(struct item){ (i * UINT64_C(0x9e3779b97f4a7c15)) & masks[m], i };
		assert_int_equal(sort_by_key(items, ARRAY_LEN(items), sizeof(*items)), 0);
		for (size_t i = 0; i < ARRAY_LEN(items); i++) {
			size_t below = 0, up_to = 0, earlier_equals = 0;

			for (size_t k = 0; k < ARRAY_LEN(items); k++) {
				uint64_t key = (k * UINT64_C(0x9e3779b97f4a7c15)) & masks[m];

				below += key < items[i].key;
				up_to += key <= items[i].key;
				earlier_equals += key == items[i].key && k < items[i].arrival;
			}
			assert_int_equal(i, below + earlier_equals);
			assert_int_equal(count_keys_below(items, ARRAY_LEN(items), sizeof(*items),
							  items[i].key),
					 below);
			assert_int_equal(count_keys_up_to(items, ARRAY_LEN(items), sizeof(*items),
							  items[i].key),
					 up_to);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		sorting_is_stable_and_searching_counts) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
