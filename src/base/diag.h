/* How the core speaks without printing. Each message names the cause and what to do next. */
#pragma once

#include "base/util.h"

/* Why a call failed, for when an errno cannot say it. */
struct error {
	char text[768];
};

/* Fills `error`, which may be NULL, and returns `err`. */
#define error_set(error, err, ...) (error_format(error, __VA_ARGS__), (err))
void error_format(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Receives problems that work goes on after. Called from any thread. `text` may hold any bytes. */
struct diag {
	void (*warn)(void *ctx, const char *text);
	void *ctx;
};

/* `diag` may be NULL. */
void diag_warn(const struct diag *diag, const char *format, ...) PRINTF_LIKE(2, 3);
