/* Takes frames out of a named profile. Its totals stay the same. */
#include "profile/named.h"

void named_drop_inlines(struct named *named)
{
	for (size_t i = 0; i < named->locations.len; i++) {
		struct named_location *location = &named->locations.at[i];

		location->first_line += location->line_count - 1;
		location->line_count = 1;
	}
}

int named_drop_kernel(struct named *named)
{
	/* For each node, the innermost of it and its callers that is not the kernel's. */
	uint32_t *kept = calloc(named->nodes.len + 1, sizeof(*kept));

	if (!kept)
		return -ENOMEM;
	for (uint32_t i = 0; i < named->nodes.len; i++) {
		struct named_node *node = &named->nodes.at[i];

		if (node->parent != NAMED_NONE)
			node->parent = kept[node->parent];
		kept[i] =
			named->locations.at[node->location].kind == NAMED_KERNEL ? node->parent : i;
	}
	for (size_t i = 0; i < named->samples.len; i++)
		if (named->samples.at[i].leaf != NAMED_NONE)
			named->samples.at[i].leaf = kept[named->samples.at[i].leaf];
	free(kept);
	return 0;
}
