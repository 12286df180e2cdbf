#include "process/jit_watch.h"

#include "base/util.h"

#define FIRST_PAUSE_NS NS_PER_MS
#define LAST_PAUSE_NS (512 * NS_PER_MS)
#define AT_ONCE 1

void jit_watch_free(struct jit_watch *watch)
{
	for (size_t i = 0; i < watch->awaited.len; i++)
		jit_map_unref(watch->awaited.at[i].map);
	vec_free(&watch->awaited);
}

int jit_watch_add(struct jit_watch *watch, struct jit_map *map)
{
	if (vec_push(&watch->awaited, (struct awaited_map){ map, AT_ONCE, FIRST_PAUSE_NS }))
		return -ENOMEM;
	jit_map_ref(map);
	watch->next_look_ns = AT_ONCE;
	return 0;
}

/* Returns whether to look again. */
static bool look_if_due(struct awaited_map *awaited, uint64_t now_ns)
{
	if (now_ns < awaited->next_look_ns)
		return true;
	if (jit_map_poll(awaited->map) || awaited->pause_ns > LAST_PAUSE_NS)
		return false;
	awaited->next_look_ns = now_ns + awaited->pause_ns;
	awaited->pause_ns *= 2;
	return true;
}

void jit_watch_look(struct jit_watch *watch, uint64_t now_ns)
{
	uint64_t earliest_ns = UINT64_MAX;
	size_t kept = 0;

	if (now_ns < watch->next_look_ns)
		return;
	for (size_t i = 0; i < watch->awaited.len; i++) {
		struct awaited_map awaited = watch->awaited.at[i];

		if (!look_if_due(&awaited, now_ns)) {
			jit_map_unref(awaited.map);
			continue;
		}
		earliest_ns = MIN(earliest_ns, awaited.next_look_ns);
		watch->awaited.at[kept++] = awaited;
	}
	watch->awaited.len = kept;
	watch->next_look_ns = kept ? earliest_ns : 0;
}
