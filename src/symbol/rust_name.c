#include "symbol/rust_name.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static bool is_identifier(char c)
{
	return isalnum((unsigned char)c) || c == '_' || !isascii(c);
}

/* Steps over the bracket at `open` and all up to its partner. */
static const char *skip_arguments(const char *open)
{
	const char *at = open + 1;

	for (size_t depth = 1; *at && depth; at++) {
		bool is_character = at[-1] == '\'' && at[1] == '\'';
		bool is_arrow = at[-1] == '-' || at[-1] == '.'; /* the older mangling has ".>" */

		if (*at == '<' && !is_character)
			depth++;
		else if (*at == '>' && !is_character && !is_arrow)
			depth--;
	}
	return at;
}

/* "<a::B>::f" becomes "a::B::f", so that both manglings give a method the same name. */
static size_t unwrap_plain_type(char *name, size_t len)
{
	size_t close = 1;

	if (name[0] != '<')
		return len;
	while (is_identifier(name[close]) || name[close] == ':')
		close++;
	if (close == 1 || name[close] != '>')
		return len;
	memmove(name, name + 1, close - 1);
	memmove(name + close - 1, name + close + 1, len - close);
	return len - 2;
}

size_t rust_name_shorten(char *name)
{
	size_t len = 0;

	for (const char *at = name; *at;) {
		if (len && !strncmp(at, "::<", 3) && strncmp(at, "::<impl ", 8) != 0)
			at = skip_arguments(at + 2);
		else if (len && *at == '<' && is_identifier(name[len - 1]))
			at = skip_arguments(at);
		else
			name[len++] = *at++;
	}
	name[len] = '\0';
	return unwrap_plain_type(name, len);
}
