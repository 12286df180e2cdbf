/* Spends its time in a BPF program called "churn", which is attached to nothing. */
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define STEPS 2000

int main(void)
{
	static struct bpf_insn code[STEPS] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 } };
	static char packet[64];

	for (int i = 1; i < STEPS - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 12345 };
	code[STEPS - 1].code = BPF_JMP | BPF_EXIT;

	static union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				       .insn_cnt = STEPS,
				       .prog_name = "churn" };
	static union bpf_attr run = { .test = { .data_size_in = sizeof(packet), .repeat = 1000 } };

	load.insns = (unsigned long)code;
	load.license = (unsigned long)"";
	run.test.data_in = (unsigned long)packet;
	run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	puts("running");
	fflush(stdout);
	while (clock() < 60 * CLOCKS_PER_SEC)
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)))
			return 1;
	return 0;
}
