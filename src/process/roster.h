/* The processes that are being followed, and the changes told of them. The tracker's lock guards
 * it. */
#pragma once

#include "base/u64map.h"
#include "capture/sampler.h"
#include "process/change.h"
#include "process/jit_watch.h"
#include "process/object_pool.h"

struct member {
	uint32_t pid;
	struct jit_map *jit_map; /* once it has generated code */
	bool leader_exited;
	size_t maps_told, maps_at_snapshot;
	uint64_t next_snapshot_ns;
};

struct roster {
	struct sampler *sampler;
	const struct diag *diag;
	struct object_pool *objects;
	struct u64map members;
	struct jit_watch jit_watch;
	change_list queues[RINGS_MAX]; /* one for each of the sampler's rings */
	uint64_t time_ns; /* of the changes being told */
	bool told_of_hotspot;
	int err; /* the first lack of memory */
};

void roster_free(struct roster *roster);

/* Stamps the change with the time, and queues it for each reader. */
void roster_tell(struct roster *roster, struct change change);
/* Process `pid` starts afresh: as a copy of `parent`, or with NULL as an empty one. */
struct member *roster_start(struct roster *roster, uint32_t pid, const struct member *parent);
void roster_dismiss(struct roster *roster, struct member *member);
void roster_map(struct roster *roster, struct member *member, const struct mapped_file *map,
		uint64_t age_ns);
/* Does nothing if samples carry names. `name` is NULL when the thread takes that of `parent`. */
void roster_name(struct roster *roster, uint32_t tid, const char *name, uint32_t parent);
void roster_unname(struct roster *roster, uint32_t tid);
/* States a process's mappings anew from /proc. */
int roster_snapshot(struct roster *roster, uint32_t pid);
/* Forgets processes that have ended and files that nothing uses, and looks for JIT maps. */
void roster_tidy(struct roster *roster);
