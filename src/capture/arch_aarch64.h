#pragma once

#include <string.h>

enum { WORD_SP = 31, WORD_PSTATE = 33, WORD_SYSCALL = 35 };

/* x0 to x30, sp and pc. */
#define PERF_REGS_MASK ((UINT64_C(1) << 33) - 1)

static inline bool words_are_32_bit(const uint64_t *words)
{
	const uint64_t aarch32_mode = 0x10;

	return words[WORD_PSTATE] & aarch32_mode;
}

/* The system call that the thread is in; negative if none. */
static inline int32_t words_syscall(const uint64_t *words)
{
	return (int32_t)words[WORD_SYSCALL];
}

static inline void words_from_perf(uint64_t words[RECORD_REGS], const uint64_t *perf_regs,
				   bool in_kernel)
{
	(void)in_kernel;
	memcpy(words, perf_regs, WORD_PSTATE * sizeof(*words));
	words[WORD_SYSCALL] = UINT64_MAX; /* perf does not say */
}
