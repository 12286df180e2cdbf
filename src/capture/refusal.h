/* Finds the real cause behind an errno from the kernel. Each fills `error` and returns `err`. */
#pragma once

#include <linux/perf_event.h>

#include "base/diag.h"

int refusal_of_bpf(int err, struct error *error);
int refusal_of_perf(int err, const char *event_name, const struct perf_event_attr *attr,
		    bool of_every_task, struct error *error);
/* For a lack of memory, descriptors or threads. */
int refusal_of_resources(int err, struct error *error);
