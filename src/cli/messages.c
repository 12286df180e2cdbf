#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"

#define ERASE_LINE "\r\033[K"

/* Guarded by stderr's lock. */
static bool progress_shown, progress_intruded;
static const struct diag *diverted;

void cli_divert(const struct diag *diag)
{
	flockfile(stderr);
	diverted = diag;
	funlockfile(stderr);
}

void cli_say(const char *format, ...)
{
	char line[2048];
	va_list args;

	va_start(args, format);
	text_format(line, sizeof(line), format, args);
	va_end(args);
	flockfile(stderr);
	if (diverted)
		diag_warn(diverted, "%s", line);
	else
		fprintf(stderr, "%ssfprof: %s\n", progress_shown ? ERASE_LINE : "", line);
	progress_shown = false;
	funlockfile(stderr);
}

void cli_progress(const char *text)
{
	struct winsize window;
	char line[256];

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window))
		return;
	/* A line that wraps could not be erased. */
	snprintf(line, window.ws_col ? MIN(window.ws_col, sizeof(line)) : 80, "%s",
		 text ? text : "");
	text_clean(line, strlen(line));
	flockfile(stderr);
	if (text || progress_shown)
		fprintf(stderr, ERASE_LINE "%s", line);
	progress_shown = text != NULL;
	progress_intruded |= progress_shown;
	funlockfile(stderr);
}

bool cli_progress_intruded(void)
{
	flockfile(stderr);
	bool intruded = progress_intruded;

	progress_intruded = false;
	funlockfile(stderr);
	return intruded;
}

static void warn(void *ctx, const char *text)
{
	(void)ctx;
	cli_say("%s", text);
}

const struct diag cli_diag = { .warn = warn };
