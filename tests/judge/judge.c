/*
 * Single-steps a command and its threads. At every instruction it unwinds a copy of the registers
 * and the stack, as a sample would give them, and compares the frames with the true call stack.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "verdict.h"

#define USAGE                                                                                      \
	"usage: judge [-u SOURCES]... [-n STEPS] [-s STEPS] [-t] [-c] -- COMMAND...\n"             \
	"  -u  judge this order of sources, such as sframe,dwarf\n"                                \
	"  -n  stop after so many instructions\n"                                                  \
	"  -s  send SIGUSR1 every so many instructions, if the command takes it\n"                 \
	"  -t  step only the threads that it starts\n"                                             \
	"  -c  print where each stack of the first order was cut"
#define MAX_THREADS 64
#define MAX_ORDERS 8
#define MAX_STACK_BYTES (256 * KIB)

struct judge {
	pid_t pid;
	bool only_threads;
	uint64_t start_stack;
	uint64_t steps, max_steps, signal_period;
	struct process_space process;
	struct thread threads[MAX_THREADS];
	struct verdict verdicts[MAX_ORDERS];
	size_t verdict_count;
};

static struct thread *thread_of(struct judge *judge, pid_t tid)
{
	for (struct thread *thread = judge->threads; thread < judge->threads + MAX_THREADS;
	     thread++) {
		if (!thread->tid)
			thread->tid = tid;
		if (thread->tid == tid)
			return thread;
	}
	errx(1, "too many threads");
}

static void copy_span(const struct judge *judge, const struct thread *thread, uint64_t sp,
		      struct user_state *state, int which)
{
	static uint8_t buffers[SAMPLE_SPANS][MAX_STACK_BYTES];
	uint64_t top = process_space_region_end(&judge->process, sp);

	if (top == process_space_region_end(&judge->process, judge->start_stack))
		top = judge->start_stack;

	size_t len = top > sp ? MIN(top - sp, MAX_STACK_BYTES) : 0;

	state->spans[which] = (struct stack_span){
		.addr = sp,
		.bytes = buffers[which],
		.len = thread_read(thread, sp, buffers[which], len),
		.cut = len == MAX_STACK_BYTES,
	};
}

static void judge_instruction(struct judge *judge, const struct thread *thread)
{
	struct user_state state = { .regs = thread->regs, .start_stack = judge->start_stack };
	const struct stack_span *first = &state.spans[0];

	copy_span(judge, thread, thread->regs.r[TRUTH_SP], &state, 0);
	for (size_t i = thread->callers.len; i-- > 0 && !state.spans[1].len;) {
		const struct true_frame *frame = &thread->callers.at[i];

		if (frame->kind == TRUE_INTERRUPTED && frame->sp - first->addr > first->len)
			copy_span(judge, thread, frame->sp, &state, 1);
	}
	for (size_t i = 0; i < judge->verdict_count; i++)
		verdict_judge(&judge->verdicts[i], &judge->process, thread, &state);
}

static bool runs_handler(const struct thread *thread, int signal)
{
	char line[256];
	uint64_t caught = 0, blocked = 0;

	snprintf(line, sizeof(line), "/proc/%d/status", thread->tid);

	FILE *status = fopen(line, "re");

	if (!status)
		err(1, "%s", line);
	while (fgets(line, sizeof(line), status)) {
		if (!strncmp(line, "SigCgt:", 7))
			caught = strtoull(line + 7, NULL, 16);
		if (!strncmp(line, "SigBlk:", 7))
			blocked = strtoull(line + 7, NULL, 16);
	}
	fclose(status);
	return (caught & ~blocked) >> (signal - 1) & 1;
}

/* Returns the signal to go on with. */
static int handle_stop(struct judge *judge, struct thread *thread, int status)
{
	int signal = WSTOPSIG(status);

	if (status >> 16)
		return 0; /* the middle of a clone() */
	if (thread->started && signal != SIGTRAP) {
		thread->entering_handler = runs_handler(thread, signal);
		return signal;
	}
	if (!thread->started || thread_at_syscall(thread))
		process_space_load(&judge->process, thread->tid);
	thread->started = true;
	thread_update(thread);
	if (!judge->start_stack)
		judge->start_stack = thread->regs.r[TRUTH_SP];
	if (!process_space_region_end(&judge->process, thread->regs.r[TRUTH_SP]))
		process_space_load(&judge->process, thread->tid); /* the stack has grown */
	judge_instruction(judge, thread);
	judge->steps++;
	thread->entering_handler = judge->signal_period &&
				   judge->steps % judge->signal_period == 0 &&
				   runs_handler(thread, SIGUSR1);
	return thread->entering_handler ? SIGUSR1 : 0;
}

static pid_t launch(char **command)
{
	cpu_set_t cpus;

	/* Taking turns on one CPU is several times faster than waking another. */
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);

	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return pid;
	dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!ptrace(PTRACE_TRACEME, 0, 0, 0))
		execvp(command[0], command);
	err(127, "%s", command[0]);
}

/* Whether the command ended well, or was still running at the limit. */
static bool step_all(struct judge *judge)
{
	while (judge->steps < judge->max_steps) {
		int status;
		pid_t tid = waitpid(-1, &status, __WALL);

		if (tid < 0)
			err(1, "waitpid");
		if (!WIFSTOPPED(status) && tid == judge->pid)
			return status == 0;
		if (!WIFSTOPPED(status))
			continue;
		if (!judge->steps)
			ptrace(PTRACE_SETOPTIONS, tid, 0, PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE);

		bool runs_free = judge->only_threads && tid == judge->pid;
		long signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);

		if (!runs_free || !judge->steps)
			signal = handle_stop(judge, thread_of(judge, tid), status);
		ptrace(runs_free ? PTRACE_CONT : PTRACE_SINGLESTEP, tid, 0, signal);
	}
	return true;
}

int main(int argc, char **argv)
{
	static struct judge judge = { .max_steps = UINT64_MAX };
	bool show_cuts = false;

	for (int option; (option = getopt(argc, argv, "+u:n:s:tc")) != -1;) {
		if (option == 'u' && judge.verdict_count < MAX_ORDERS)
			verdict_init(&judge.verdicts[judge.verdict_count++], optarg);
		else if (option == 'n')
			judge.max_steps = strtoull(optarg, NULL, 0);
		else if (option == 's')
			judge.signal_period = strtoull(optarg, NULL, 0);
		else if (option == 't')
			judge.only_threads = true;
		else if (option == 'c')
			show_cuts = true;
		else
			errx(2, USAGE);
	}
	if (optind == argc)
		errx(2, USAGE);
	if (!judge.verdict_count)
		verdict_init(&judge.verdicts[judge.verdict_count++], "sframe,dwarf,fp");
	judge.verdicts[0].show_cuts = show_cuts;
	judge.pid = launch(argv + optind);
	if (!step_all(&judge))
		errx(1, "%s failed", argv[optind]);
	for (size_t i = 0; i < judge.verdict_count; i++)
		verdict_print(&judge.verdicts[i]);
	return 0;
}
