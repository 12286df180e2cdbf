/* The names that one process gives its generated code in /tmp/perf-PID.map. Thread-safe. */
#pragma once

#include "base/diag.h"
#include "object/root.h"

struct jit_map;

/* Notes what is needed to find the file later, so call it while `pid` lives. Reads no names yet. */
int jit_map_new(pid_t pid, struct root *root, const struct diag *diag, struct jit_map **out);
struct jit_map *jit_map_ref(struct jit_map *map);
void jit_map_unref(struct jit_map *map);

/* Takes hold of the file if it has appeared, so that its deletion loses nothing. Cheap. */
void jit_map_poll(struct jit_map *map);
