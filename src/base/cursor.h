/* Reads foreign bytes in native order. Failure sticks: read a whole record, then test `bad`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool bad;
};

static inline struct cursor cursor_of(const void *bytes, size_t len)
{
	return (struct cursor){ .at = bytes, .left = len };
}

/* Steps over `len` bytes and returns their start, or NULL if there are fewer. */
static inline const void *cursor_take(struct cursor *c, uint64_t len)
{
	const uint8_t *start = c->at;

	c->bad |= len > c->left;
	if (c->bad)
		return NULL;
	c->at += len;
	c->left -= len;
	return start;
}

/* A failed read gives zeros. */
static inline void cursor_read(struct cursor *c, void *dst, size_t len)
{
	const void *src = cursor_take(c, len);

	if (src)
		memcpy(dst, src, len);
	else
		memset(dst, 0, len);
}

#define CURSOR_READER(name, type)                                                                  \
	static inline type cursor_##name(struct cursor *c)                                         \
	{                                                                                          \
		type value;                                                                        \
		cursor_read(c, &value, sizeof(value));                                             \
		return value;                                                                      \
	}
CURSOR_READER(u8, uint8_t)
CURSOR_READER(u16, uint16_t)
CURSOR_READER(u32, uint32_t)
CURSOR_READER(u64, uint64_t)

static inline uint64_t cursor_uleb(struct cursor *c)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(c);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	c->bad = true;
	return 0;
}

/* A NUL-terminated string, in place. A failed read gives "". */
static inline const char *cursor_string(struct cursor *c)
{
	const char *text =
		c->left ? cursor_take(c, strnlen((const char *)c->at, c->left) + 1) : NULL;

	c->bad |= !text;
	return text ? text : "";
}
