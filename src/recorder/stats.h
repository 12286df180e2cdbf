/* What became of the samples. */
#pragma once

#include "unwind/unwinder.h"

struct record_stats {
	uint64_t samples, lost;
	uint64_t by_stop[STOP_COUNT]; /* adds up to `samples` */
	uint64_t by_source[SOURCE_COUNT]; /* frames */
	uint64_t kernel_only; /* complete samples of tasks that had no user stack */
	/* For each reason, the file in which most such walks stopped; "" if none. */
	char at_fault[STOP_COUNT][128];
};
