/* What capture must know of the processor. `words` is the kernel's struct pt_regs. */
#pragma once

#include "base/util.h"
#include "records.h"

#if defined(__x86_64__)
#include "capture/arch_x86_64.h"
#elif defined(__aarch64__)
#include "capture/arch_aarch64.h"
#else
#error "sfprof runs on x86-64 and AArch64"
#endif

#define PERF_REGS_COUNT ((size_t)__builtin_popcountll(PERF_REGS_MASK))
