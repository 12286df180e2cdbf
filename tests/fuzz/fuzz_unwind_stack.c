/* Arbitrary rules, registers and stacks: one step with the first, and a whole walk over the code of
 * this process with the others. */
#include <unistd.h>

#include "base/cursor.h"
#include "support/process_space.h"
#include "unwind/step.h"

#define STACK_ADDR 0x10000
#define MAX_WORDS 512

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct process_space process;

/* Random words would never be in code or on the stack, so two bits choose what each one is. */
static uint64_t take_word(struct cursor *c)
{
	uint32_t bits = cursor_u32(c), rest = bits >> 2;
	const struct code_range *range = &process.ranges.at[rest % 16 % process.ranges.len];

	if (bits % 4 == 0)
		return range->start + rest / 16 % (range->end - range->start);
	if (bits % 4 == 1)
		return STACK_ADDR + rest % (MAX_WORDS * 16);
	return bits % 4 == 2 ? rest : cursor_u64(c);
}

static void make_valid(struct location *location)
{
	location->kind %= LOCATION_EXPRESSION + 1;
	location->reg %= REGS_COUNT;
	if (location->kind == LOCATION_EXPRESSION) {
		location->offset = (int32_t)((uint32_t)location->offset % RULE_MAX_OPS);
		location->op_count %= RULE_MAX_OPS + 1 - location->offset;
	}
}

static void take_rule(struct cursor *c, struct rule *rule)
{
	cursor_read(c, rule, sizeof(*rule));
	rule->other_count %= RULE_MAX_OTHERS + 1;
	make_valid(&rule->cfa);
	make_valid(&rule->ra);
	make_valid(&rule->fp);
	for (size_t i = 0; i < RULE_MAX_OTHERS; i++)
		make_valid(&rule->others[i]);
}

/* The bytes are allocated to their exact size, so that ASan sees any read past them. */
static struct stack_span take_span(struct cursor *c, uint64_t addr)
{
	uint16_t shape = cursor_u16(c);
	size_t len = shape % (MAX_WORDS * 8);
	uint8_t *bytes = malloc(len + !len);

	for (size_t at = 0; at < len; at += 8) {
		uint64_t word = take_word(c);

		memcpy(bytes + at, &word, MIN(sizeof(word), len - at));
	}
	return (struct stack_span){ addr, bytes, len, shape >> 15, shape >> 14 & 1 };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct unwinder *unwinder;
	struct cursor c = cursor_of(data, size);
	struct user_state state = { .regs.known = UINT32_MAX };
	struct unwind_result result;
	struct rule rule;

	if (!unwinder) {
		process_space_load(&process, getpid());
		if (unwinder_new(&UNWIND_ORDER_DEFAULT, &unwinder))
			abort();
	}
	take_rule(&c, &rule);
	state.regs.pc = take_word(&c);
	for (size_t i = 0; i < REGS_COUNT; i++)
		state.regs.r[i] = take_word(&c);
	state.spans[0] = take_span(&c, cursor_u8(&c) % 8 ? state.regs.r[HOST_SP] : STACK_ADDR);
	state.spans[1] = take_span(&c, take_word(&c));

	struct walk walk = { &state, &process.space, state.regs, .exact = true };
	size_t words = (state.spans[0].len + state.spans[1].len) / 8;

	for (size_t steps = 0; walk_step(&walk, &rule) == STOP_NONE; steps++)
		if (steps > 32 * (words + 4))
			abort();
	if (unwinder_walk(unwinder, &process.space, &state, &result) || result.stop >= STOP_COUNT ||
	    result.count > 2 * (words + 4))
		abort();
	free((void *)state.spans[0].bytes);
	free((void *)state.spans[1].bytes);
	return 0;
}
