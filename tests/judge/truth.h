/* A stepped thread's true call stack, kept from the calls, returns and signals that it goes
 * through. It uses nothing of the unwinder's but the layout of the registers. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"
#include "unwind/sample.h"

#ifdef __x86_64__
#define TRUTH_SP 7
#else
#define TRUTH_SP 31
#endif

enum true_kind { TRUE_CALL, TRUE_TRAMPOLINE, TRUE_INTERRUPTED };

struct true_frame {
	enum true_kind kind;
	uint64_t pc, sp; /* that the frame will go on with */
};

struct thread {
	pid_t tid;
	bool started, entering_handler;
	bool landed; /* the last step was the jump of a longjmp() or an exception */
	struct regs regs;
	uint8_t code[8]; /* at the PC */
	VEC(struct true_frame) callers; /* root first */
};

/* Returns how many bytes it read. */
size_t thread_read(const struct thread *thread, uint64_t addr, void *dst, size_t len);
bool thread_at_syscall(const struct thread *thread);
/* Call at each stop that follows a step. */
void thread_update(struct thread *thread);
