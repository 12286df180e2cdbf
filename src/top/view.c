#include "top/view.h"

#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define CONTROL(letter) ((letter)&0x1f)

static struct view_level *shown(struct view *view)
{
	return &view->levels[view->depth];
}

static int heavier_first(double a, double b)
{
	return (a < b) - (a > b);
}

static int compare_rows(const void *left, const void *right, void *by)
{
	const struct view_row *a = left, *b = right;
	enum view_sort sort = *(enum view_sort *)by;
	int order = 0;

	if (sort == VIEW_BY_TOTAL)
		order = heavier_first(a->cost->total, b->cost->total);
	else if (sort == VIEW_BY_LIBRARY)
		order = strcasecmp(a->function->library, b->function->library);
	else if (sort == VIEW_BY_NAME)
		order = strcasecmp(a->function->name, b->function->name);
	if (!order)
		order = heavier_first(a->cost->self, b->cost->self);
	if (!order)
		order = heavier_first(a->cost->total, b->cost->total);
	return order ? order : strcmp(a->function->name, b->function->name);
}

static int add_row(struct view *view, const struct heat_function *function,
		   const struct heat_cost *cost)
{
	const char *filter = shown(view)->filter;

	if (!function ||
	    (!strcasestr(function->name, filter) && !strcasestr(function->library, filter)))
		return 0;
	return vec_push(&view->rows, (struct view_row){ function, cost });
}

static int list_functions(struct view *view, const struct heat *heat)
{
	u64map_for_each(&heat->functions, entry) {
		const struct heat_function *function = entry->value;

		if (add_row(view, function, &function->cost))
			return -ENOMEM;
	}
	return 0;
}

static int list_relatives(struct view *view, const struct heat *heat)
{
	const struct view_level *level = shown(view);

	u64map_for_each(&heat->calls, entry) {
		const struct heat_call *call = entry->value;
		uint64_t near = level->callees ? call->caller : call->callee;
		uint64_t far = level->callees ? call->callee : call->caller;

		if (near == level->subject &&
		    add_row(view, u64map_get(&heat->functions, far), &call->cost))
			return -ENOMEM;
	}
	return 0;
}

int view_update(struct view *view, const struct heat *heat)
{
	struct view_level *level = shown(view);

	view->rows.len = view->cursor = 0;
	int err = view->depth ? list_relatives(view, heat) : list_functions(view, heat);

	if (view->rows.len)
		qsort_r(view->rows.at, view->rows.len, sizeof(*view->rows.at), compare_rows,
			&level->sort);
	for (size_t i = 0; i < view->rows.len; i++)
		if (view->rows.at[i].function->id == level->selected)
			view->cursor = i;
	return err;
}

void view_fit(struct view *view, size_t page_rows)
{
	view->page_rows = page_rows = MAX(page_rows, 1);
	if (view->first_shown + page_rows > view->rows.len)
		view->first_shown = view->rows.len - MIN(page_rows, view->rows.len);
	if (view->cursor < view->first_shown)
		view->first_shown = view->cursor;
	if (view->cursor >= view->first_shown + page_rows)
		view->first_shown = view->cursor - page_rows + 1;
}

static void move_cursor(struct view *view, long rows)
{
	long to = MIN((long)view->cursor + rows, (long)view->rows.len - 1);

	shown(view)->selected = to > 0 ? view->rows.at[to].function->id : 0;
}

static void step_in(struct view *view)
{
	if (!view->rows.len || view->depth + 1 == VIEW_MAX_LEVELS)
		return;
	view->levels[view->depth + 1] = (struct view_level){
		.subject = view->rows.at[view->cursor].function->id,
		.callees = shown(view)->callees,
		.sort = VIEW_BY_TOTAL,
	};
	view->depth++;
}

static void edit_text(char *text, size_t size, int key)
{
	size_t len = strlen(text);

	if (key == CONTROL('u')) {
		len = 0;
	} else if (key == VIEW_KEY_ERASE) {
		/* All the bytes of one UTF-8 character. */
		while (len && (text[--len] & 0xc0) == 0x80)
			continue;
	} else if (key >= ' ' && key <= UCHAR_MAX && len + 1 < size) {
		text[len++] = (char)key;
	}
	text[len] = '\0';
}

static void press_in_filter(struct view *view, int key)
{
	struct view_level *level = shown(view);

	edit_text(level->filter, sizeof(level->filter),
		  key == VIEW_KEY_ESCAPE ? CONTROL('u') : key);
	level->selected = 0;
	if (key == VIEW_KEY_ENTER || key == VIEW_KEY_ESCAPE)
		view->mode = VIEW_BROWSING;
}

static enum view_request press_in_path(struct view *view, int key)
{
	edit_text(view->path, sizeof(view->path), key);
	if (key == VIEW_KEY_ENTER || key == VIEW_KEY_ESCAPE)
		view->mode = VIEW_BROWSING;
	return key == VIEW_KEY_ENTER && view->path[0] ? VIEW_SAVE : VIEW_NOTHING;
}

/* How many rows down the key moves the cursor. */
static long motion(const struct view *view, int key)
{
	switch (key) {
	case VIEW_KEY_UP:
	case 'k':
		return -1;
	case VIEW_KEY_DOWN:
	case 'j':
		return 1;
	case VIEW_KEY_PAGE_UP:
		return -(long)view->page_rows;
	case VIEW_KEY_PAGE_DOWN:
		return (long)view->page_rows;
	case VIEW_KEY_HOME:
		return -(long)view->rows.len;
	case VIEW_KEY_END:
		return (long)view->rows.len;
	default:
		return 0;
	}
}

static enum view_request press_in_list(struct view *view, int key)
{
	struct view_level *level = shown(view);

	switch (key) {
	case 'q':
		return VIEW_QUIT;
	case 'z':
		view->depth = 0;
		return VIEW_FORGET;
	case 's':
		level->sort = (level->sort + 1) % VIEW_SORT_COUNT;
		level->selected = 0;
		break;
	case 'p':
	case ' ':
		view->paused = !view->paused;
		break;
	case '/':
		view->mode = VIEW_TYPING_FILTER;
		break;
	case 'w':
		view->mode = VIEW_TYPING_PATH;
		break;
	case '?':
	case 'h':
		view->mode = VIEW_HELP;
		break;
	case VIEW_KEY_ENTER:
	case VIEW_KEY_RIGHT:
		step_in(view);
		break;
	case '\t':
		level->callees = view->depth && !level->callees;
		break;
	case VIEW_KEY_LEFT:
	case VIEW_KEY_ERASE:
		view->depth -= view->depth > 0;
		break;
	case VIEW_KEY_ESCAPE:
		if (!level->filter[0])
			view->depth = 0;
		level->filter[0] = '\0';
		break;
	default:
		if (motion(view, key))
			move_cursor(view, motion(view, key));
	}
	return VIEW_NOTHING;
}

enum view_request view_press(struct view *view, int key)
{
	view->message[0] = '\0';
	switch (view->mode) {
	case VIEW_BROWSING:
		return press_in_list(view, key);
	case VIEW_TYPING_PATH:
		return press_in_path(view, key);
	case VIEW_TYPING_FILTER:
		press_in_filter(view, key);
		break;
	case VIEW_HELP:
		view->mode = VIEW_BROWSING;
		break;
	}
	return VIEW_NOTHING;
}

void view_say(struct view *view, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_format(view->message, sizeof(view->message), format, args);
	va_end(args);
}

void view_free(struct view *view)
{
	vec_free(&view->rows);
}
