/*
 * Looks for the perf maps of processes that have just begun to generate code. The kernel reports
 * the code but not the file, which follows soon if at all, and which some runtimes delete as they
 * exit.
 */
#pragma once

#include "base/vec.h"
#include "object/jit_map.h"

struct awaited_map {
	struct jit_map *map;
	uint64_t next_look_ns, pause_ns;
};

struct jit_watch {
	VEC(struct awaited_map) awaited;
	uint64_t next_look_ns; /* the earliest of them, or 0 if there is none */
};

void jit_watch_free(struct jit_watch *watch);
/* Takes a reference. 0 or -ENOMEM. */
int jit_watch_add(struct jit_watch *watch, struct jit_map *map);
/* Looks for the files that are due, at ever longer pauses, and gives up on each after a second. */
void jit_watch_look(struct jit_watch *watch, uint64_t now_ns);
