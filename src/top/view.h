/* What the live screen lists, and how keys change that. It knows no terminal. */
#pragma once

#include <limits.h>

#include "base/vec.h"
#include "top/heat.h"

/* A key is a byte that was typed, or one of these. */
enum view_key {
	VIEW_KEY_ENTER = '\n',
	VIEW_KEY_ESCAPE = 27,
	VIEW_KEY_ERASE = 127,
	VIEW_KEY_UP = 256,
	VIEW_KEY_DOWN,
	VIEW_KEY_LEFT,
	VIEW_KEY_RIGHT,
	VIEW_KEY_PAGE_UP,
	VIEW_KEY_PAGE_DOWN,
	VIEW_KEY_HOME,
	VIEW_KEY_END,
};

enum view_sort { VIEW_BY_SELF, VIEW_BY_TOTAL, VIEW_BY_LIBRARY, VIEW_BY_NAME, VIEW_SORT_COUNT };
enum view_mode { VIEW_BROWSING, VIEW_TYPING_FILTER, VIEW_TYPING_PATH, VIEW_HELP };
/* What a key asks of the caller. */
enum view_request { VIEW_NOTHING, VIEW_QUIT, VIEW_SAVE, VIEW_FORGET };

#define VIEW_MAX_LEVELS 256

/* One list. The first has all functions; each later one has the relatives of one function. */
struct view_level {
	uint64_t subject; /* that function */
	bool callees; /* and not callers */
	enum view_sort sort;
	uint64_t selected; /* the cursor follows this function; 0: it stays on the first row */
	char filter[128];
};

struct view_row {
	const struct heat_function *function;
	const struct heat_cost *cost;
};

/* Zeroed is the list of all functions. */
struct view {
	struct view_level levels[VIEW_MAX_LEVELS];
	size_t depth; /* levels[depth] is shown */
	VEC(struct view_row) rows;
	size_t cursor, first_shown, page_rows;
	enum view_mode mode;
	bool paused;
	char path[PATH_MAX]; /* to save to */
	char message[1024]; /* until the next key */
};

/* Lists the rows anew. They point into `heat`, so call it whenever that has changed, and after each
 * key. 0 or -ENOMEM. */
int view_update(struct view *view, const struct heat *heat);
enum view_request view_press(struct view *view, int key);
/* Scrolls, so that the cursor is among `page_rows` rows. */
void view_fit(struct view *view, size_t page_rows);
/* Sets the message. */
void view_say(struct view *view, const char *format, ...) PRINTF_LIKE(2, 3);
void view_free(struct view *view);
