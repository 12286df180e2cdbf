/* Which data each function reaches, directly or through other data. */
#pragma once

#include "size/functions.h"
#include "size/pieces.h"

/* The most edges that one pass over all functions may follow. */
#define GRAPH_MAX_STEPS (UINT64_C(1) << 30)

struct edge {
	uint64_t addr; /* of the instruction or datum that refers */
	uint32_t piece;
};

struct graph {
	const struct functions *functions;
	pieces pieces;
	VEC(struct edge) edges; /* by address */
	uint32_t *first_edge; /* of each piece */
	uint64_t *last_walk; /* for each piece, the walk that reached it last */
	uint64_t walks, steps;
	uint32_t *reached; /* the pieces that the latest walk found */
	size_t reached_count;
};

/* Fills a zeroed graph, which borrows `functions`. Free it also after a failure. 0 or -ENOMEM. */
int graph_build(const struct image *image, const struct size_arch *arch,
		const struct functions *functions, const unwind_entries *entries,
		struct graph *graph);
void graph_free(struct graph *graph);

/* Sets `reached` to the pieces that `function` reaches, and adds the work done to `steps`. */
void graph_walk(struct graph *graph, uint32_t function);
