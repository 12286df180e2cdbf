/* The cgroup v2 hierarchy: who is in which group, and what the groups are called. */
#pragma once

#include <limits.h>

#include "base/diag.h"
#include "base/u64map.h"

/* Checks that `given` is a cgroup v2 directory, and gives its path with no links. */
int cgroup_resolve(const char *given, char dir[PATH_MAX], struct error *error);

/* Starts zeroed. Not thread-safe. */
struct cgroups {
	char *mount; /* "" if cgroup v2 is not mounted; NULL until it is needed */
	struct u64map paths; /* by id */
	uint64_t scanned_ns;
};

void cgroups_free(struct cgroups *cgroups);
bool cgroups_is_under(struct cgroups *cgroups, uint32_t pid, const char *dir);
/* Such as "/system.slice/cron.service", or "". Thread `tid` was lately in it. Valid until the next
 * call. */
const char *cgroups_path(struct cgroups *cgroups, uint64_t id, uint32_t tid);
