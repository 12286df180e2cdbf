/* Makes names that others chose safe to show. */
#pragma once

#include <stddef.h>

/*
 * Replaces, in place, each byte of invalid UTF-8, of a control character, of a line or paragraph
 * separator and of a direction override with '?'. The length stays the same.
 */
void text_clean(char *text, size_t len);
