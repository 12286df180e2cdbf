#include "capture/clock.h"

#include <pthread.h>
#include <string.h>

#include "base/files.h"

static uint64_t namespace_offset_ns;

static void read_namespace_offset(void)
{
	char text[128], *rest;

	if (file_read_text(text, sizeof(text), "/proc/self/timens_offsets"))
		return;
	/* The first line is "monotonic SECONDS NANOSECONDS". */
	namespace_offset_ns = (uint64_t)strtoll(text + strcspn(text, " "), &rest, 10) * NS_PER_S;
	namespace_offset_ns += strtoull(rest, NULL, 10);
}

uint64_t capture_clock_ns(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_namespace_offset);
	return clock_ns(CLOCK_MONOTONIC) - namespace_offset_ns;
}
