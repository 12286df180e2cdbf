/* The kernel's reports of mmap, fork, exec, rename and exit, in order. Not thread-safe. */
#pragma once

#include "capture/decode.h"
#include "capture/event_set.h"

typedef void sideband_fn(void *ctx, const struct sideband_record *record);

/* Reports on the given pids and their descendants, or with NULL on every task. It starts at once,
 * and its epoll descriptor wakes for each record, so that files can be opened while they exist. */
int sideband_open(const struct targets *follow, struct event_set **out, struct error *error);

/* Passes on all records up to `until_ns`, which must not lie in the future: only then is a cause
 * on one CPU sure to come before its effect on another. */
void sideband_read(struct event_set *sideband, uint64_t until_ns, sideband_fn *take, void *ctx);
