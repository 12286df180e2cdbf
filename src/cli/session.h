/* What record, daemon and top share: targets, sampling options, signals, and named profiles. */
#pragma once

#include "cli/options.h"
#include "profile/named.h"
#include "recorder/stats.h"
#include "symbol/name_style.h"

struct session_options {
	/* Targets. */
	char **command; /* the operands, NULL-terminated; or NULL */
	VEC(uint32_t) pids;
	const char *cgroup;
	bool all;

	/* Sampling. 0 and NULL mean the default. */
	uint64_t frequency_hz, period, duration_ns, max_stack_bytes;
	const char *event;
	bool off_cpu, wall, user_only;
	int capture; /* enum capture_source */
	struct unwind_order unwind;

	/* Names. */
	enum name_style style;
	bool inlines, lines, debuginfod;
	string_list debug_dirs;

	const char *stats_path;
	bool quiet;

	/* Set by the subcommand, not by the user. */
	bool all_by_default; /* no target means -a */
	uint64_t default_frequency_hz;
	int command_stdout; /* the descriptor that COMMAND gets as its stdout; 0: ours */
	bool command_off_terminal; /* COMMAND's input and output are /dev/null */
	size_t max_stacks; /* distinct ones in a profile; the rest go under "[other stacks]". 0: any
			    */
	const struct diag *diag; /* NULL: cli_diag */
};

/* Their offsets are into struct session_options. */
extern const struct option_spec session_target_specs[], session_sampling_specs[],
	session_naming_specs[], session_summary_specs[];

void session_options_free(struct session_options *options);

struct session;

/*
 * Starts sampling, on threads of its own, and then COMMAND. It blocks SIGINT, SIGTERM, SIGHUP,
 * SIGCHLD and SIGWINCH and ignores SIGPIPE, so call it before making any thread. Borrows `options`.
 * Returns 0, or the exit status after saying what is wrong.
 */
int session_start(const struct session_options *options, struct session **out);

enum session_wake { SESSION_TIMEOUT, SESSION_INPUT, SESSION_RESIZED, SESSION_ENDED };

/* Waits until `timeout_ns` has passed, `input_fd` (or -1) is readable, or the run is over: by a
 * signal, by -d or by the targets' exit. Once it is over, sampling has stopped. */
enum session_wake session_wait(struct session *session, uint64_t timeout_ns, int input_fd);
/* Ends the run now. */
void session_stop(struct session *session);

/* Names all that was sampled since the last call. Sampling goes on meanwhile. 0 or -errno. */
int session_take(struct session *session, struct named **out);
/* Totals since the start. */
void session_stats(struct session *session, struct record_stats *out);

/* Prints the summary unless -q, writes --stats, ends a COMMAND that still runs and frees the
 * session. Returns `status` if that is not 0, and otherwise the status to exit with. */
int session_finish(struct session *session, int status);
