/* Go keeps the bounds of each of its stacks at the start of the `g` that runs on it. */
#pragma once

#include "stack_bounds.h"

#define GO_STACK_MAX (1 << 30)

/* Plans the copies for a thread of a Go program. False if `sp` is on no stack that Go knows. */
static __always_inline bool plan_go_stacks(struct record_span spans[RECORD_SPANS],
					   struct task_struct *task, __u64 sp)
{
	__u64 g = user_reg(task, PT_GOROUTINE);
	__u64 low = user_word(g), high = user_word(g + sizeof(__u64));

	if (sp < low || sp >= high || high - low > GO_STACK_MAX)
		return false;
	span_up_to(&spans[0], sp, high);
	return true;
}
