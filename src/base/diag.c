#include "base/diag.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, const char *format, ...)
{
	va_list args;

	if (!error)
		return;
	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
}

void diag_warn(const struct diag *diag, const char *format, ...)
{
	struct error message;
	va_list args;

	if (!diag || !diag->warn)
		return;
	va_start(args, format);
	vsnprintf(message.text, sizeof(message.text), format, args);
	va_end(args);
	diag->warn(diag->ctx, message.text);
}
