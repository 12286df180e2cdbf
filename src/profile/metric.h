/* What a profile measures. */
#pragma once

#include <stdint.h>

/*
 * Every stack has a count of samples and a weight.
 *
 *   kind      weight                folded lines hold
 *   CPU       nanoseconds           the count
 *   OFF_CPU   microseconds          the weight
 *   WALL      microseconds          the weight
 *   EVENT     events                the weight
 *   UNKNOWN   the folded figure     the weight (read from folded text, which names no unit)
 */
enum metric_kind { METRIC_CPU, METRIC_OFF_CPU, METRIC_WALL, METRIC_EVENT, METRIC_UNKNOWN };

struct metric {
	enum metric_kind kind;
	char event[96]; /* METRIC_EVENT: its name, such as "page-faults" */
	uint64_t period; /* the nominal weight of one sample; 0 if there is none */
};
