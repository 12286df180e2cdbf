#include "capture/event.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/files.h"

#define SHORTEST_CLOCK_PERIOD_NS 10000 /* the kernel silently raises anything shorter */
#define MAX_RATE_SYSCTL "/proc/sys/kernel/perf_event_max_sample_rate"

static const struct {
	const char *name;
	enum event_kind kind;
	uint64_t config;
} named_events[] = {
	{ "cpu-clock", EVENT_CLOCK, PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", EVENT_CLOCK, PERF_COUNT_SW_CPU_CLOCK },
	{ "page-faults", EVENT_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "faults", EVENT_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "minor-faults", EVENT_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", EVENT_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "context-switches", EVENT_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cs", EVENT_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations", EVENT_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "migrations", EVENT_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "cycles", EVENT_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "cpu-cycles", EVENT_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", EVENT_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-references", EVENT_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", EVENT_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branches", EVENT_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-instructions", EVENT_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", EVENT_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
};

/* Where tracefs is not mounted, this makes a mount that is attached nowhere and ends with its use.
 */
static int open_tracefs(void)
{
	int dir = open("/sys/kernel/tracing/events/..", O_PATH | O_CLOEXEC);
	int context = dir < 0 ? fsopen("tracefs", FSOPEN_CLOEXEC) : -1;

	if (context < 0)
		return dir;
	if (!fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		dir = fsmount(context, FSMOUNT_CLOEXEC, 0);
	close(context);
	return dir;
}

static int find_tracepoint(struct event *event, struct error *error)
{
	int group_len = (int)strcspn(event->name, ":"), tracefs = open_tracefs();
	char id[32];

	if (tracefs < 0)
		return error_set(
			error, -EACCES,
			"cannot look up tracepoint %s without tracefs: run as root, or mount it readably at /sys/kernel/tracing",
			event->name);
	int err = file_read_text(id, sizeof(id), "/proc/self/fd/%d/events/%.*s/%s/id", tracefs,
				 group_len, event->name, event->name + group_len + 1);

	close(tracefs);
	if (err == -EACCES)
		return error_set(error, err, "may not read tracepoint %s in tracefs: run as root",
				 event->name);
	if (err)
		return error_set(
			error, err,
			"this kernel has no tracepoint %s: 'perf list tracepoint' shows those it has",
			event->name);
	event->kind = EVENT_TRACEPOINT;
	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = strtoull(id, NULL, 10);
	return 0;
}

static bool find_named_event(struct event *event)
{
	for (size_t i = 0; i < ARRAY_LEN(named_events); i++) {
		if (strcmp(event->name, named_events[i].name) != 0)
			continue;
		event->kind = named_events[i].kind;
		event->attr.type =
			event->kind == EVENT_HARDWARE ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
		event->attr.config = named_events[i].config;
		return true;
	}
	return false;
}

int event_check_name(const char *name, struct error *error)
{
	const char *colon = strchr(name, ':');
	/* A short ending is one of perf's modifiers, such as :u. */
	bool is_tracepoint = colon && strlen(colon) > 4 && !strchr(name, '/');

	if (is_tracepoint || find_named_event(&(struct event){ .name = name }))
		return 0;
	return error_set(
		error, -EINVAL,
		"unknown event '%s': give cpu-clock, page-faults, context-switches, cycles, instructions, cache-misses, branch-misses or a tracepoint such as syscalls:sys_enter_write",
		name);
}

static int find_event(struct event *event, struct error *error)
{
	if (find_named_event(event))
		return 0;
	return event_check_name(event->name, error) ?: find_tracepoint(event, error);
}

static int set_clock_pace(struct event *event, const struct capture_options *options,
			  struct error *error)
{
	uint64_t period_ns = options->period ?: NS_PER_S / options->frequency_hz;
	uint64_t most_hz = MIN((uint64_t)file_read_number(MAX_RATE_SYSCTL, INT32_MAX),
			       NS_PER_S / SHORTEST_CLOCK_PERIOD_NS);

	if (period_ns < NS_PER_S / most_hz)
		return error_set(
			error, -ERANGE,
			"this kernel takes at most %lu samples a second: lower -F (or raise -c, which counts nanoseconds here), and see the sysctl kernel.perf_event_max_sample_rate",
			most_hz);
	event->attr.sample_period = period_ns;
	event->attr.exclude_idle = true;
	event->metric = (struct metric){ .kind = METRIC_CPU, .period = period_ns };
	if (options->off_cpu)
		event->metric =
			(struct metric){ .kind = options->on_cpu ? METRIC_WALL : METRIC_OFF_CPU,
					 .period = options->on_cpu ? period_ns / NS_PER_US : 1 };
	return 0;
}

int event_resolve(const struct capture_options *options, struct event *out, struct error *error)
{
	struct event event = { .name = options->event ?: "cpu-clock" };
	int err = find_event(&event, error);

	if (!err && event.kind == EVENT_CLOCK) {
		err = set_clock_pace(&event, options, error);
	} else if (!err) {
		event.attr.freq = !options->period;
		event.attr.sample_period = options->period ?: options->frequency_hz;
		event.metric = (struct metric){ .kind = METRIC_EVENT, .period = options->period };
		snprintf(event.metric.event, sizeof(event.metric.event), "%s", event.name);
	}
	if (!err)
		*out = event;
	return err;
}
