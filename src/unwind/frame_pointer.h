/* Code that keeps a frame pointer in place of tables: generated code, and language runtimes. */
#pragma once

#include "unwind/choose.h"
#include "unwind/step.h"

/* For an address that no table covers. False unless its file has V8's builtins. */
bool frame_pointer_builtin_rule(const struct rule_query *query, struct rule *out);

/*
 * Steps from a frame of generated code, where `rule` has RULE_NONE, or from one whose rule has
 * RULE_RUNTIME. Returns what walk_step() does. Only called if the order has SOURCE_FP. No I/O.
 */
enum stop frame_pointer_step(struct walk *walk, const struct frame *frame, const struct rule *rule);
