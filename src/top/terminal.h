/* Takes the terminal over for ncurses, and gives it back. Built only with HAVE_NCURSES. */
#pragma once

#include <stdbool.h>

#include "base/diag.h"

/* Whether terminal_open() can work. Changes nothing on the screen. Call it before making threads.
 */
int terminal_check(struct error *error);
/* From here to terminal_close(), a fatal signal restores the terminal first. */
int terminal_open(struct error *error);
void terminal_close(void);
void terminal_resized(void);
/* A key as view_press() takes it. -EAGAIN if none is waiting, -EIO if the terminal is gone. */
int terminal_key(void);
