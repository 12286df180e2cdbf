/* Code that keeps a frame pointer in place of tables: generated code, and language runtimes. */
#pragma once

#include "unwind/choose.h"
#include "unwind/step.h"

/*
 * Has the last word on each rule chosen for an object, before it is cached. It may replace the
 * rule, make it a root, clear RULE_NOT_CALLED, or set RULE_RUNTIME and `note` to be called for each
 * frame at this address. `window` holds the code around query->pc.
 */
void frame_pointer_adjust(const struct rule_query *query, const struct code_window *window,
			  struct rule *rule);

/*
 * Steps from a frame of generated code, where `rule` has RULE_NONE, or from one whose rule has
 * RULE_RUNTIME. Returns what walk_step() does. Only called if the order has SOURCE_FP. No I/O.
 */
enum stop frame_pointer_step(struct walk *walk, const struct frame *frame, const struct rule *rule);
