#pragma once

enum { WORD_CX = 11, WORD_ORIG_AX = 15, WORD_IP = 16, WORD_CS = 17, WORD_SP = 19 };

/* ax bx cx dx si di bp sp ip, cs, and r8 to r15. */
#define PERF_REGS_MASK UINT64_C(0xff05ff)

static inline bool words_are_32_bit(const uint64_t *words)
{
	const uint16_t user_cs = 0x33, xen_user_cs = 0xe033;

	return (uint16_t)words[WORD_CS] != user_cs && (uint16_t)words[WORD_CS] != xen_user_cs;
}

/* The system call that the thread is in; negative if none. */
static inline int32_t words_syscall(const uint64_t *words)
{
	return (int32_t)words[WORD_ORIG_AX];
}

static inline void words_from_perf(uint64_t words[RECORD_REGS], const uint64_t *perf_regs,
				   bool in_kernel)
{
	static const uint8_t word_of[] = { 10, 5, 11, 12, 13, 14, 4, 19, 16,
					   17, 9, 8,  7,  6,  3,  2, 1,	 0 };

	for (size_t i = 0; i < ARRAY_LEN(word_of); i++)
		words[word_of[i]] = perf_regs[i];
	/* perf leaves the call's number out, but `syscall` puts its return address in rcx. */
	words[WORD_ORIG_AX] = in_kernel && words[WORD_CX] == words[WORD_IP] ? 0 : UINT64_MAX;
}
