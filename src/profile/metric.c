#include "profile/metric.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

struct scale {
	const char *unit, *symbol;
	double size;
};

static const struct scale times[] = {
	{ "seconds", "s", 1e9 },
	{ "milliseconds", "ms", 1e6 },
	{ "microseconds", "us", 1e3 },
	{ "nanoseconds", "ns", 1 },
};

static const struct scale sizes[] = {
	{ "gigabytes", "GiB", 0x1p30 },
	{ "megabytes", "MiB", 0x1p20 },
	{ "kilobytes", "KiB", 0x1p10 },
	{ "bytes", "B", 1 },
};

bool metric_is_same(const struct metric *a, const struct metric *b)
{
	return a->kind == b->kind &&
	       (a->kind != METRIC_EVENT ||
		(!strcmp(a->event, b->event) && !strcmp(metric_unit(a), metric_unit(b))));
}

const char *metric_unit(const struct metric *metric)
{
	if (metric->kind == METRIC_CPU)
		return "nanoseconds";
	if (metric->kind == METRIC_OFF_CPU || metric->kind == METRIC_WALL)
		return "microseconds";
	return metric->unit[0] ? metric->unit : "count";
}

const char *metric_title(const struct metric *metric)
{
	static const char *const titles[] = { [METRIC_CPU] = "CPU time",
					      [METRIC_OFF_CPU] = "off-CPU time",
					      [METRIC_WALL] = "wall time",
					      [METRIC_UNKNOWN] = "counts" };

	return metric->kind == METRIC_EVENT ? metric->event : titles[metric->kind];
}

const char *metric_format_count(uint64_t count, char out[METRIC_TEXT_BYTES])
{
	char digits[24];
	char *at = out;
	int len = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < len; i++) {
		if (i > 0 && (len - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	*at = '\0';
	return out;
}

/* False if `unit` is not among the scales, which go from large to small. */
static bool format_scaled(const struct scale *scales, size_t count, const char *unit,
			  uint64_t weight, char *out)
{
	size_t given = 0, shown = 0;

	while (given < count && strcmp(scales[given].unit, unit) != 0)
		given++;
	if (given == count)
		return false;
	double value = (double)weight * scales[given].size;

	while (shown < given && value < scales[shown].size)
		shown++;
	value /= scales[shown].size;
	int decimals = shown == given ? 0 : (value < 99.95) + (value < 9.995);

	snprintf(out, METRIC_TEXT_BYTES, "%.*f %s", decimals, value, scales[shown].symbol);
	return true;
}

const char *metric_format(const struct metric *metric, uint64_t weight, char out[METRIC_TEXT_BYTES])
{
	const char *unit = metric_unit(metric);

	if (weight && (format_scaled(times, ARRAY_LEN(times), unit, weight, out) ||
		       format_scaled(sizes, ARRAY_LEN(sizes), unit, weight, out)))
		return out;
	return metric_format_count(weight, out);
}
