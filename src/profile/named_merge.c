/* Adds one named profile to another. */
#include <string.h>

#include "base/util.h"
#include "profile/named.h"

/* For each item of `from`, its position in `into`. */
struct merge {
	struct named *into;
	const struct named *from;
	uint32_t *mappings, *functions, *locations, *nodes, *labels;
};

static uint32_t moved(const uint32_t *ids, uint32_t id)
{
	return id == NAMED_NONE ? NAMED_NONE : ids[id];
}

static int merge_locations(const struct merge *merge)
{
	const struct named *from = merge->from;
	struct named_line *lines = calloc(from->lines.len + 1, sizeof(*lines));
	int err = lines ? 0 : -ENOMEM;

	for (size_t i = 0; !err && i < from->lines.len; i++)
		lines[i] = (struct named_line){ merge->functions[from->lines.at[i].function],
						from->lines.at[i].line };
	for (size_t i = 0; !err && i < from->locations.len; i++) {
		struct named_location location = from->locations.at[i];

		location.mapping = moved(merge->mappings, location.mapping);
		err = named_add_location(merge->into, &location, &lines[location.first_line],
					 &merge->locations[i]);
	}
	free(lines);
	return err;
}

static int merge_tables(const struct merge *merge)
{
	const struct named *from = merge->from;
	struct named *into = merge->into;
	int err = 0;

	for (size_t i = 0; !err && i < from->mappings.len; i++)
		err = named_add_mapping(into, &from->mappings.at[i], &merge->mappings[i]);
	for (size_t i = 0; !err && i < from->functions.len; i++)
		err = named_add_function(into, &from->functions.at[i], &merge->functions[i]);
	for (size_t i = 0; !err && i < from->labels.len; i++)
		err = named_add_labels(into, &from->labels.at[i], &merge->labels[i]);
	if (!err)
		err = merge_locations(merge);
	for (size_t i = 0; !err && i < from->nodes.len; i++)
		err = named_add_node(into, moved(merge->nodes, from->nodes.at[i].parent),
				     merge->locations[from->nodes.at[i].location],
				     &merge->nodes[i]);
	for (size_t i = 0; !err && i < from->samples.len; i++) {
		struct named_sample sample = from->samples.at[i];

		sample.leaf = moved(merge->nodes, sample.leaf);
		sample.labels = moved(merge->labels, sample.labels);
		err = named_add_sample(into, &sample);
	}
	return err;
}

static int merge_header(struct named *into, const struct named *from)
{
	const char *command = into->command;

	if (into->samples.len == 0)
		into->metric = from->metric;
	else if (from->samples.len > 0 && into->metric.period != from->metric.period)
		into->metric.period = 0;
	if (!into->start_unix_ns ||
	    (from->start_unix_ns && from->start_unix_ns < into->start_unix_ns))
		into->start_unix_ns = from->start_unix_ns;
	into->duration_ns += MIN(from->duration_ns, UINT64_MAX - into->duration_ns);
	into->lost += MIN(from->lost, UINT64_MAX - into->lost);

	if (!*command)
		command = named_string(into, from->command);
	else if (*from->command && strcmp(command, from->command) != 0)
		command = named_string(into, "several commands");
	if (!command)
		return -ENOMEM;
	into->command = command;
	return 0;
}

int named_merge(struct named *into, const struct named *from)
{
	if (into->samples.len && from->samples.len && !metric_is_same(&into->metric, &from->metric))
		return -EDOM;
	uint32_t *ids = calloc(from->mappings.len + from->functions.len + from->locations.len +
				       from->nodes.len + from->labels.len + 1,
			       sizeof(*ids));

	if (!ids)
		return -ENOMEM;
	struct merge merge = { .into = into, .from = from, .mappings = ids };

	merge.functions = merge.mappings + from->mappings.len;
	merge.locations = merge.functions + from->functions.len;
	merge.nodes = merge.locations + from->locations.len;
	merge.labels = merge.nodes + from->nodes.len;
	int err = merge_header(into, from);

	if (!err)
		err = merge_tables(&merge);
	free(ids);
	return err;
}
