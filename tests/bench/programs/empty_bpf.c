/*
 * Usage: empty_bpf HZ COMMAND...
 * Runs COMMAND under a timer whose BPF program does nothing: the least that a sample can cost.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"

int main(int argc, char **argv)
{
	static const struct bpf_insn return_0[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	if (argc < 3)
		errx(2, "usage: empty_bpf HZ COMMAND...");
	struct perf_event_attr timer = {
		.size = sizeof(timer),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.freq = 1,
		.sample_freq = strtoul(argv[1], NULL, 10),
	};
	int program = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "empty", "GPL", return_0,
				    ARRAY_LEN(return_0), NULL);
	/* The descriptor stays open across the exec, and holds the program. */
	int event = (int)syscall(SYS_perf_event_open, &timer, 0, -1, -1, 0);

	if (program < 0 || event < 0 || ioctl(event, PERF_EVENT_IOC_SET_BPF, program))
		err(1, "cannot attach the program (run as root)");
	execvp(argv[2], argv + 2);
	err(127, "%s", argv[2]);
}
