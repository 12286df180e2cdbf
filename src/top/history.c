#include "top/history.h"

static size_t item_count(const struct named *named)
{
	return named->nodes.len + named->samples.len + named->locations.len + named->labels.len +
	       named->strings.strings.len;
}

int history_add(struct history *history, const struct named *interval)
{
	if (history->newer && item_count(history->newer) >= HISTORY_HALF_ITEMS) {
		history->dropped |= history->older != NULL;
		named_free(history->older);
		history->older = history->newer;
		history->newer = NULL;
	}
	int err = history->newer ? 0 : named_new(&history->newer);

	return err ? err : named_merge(history->newer, interval);
}

int history_profile(const struct history *history, struct named **out)
{
	struct named *all = NULL;
	int err = named_new(&all);

	if (!err && history->older)
		err = named_merge(all, history->older);
	if (!err && history->newer)
		err = named_merge(all, history->newer);
	if (err)
		named_free(all);
	else
		*out = all;
	return err;
}

void history_free(struct history *history)
{
	named_free(history->older);
	named_free(history->newer);
	*history = (struct history){ 0 };
}
