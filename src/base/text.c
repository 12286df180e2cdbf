#include "base/text.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

static locale_t utf8;

static void load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool is_harmless(wchar_t c)
{
	bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
	bool moves_text = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

	return !control && !moves_text && c <= 0x10ffff;
}

static void clean_characters(char *text, size_t len)
{
	for (size_t at = 0; at < len;) {
		mbstate_t state = { 0 };
		wchar_t c = 0;
		size_t bytes = mbrtowc(&c, text + at, len - at, &state);

		if (bytes == 0 || bytes > len - at || !is_harmless(c))
			text[at++] = '?';
		else
			at += bytes;
	}
}

void text_clean(char *text, size_t len)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	size_t plain = 0;

	while (plain < len && text[plain] >= ' ' && text[plain] <= '~')
		plain++;
	if (plain == len)
		return;
	pthread_once(&once, load_utf8);
	locale_t before = uselocale(utf8);

	clean_characters(text + plain, len - plain);
	uselocale(before);
}
