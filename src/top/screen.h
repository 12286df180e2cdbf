/* Draws the live view. Built only with HAVE_NCURSES. */
#pragma once

#include "top/view.h"

/* Since the start. */
struct screen_facts {
	char command[256];
	uint64_t elapsed_ns, samples, lost;
};

/* Needs an open terminal. Scrolls `view` to fit it. */
void screen_draw(struct view *view, const struct heat *heat, const struct screen_facts *facts);
