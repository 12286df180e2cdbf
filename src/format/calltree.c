/* Samples go into a trie of frames, which is then laid out depth-first. */
#include "format/calltree.h"

#include <string.h>

#include "format/frame_table.h"

typedef VEC(uint32_t) id_list;

struct builder {
	struct frame_table frames;
	named_nodes trie; /* `location` holds a frame */
	struct hash_index trie_index;
};

/* A sample on its way into the tree. */
struct placed {
	uint32_t sample;
	uint32_t node; /* of the trie: first its root frame's, then its leaf's */
};

/* Where a node of the profile last went. That holds for as long as the root stays the same. */
struct memo {
	uint32_t root_plus_1, node;
};

struct source {
	const struct named *named;
	struct calltree_side *side;
	VEC(struct placed) placed;
	struct memo *memos;
	uint32_t *line_frames; /* for each of the profile's lines; 0 until it is needed */
	id_list path;
};

static int child_of(struct builder *builder, uint32_t *node, uint32_t frame)
{
	return named_nodes_child(&builder->trie, &builder->trie_index,
				 (struct named_node){ *node, frame }, node);
}

static int plain_child(struct builder *builder, uint32_t *node, const char *name,
		       enum calltree_kind kind)
{
	uint32_t frame;
	int err = name ? frame_table_plain(&builder->frames, name, kind, &frame) : -ENOMEM;

	return err ? err : child_of(builder, node, frame);
}

static int compare_placed(const void *left, const void *right)
{
	const struct placed *a = left, *b = right;

	if (a->node != b->node)
		return a->node < b->node ? -1 : 1;
	return a->sample < b->sample ? -1 : 1;
}

/* Leaves the samples of each root together, which is what lets one memo serve a node. */
static int place_under_roots(struct builder *builder, struct source *source,
			     const sample_list *samples)
{
	const struct named *named = source->named;
	enum group_by group_by = builder->frames.options->group_by;
	bool grouped = group_by != GROUP_NONE && named->labels.len > 0;
	uint32_t *roots = calloc(named->labels.len + 1, sizeof(*roots));
	int err = roots ? vec_reserve(&source->placed, samples->len) : -ENOMEM;

	for (size_t i = 0; !err && i < samples->len; i++) {
		uint32_t labels = grouped ? named->samples.at[samples->at[i]].labels : NAMED_NONE;

		if (labels != NAMED_NONE && !roots[labels]) {
			char *name = group_name(&named->labels.at[labels], group_by);

			err = plain_child(builder, &roots[labels], name, CALLTREE_ROOT);
			free(name);
		}
		source->placed.at[source->placed.len++] =
			(struct placed){ samples->at[i], labels == NAMED_NONE ? 0 : roots[labels] };
	}
	if (!err && grouped && samples->len > 1)
		qsort(source->placed.at, samples->len, sizeof(struct placed), compare_placed);
	free(roots);
	return err;
}

static int enter_location(struct builder *builder, struct source *source, uint32_t id,
			  uint32_t *node)
{
	const struct named_location *location = &source->named->locations.at[id];
	int err = 0;

	for (uint32_t line = location->line_count; !err && line-- > 0;) {
		uint32_t *frame = &source->line_frames[location->first_line + line];

		if (!*frame)
			err = frame_table_code(&builder->frames, source->named, location, line,
					       frame);
		if (!err)
			err = child_of(builder, node, *frame);
	}
	return err;
}

/* Moves `*node` from a root down to `leaf`, walking only the part that is new under that root. */
static int enter_stack(struct builder *builder, struct source *source, uint32_t leaf,
		       uint32_t *node)
{
	const struct named_node *nodes = source->named->nodes.at;
	uint32_t stamp = *node + 1, at = leaf;
	int err = 0;

	source->path.len = 0;
	for (; at != NAMED_NONE && source->memos[at].root_plus_1 != stamp; at = nodes[at].parent)
		if (vec_push(&source->path, at))
			return -ENOMEM;
	if (at != NAMED_NONE)
		*node = source->memos[at].node;
	while (!err && source->path.len > 0) {
		at = source->path.at[--source->path.len];
		err = enter_location(builder, source, nodes[at].location, node);
		source->memos[at] = (struct memo){ stamp, *node };
	}
	return err;
}

static int place_leaf(struct builder *builder, struct source *source, struct placed *placed)
{
	int err = enter_stack(builder, source, source->named->samples.at[placed->sample].leaf,
			      &placed->node);

	if (!err && placed->node == 0)
		err = plain_child(builder, &placed->node, NAMED_UNKNOWN, CALLTREE_USER);
	if (err)
		return err;
	struct named_node leaf = builder->trie.at[placed->node];
	uint32_t frame = leaf.location;

	err = frame_table_leaf(&builder->frames, &frame);
	if (err || frame == leaf.location)
		return err;
	placed->node = leaf.parent;
	return child_of(builder, &placed->node, frame);
}

static int add_source(struct builder *builder, struct source *source)
{
	const struct calltree_options *options = builder->frames.options;
	const struct named *named = source->named;
	sample_list samples = { 0 };
	int err = filter_select(options->filter, named, options->group_by, &samples);

	if (!err)
		err = place_under_roots(builder, source, &samples);
	vec_free(&samples);
	source->memos = calloc(named->nodes.len + 1, sizeof(*source->memos));
	source->line_frames = calloc(named->lines.len + 1, sizeof(*source->line_frames));
	if (!source->memos || !source->line_frames)
		err = -ENOMEM;
	for (size_t i = 0; !err && i < source->placed.len; i++)
		err = place_leaf(builder, source, &source->placed.at[i]);
	free(source->memos);
	free(source->line_frames);
	vec_free(&source->path);
	return err;
}

static int compare_siblings(const void *left, const void *right, void *ctx)
{
	const struct builder *builder = ctx;
	const struct calltree_frame *frames = builder->frames.tree->frames.at;
	const struct calltree_frame *a =
		&frames[builder->trie.at[*(const uint32_t *)left].location];
	const struct calltree_frame *b =
		&frames[builder->trie.at[*(const uint32_t *)right].location];
	int order = strcmp(a->name, b->name);

	if (!order)
		order = strcmp(a->library, b->library);
	if (!order)
		order = (int)a->kind - (int)b->kind;
	return order ? order : (a->line > b->line) - (a->line < b->line);
}

/* The trie's shape. A first child or next sibling of 0 means none. */
struct shape {
	uint32_t first_child, next_sibling;
};

/*
 * Fills the tree's nodes. `places` comes in as the size of each subtree of the trie, and goes out
 * as its position in the tree: a parent comes before its children, so it is placed first.
 */
static int place_nodes(struct builder *builder, const struct shape *shapes, uint32_t *places)
{
	struct calltree *tree = builder->frames.tree;
	id_list children = { 0 };
	int err = 0;

	tree->nodes[0] = (struct calltree_node){ .parent = NAMED_NONE, .end = tree->node_count };
	places[0] = 0;
	for (uint32_t node = 0; !err && node < tree->node_count; node++) {
		uint32_t parent = places[node], at = parent + 1;
		uint32_t depth = tree->nodes[parent].depth;

		tree->most_depth = MAX(tree->most_depth, depth);
		children.len = 0;
		for (uint32_t child = shapes[node].first_child; !err && child;
		     child = shapes[child].next_sibling)
			err = vec_push(&children, child);
		if (children.len > 1)
			qsort_r(children.at, children.len, sizeof(uint32_t), compare_siblings,
				builder);
		for (size_t i = 0; i < children.len; i++) {
			uint32_t child = children.at[i], end = at + places[child];

			tree->nodes[at] = (struct calltree_node){ builder->trie.at[child].location,
								  parent, end, depth + 1 };
			places[child] = at;
			at = end;
		}
	}
	vec_free(&children);
	return err;
}

static int lay_out(struct builder *builder, uint32_t *places)
{
	struct calltree *tree = builder->frames.tree;
	struct shape *shapes = calloc(builder->trie.len, sizeof(*shapes));

	tree->node_count = (uint32_t)builder->trie.len;
	tree->nodes = calloc(tree->node_count, sizeof(*tree->nodes));
	int err = shapes && tree->nodes ? 0 : -ENOMEM;

	for (uint32_t node = tree->node_count - 1; !err && node > 0; node--) {
		uint32_t parent = builder->trie.at[node].parent;

		places[parent] += ++places[node];
		shapes[node].next_sibling = shapes[parent].first_child;
		shapes[parent].first_child = node;
	}
	if (!err)
		err = place_nodes(builder, shapes, places);
	free(shapes);
	return err;
}

static int fill_side(struct calltree *tree, const struct source *source, const uint32_t *places)
{
	const struct named *named = source->named;
	struct calltree_side *side = source->side;

	*side = (struct calltree_side){
		.metric = named->metric,
		.command = string_pool_add(&tree->strings, named->command, strlen(named->command)),
		.start_unix_ns = named->start_unix_ns,
		.duration_ns = named->duration_ns,
		.lost = named->lost,
		.sums = calloc((size_t)tree->node_count + 1, sizeof(*side->sums)),
	};
	if (!side->command || !side->sums)
		return -ENOMEM;
	for (size_t i = 0; i < named->samples.len; i++)
		cost_add(&side->unfiltered,
			 (struct cost){ named->samples.at[i].count, named->samples.at[i].weight });
	for (size_t i = 0; i < source->placed.len; i++) {
		const struct named_sample *sample = &named->samples.at[source->placed.at[i].sample];

		cost_add(&side->sums[places[source->placed.at[i].node] + 1],
			 (struct cost){ sample->count, sample->weight });
	}
	for (uint32_t node = 0; node < tree->node_count; node++)
		cost_add(&side->sums[node + 1], side->sums[node]);
	side->total = calltree_total(tree, side, 0);

	/* "[truncated]" follows the root frame, if there is one. */
	for (uint32_t node = 1; node < tree->node_count;) {
		bool is_cut = calltree_frame_at(tree, node)->kind == CALLTREE_TRUNCATED;

		if (is_cut)
			cost_add(&side->truncated, calltree_total(tree, side, node));
		node = is_cut || tree->nodes[node].depth > 1 ? tree->nodes[node].end : node + 1;
	}
	return 0;
}

static int build(struct builder *builder, struct source *sources, size_t count)
{
	uint32_t top = NAMED_NONE, *places = NULL;
	int err = builder->frames.empty ? 0 : -ENOMEM;

	/* Frame 0 is not interned: a thread that is called "all" is another frame. */
	if (!err)
		err = vec_push(&builder->frames.tree->frames,
			       (struct calltree_frame){ "all", builder->frames.empty,
							builder->frames.empty, 0, 0,
							CALLTREE_ROOT });
	if (!err)
		err = child_of(builder, &top, 0);
	for (size_t i = 0; !err && i < count; i++)
		err = add_source(builder, &sources[i]);
	frame_table_free(&builder->frames);
	hash_index_free(&builder->trie_index);
	if (!err) {
		places = calloc(builder->trie.len, sizeof(*places));
		err = places ? lay_out(builder, places) : -ENOMEM;
	}
	vec_free(&builder->trie);
	for (size_t i = 0; i < count; i++) {
		if (!err)
			err = fill_side(builder->frames.tree, &sources[i], places);
		vec_free(&sources[i].placed);
	}
	free(places);
	return err;
}

int calltree_compare(const struct named *before, const struct named *after,
		     const struct calltree_options *options, struct calltree **out)
{
	static const struct calltree_options defaults = { 0 };

	if (before && before->samples.len && after->samples.len &&
	    !metric_is_same(&before->metric, &after->metric))
		return -EDOM;
	struct calltree *tree = calloc(1, sizeof(*tree));

	if (!tree)
		return -ENOMEM;
	struct source sources[] = { { .named = after, .side = &tree->profile },
				    { .named = before, .side = &tree->before } };
	struct builder builder = { .frames = { .tree = tree,
					       .options = options ? options : &defaults,
					       .by_library = !before,
					       .empty = string_pool_add(&tree->strings, "", 0) } };
	int err = build(&builder, sources, before ? 2 : 1);

	if (err) {
		calltree_free(tree);
		return err;
	}
	tree->before_scale = 1;
	tree->is_normalised = before && !builder.frames.options->absolute;
	/* By the totals before filtering, or a part that is focused on could never have grown. */
	if (tree->is_normalised && tree->before.unfiltered.weight &&
	    tree->profile.unfiltered.weight)
		tree->before_scale = (double)tree->profile.unfiltered.weight /
				     (double)tree->before.unfiltered.weight;
	*out = tree;
	return 0;
}

int calltree_new(const struct named *named, const struct calltree_options *options,
		 struct calltree **out)
{
	return calltree_compare(NULL, named, options, out);
}

void calltree_free(struct calltree *tree)
{
	if (!tree)
		return;
	vec_free(&tree->frames);
	free(tree->nodes);
	free(tree->profile.sums);
	free(tree->before.sums);
	string_pool_free(&tree->strings);
	free(tree);
}
