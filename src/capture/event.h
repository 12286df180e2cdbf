/* From an event's name, as perf spells it, to what the kernel wants. */
#pragma once

#include <linux/perf_event.h>

#include "capture/options.h"
#include "profile/metric.h"

enum event_kind { EVENT_CLOCK, EVENT_HARDWARE, EVENT_SOFTWARE, EVENT_TRACEPOINT };

struct event {
	enum event_kind kind;
	const char *name;
	struct perf_event_attr attr; /* which event, and how often */
	struct metric metric;
};

/* -EINVAL if `name` is no event on any machine. */
int event_check_name(const char *name, struct error *error);
int event_resolve(const struct capture_options *options, struct event *out, struct error *error);
