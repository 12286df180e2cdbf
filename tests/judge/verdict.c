#include "verdict.h"

#include <err.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"

#define MAX_SHOWN 6

void verdict_init(struct verdict *verdict, const char *order_text)
{
	struct unwind_order order = { 0 };

	for (const char *at = order_text; at && order.count < SOURCE_COUNT; at = strchr(at, ',')) {
		enum unwind_source source = 0;

		at += *at == ',';
		while (strncmp(at, unwind_source_name(source), strcspn(at, ",")) != 0)
			if (++source == SOURCE_CODE)
				errx(2, "no such source: %s", at);
		order.sources[order.count++] = source;
	}
	*verdict = (struct verdict){ .order_text = order_text };
	if (unwinder_new(&order, &verdict->unwinder))
		errx(1, "out of memory");
}

/* Counted from the leaf, in the unwinder's terms. */
static struct frame true_frame_at(const struct process_space *process, const struct thread *thread,
				  size_t depth)
{
	uint64_t addr = thread->regs.pc;

	if (depth) {
		const struct true_frame *caller = &thread->callers.at[thread->callers.len - depth];

		addr = caller->pc - (caller->kind == TRUE_CALL);
	}

	const struct code_range *range = process->space.find(process, addr);

	if (!range)
		errx(1, "no mapping at %#lx", addr);
	return (struct frame){ .addr = addr - range->bias, .object = range->object };
}

/* A cut stack is right as far as it goes; a complete one is all of the truth. */
static bool is_right(const struct process_space *process, const struct thread *thread,
		     const struct unwind_result *result)
{
	size_t depth = thread->callers.len + 1;

	if (!result->count || result->count > depth ||
	    (result->stop == STOP_COMPLETE && result->count < depth))
		return false;
	for (size_t i = 0; i < result->count; i++) {
		struct frame truth = true_frame_at(process, thread, i);

		if (result->frames[i].addr != truth.addr || result->frames[i].owner != truth.owner)
			return false;
	}
	return true;
}

static void show_frame(struct frame frame)
{
	bool named = frame.kind == FRAME_OBJECT && frame.object;

	fprintf(stderr, " %s+%#lx", named ? object_basename(frame.object) : "", frame.addr);
}

static void show_wrong(const struct verdict *verdict, const struct process_space *process,
		       const struct thread *thread, const struct unwind_result *result)
{
	fprintf(stderr, "wrong with %s (%s)\n  got: ", verdict->order_text,
		unwind_stop_name(result->stop));
	for (size_t i = 0; i < result->count; i++)
		show_frame(result->frames[i]);
	fputs("\n  true:", stderr);
	for (size_t i = 0; i <= thread->callers.len; i++)
		show_frame(true_frame_at(process, thread, i));
	fputc('\n', stderr);
}

static void show_cut(const struct unwind_result *result)
{
	fprintf(stderr, "cut: %s at", unwind_stop_name(result->stop));
	show_frame(result->frames[result->count - 1]);
	fputc('\n', stderr);
}

static uint64_t add_to_hash(uint64_t hash, struct frame frame)
{
	return hash_pair(hash_pair(hash, frame.addr), (uintptr_t)frame.owner);
}

/* In its last instructions, longjmp() may as well be shown under the frame that it goes on in.
 * Which that is, is known only once it has landed. */
static void note_suspect(struct verdict *verdict, const struct unwind_result *result)
{
	uint64_t hash = 0;

	for (size_t i = 1; i < result->count; i++)
		hash = add_to_hash(hash, result->frames[i]);
	verdict->suspects = hash == verdict->suspects_hash ? verdict->suspects + 1 : 1;
	verdict->suspects_hash = hash;
}

static void acquit_suspects(struct verdict *verdict, const struct process_space *process,
			    const struct thread *thread)
{
	struct frame landing = true_frame_at(process, thread, 0);

	landing.addr--; /* it was taken for a return address */

	uint64_t hash = add_to_hash(0, landing);

	for (size_t i = 1; i <= thread->callers.len; i++)
		hash = add_to_hash(hash, true_frame_at(process, thread, i));
	if (verdict->suspects && hash == verdict->suspects_hash) {
		fprintf(stderr, "right after all with %s: %lu stacks before a landing\n",
			verdict->order_text, verdict->suspects);
		verdict->wrong -= verdict->suspects;
		verdict->complete += verdict->suspects;
	}
	verdict->suspects = 0;
}

void verdict_judge(struct verdict *verdict, const struct process_space *process,
		   const struct thread *thread, const struct user_state *state)
{
	struct unwind_result result;

	if (unwinder_walk(verdict->unwinder, &process->space, state, &result))
		errx(1, "out of memory");
	verdict->walks++;
	for (int source = 0; source < SOURCE_COUNT; source++)
		verdict->by_source[source] += result.by_source[source];
	if (thread->landed)
		acquit_suspects(verdict, process, thread);
	if (!is_right(process, thread, &result)) {
		note_suspect(verdict, &result);
		if (verdict->wrong++ < MAX_SHOWN)
			show_wrong(verdict, process, thread, &result);
	} else if (result.stop == STOP_COMPLETE) {
		verdict->complete++;
	} else {
		verdict->cut_in_program += result.at_fault == process->objects.at[0];
		if (verdict->show_cuts)
			show_cut(&result);
	}
}

void verdict_print(const struct verdict *verdict)
{
	printf("{\"order\": \"%s\", \"walks\": %lu, \"complete\": %lu, \"wrong\": %lu, "
	       "\"cut_in_program\": %lu",
	       verdict->order_text, verdict->walks, verdict->complete, verdict->wrong,
	       verdict->cut_in_program);
	for (enum unwind_source source = 0; source < SOURCE_COUNT; source++)
		printf(", \"%s\": %lu", unwind_source_name(source), verdict->by_source[source]);
	puts("}");
}
