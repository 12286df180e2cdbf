/*
 * Two bounded caches. Sites, keyed by address space and PC, hold all that the common frame needs in
 * one cache line. Behind them, rules keyed by object and address serve every process and outlive
 * its mappings. Neither holds a reference: a site's object is alive whenever its generation is
 * asked for.
 */
#pragma once

#include "base/hash.h"
#include "unwind/choose.h"
#include "unwind/unwinder.h"

#define SITE_COUNT 8192

/* The common rule: the CFA from SP or FP, and slots below it for the return address and FP. */
enum site_form { SITE_OTHER, SITE_FROM_SP, SITE_FROM_FP };

struct site {
	uint64_t pc, generation;
	struct frame frame;
	const struct rule *rule;
	int32_t cfa_offset;
	int16_t ra_offset, fp_offset; /* from the CFA; an FP that is unchanged has 0 */
	int16_t lowest_offset;
	uint16_t caller; /* the site that came next last time */
	uint8_t mode; /* see site_mode() */
	uint8_t form, source;
};

struct cached_rule;

struct rule_cache {
	struct unwind_order order;
	struct site *sites;
	void *site_memory;
	unsigned evictions;
	unsigned misses; /* in this sample */
	uint64_t first_rule_ns;
	uint64_t deadline_ns; /* of this thread's CPU time, for this sample's misses */
	struct cached_rule *rules;
	size_t rule_count;
	struct hash_index index;
};

int rule_cache_init(struct rule_cache *cache, const struct unwind_order *order);
void rule_cache_free(struct rule_cache *cache);

/* A sample gets a quarter of a second for look-ups. After that, what is not cached has no rule. */
static inline void rule_cache_begin_sample(struct rule_cache *cache)
{
	cache->misses = 0;
}

static inline uint8_t site_mode(enum strategy strategy, bool exact)
{
	return (uint8_t)(strategy << 1 | exact);
}

static inline bool site_is(const struct site *site, uint64_t generation, uint64_t pc, uint8_t mode)
{
	return site->pc == pc && site->generation == generation && site->mode == mode;
}

/* Valid, with its rule, until the next call. NULL if no code is mapped there. */
struct site *rule_cache_site(struct rule_cache *cache, const struct code_space *space, uint64_t pc,
			     uint8_t mode);
