#pragma once

#include <stdint.h>

/* Now, on the clock of samples and records: CLOCK_MONOTONIC outside any time namespace. */
uint64_t capture_clock_ns(void);
