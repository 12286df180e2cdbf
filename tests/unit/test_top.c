/* The model behind `sfprof top`, on made-up intervals and a made-up clock. */
#include "support/unit.h"

#include <stdio.h>
#include <string.h>

#include "top/history.h"
#include "top/view.h"

/* `stack` is "outer;inner". */
static void add_stack(struct named *named, const char *stack, uint64_t weight)
{
	char *copy = strdup(stack), *rest = copy;
	struct named_sample sample = { NAMED_NONE, NAMED_NONE, 1, weight };

	for (char *name; (name = strsep(&rest, ";"));) {
		struct named_function function = { .name = name, .raw_name = name, .file = "" };
		struct named_location location = { .mapping = NAMED_NONE, .line_count = 1 };
		struct named_line line = { 0 };
		uint32_t id;

		assert_int_equal(named_add_function(named, &function, &line.function), 0);
		assert_int_equal(named_add_location(named, &location, &line, &id), 0);
		assert_int_equal(named_add_node(named, sample.leaf, id, &sample.leaf), 0);
	}
	assert_int_equal(named_add_sample(named, &sample), 0);
	free(copy);
}

static struct named *new_interval(void)
{
	struct named *named = NULL;

	assert_int_equal(named_new(&named), 0);
	named->duration_ns = NS_PER_S;
	return named;
}

static void feed(struct heat *heat, const char *stack, uint64_t weight, uint64_t now_ns)
{
	struct named *interval = new_interval();

	add_stack(interval, stack, weight);
	assert_int_equal(heat_add(heat, interval, now_ns), 0);
	named_free(interval);
}

/* Presses the keys, and checks the rows, each given as "name:self/total". */
static void expect(struct view *view, const struct heat *heat, const char *keys, const char *want)
{
	char rows[512] = "";

	assert_int_equal(view_update(view, heat), 0);
	for (; *keys; keys++) {
		view_press(view, (unsigned char)*keys);
		assert_int_equal(view_update(view, heat), 0);
	}
	for (size_t i = 0; i < view->rows.len; i++) {
		const struct view_row *row = &view->rows.at[i];
		size_t len = strlen(rows);

		snprintf(rows + len, sizeof(rows) - len, "%s%s:%.0f/%.0f", i ? " " : "",
			 row->function->name, row->cost->self, row->cost->total);
	}
	assert_string_equal(rows, want);
}

TEST(old_samples_fade_and_are_forgotten)
{
	struct heat heat = { 0 };
	struct view view = { 0 };

	feed(&heat, "old", 400, NS_PER_S);
	feed(&heat, "new", 150, NS_PER_S + 2 * HEAT_HALF_LIFE_NS);
	expect(&view, &heat, "", "new:150/150 old:100/100");
	assert_float_equal(heat.weight, 250, 0.01);
	feed(&heat, "new", 10, NS_PER_S + HEAT_MEMORY_NS);
	expect(&view, &heat, "", "new:11/11");
	view_free(&view);
	heat_free(&heat);
}

TEST(keys_sort_filter_and_step)
{
	static const char all[] = "leaf:70/70 rec:30/80 main:0/100 side:0/20";
	static const struct {
		const char *keys, *rows;
	} cases[] = {
		{ "", all },
		{ "s", "main:0/100 rec:30/80 leaf:70/70 side:0/20" },
		{ "sss", "leaf:70/70 main:0/100 rec:30/80 side:0/20" },
		{ "ssss", all },
		{ "/I\n", "main:0/100 side:0/20" },
		{ "/si\xc3\xa9\x7f\n", "side:0/20" },
		{ "/nothing\n\njk", "" },
		{ "/side\n\x1b", all },
		{ "\n", "rec:50/50 side:20/20" },
		{ "j\n", "rec:30/80 main:0/80" },
		{ "j\n\t", "rec:30/80 leaf:50/50" },
		{ "\nj\n", "main:0/20" },
		{ "\nj\n\n\n\n", "" },
		{ "\nj\n\x7f", "rec:50/50 side:20/20" },
		{ "\nj\n\x1b", all },
		{ "jjjjjjjj\n", "main:0/20" },
	};
	struct named *interval = new_interval();
	struct heat heat = { 0 };

	add_stack(interval, "main;rec;rec;rec", 30);
	add_stack(interval, "main;rec;rec;leaf", 50);
	add_stack(interval, "main;side;leaf", 20);
	assert_int_equal(heat_add(&heat, interval, NS_PER_S), 0);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct view view = { 0 };

		expect(&view, &heat, cases[i].keys, cases[i].rows);
		view_free(&view);
	}
	named_free(interval);
	heat_free(&heat);
}

TEST(the_cursor_follows_its_function)
{
	struct heat heat = { 0 };
	struct view view = { 0 };

	feed(&heat, "a", 30, 1);
	feed(&heat, "b", 20, 1);
	expect(&view, &heat, "j", "a:30/30 b:20/20");
	feed(&heat, "c", 25, 1);
	expect(&view, &heat, "", "a:30/30 c:25/25 b:20/20");
	assert_int_equal(view.cursor, 2);
	view_fit(&view, 2);
	assert_int_equal(view.first_shown, 1);
	view_free(&view);
	heat_free(&heat);
}

/* As from a JIT that never uses a name twice. */
TEST(endless_new_names_stay_bounded)
{
	enum { SECONDS = 24, NAMES = 10000 };
	struct history history = { 0 };
	struct heat heat = { 0 };
	struct view view = { 0 };
	struct named *saved = NULL;

	for (int second = 1; second <= SECONDS; second++) {
		struct named *interval = new_interval();
		char stack[64];

		for (int i = 0; i < NAMES; i++) {
			snprintf(stack, sizeof(stack), "main;f%d_%d", second, i);
			add_stack(interval, stack, 1);
		}
		add_stack(interval, "main;hot", 500);
		assert_int_equal(heat_add(&heat, interval, second * NS_PER_S), 0);
		assert_int_equal(history_add(&history, interval), 0);
		assert_in_range(heat.functions.count + heat.calls.count, NAMES, HEAT_MAX_ENTRIES);
		named_free(interval);
	}
	assert_int_equal(view_update(&view, &heat), 0);
	assert_string_equal(view.rows.at[0].function->name, "hot");

	assert_true(history.dropped);
	assert_int_equal(history_profile(&history, &saved), 0);
	uint64_t seconds = saved->duration_ns / NS_PER_S;

	assert_in_range(seconds, 2, SECONDS - 1);
	assert_int_equal(saved->samples.len, seconds * NAMES + 1);
	named_free(saved);
	view_free(&view);
	heat_free(&heat);
	history_free(&history);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(old_samples_fade_and_are_forgotten),
		cmocka_unit_test(keys_sort_filter_and_step),
		cmocka_unit_test(the_cursor_follows_its_function),
		cmocka_unit_test(endless_new_names_stay_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
