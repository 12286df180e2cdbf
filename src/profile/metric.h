/* What a profile measures. */
#pragma once

#include <stdbool.h>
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
	char unit[32]; /* METRIC_EVENT: "" for a count; from other tools, "bytes" and the like */
	uint64_t period; /* the nominal weight of one sample; 0 if there is none */
};

#define METRIC_TEXT_BYTES 160

/* Whether their weights can be added up. */
bool metric_is_same(const struct metric *a, const struct metric *b);
/* "nanoseconds", "microseconds", "bytes", "count" and so on. */
const char *metric_unit(const struct metric *metric);
/* "CPU time", "page-faults" and so on. */
const char *metric_title(const struct metric *metric);
/* A weight as people read it, such as "1.25 s", "3.10 MiB" or "12,345". Returns `out`. */
const char *metric_format(const struct metric *metric, uint64_t weight,
			  char out[METRIC_TEXT_BYTES]);
/* "12,345". Returns `out`. */
const char *metric_format_count(uint64_t count, char out[METRIC_TEXT_BYTES]);
