/* What the BPF programs and user space share: settings, live state and ring buffer records. */
#pragma once

#include <linux/types.h>

#define COMM_BYTES 16
#define KERNEL_FRAMES_MAX 127
#define RECORD_REGS 36 /* words of struct pt_regs: enough for either architecture */
#define RECORD_SPANS 2
#define RECORD_CODE_BYTES 240
#define RECORD_CODE_BEFORE_PC 48
#define SYMBOL_BYTES 256
#define RINGS_MAX 64
#define PID_LIMIT (1 << 22) /* the most that kernel.pid_max can be */
#define STACK_GUESSES 1024
#define FIRST_STACK_GUESS (32 << 10)

enum target_kind { TARGET_PIDS, TARGET_CGROUP, TARGET_ALL };

/* Fixed before loading, so the verifier drops the code of whatever is not in use. */
struct sampler_settings {
	__u64 cgroup_id;
	__u64 fixed_period; /* events to a sample; 0: keep near `samples_per_s` */
	__u32 samples_per_s;
	__u32 target; /* enum target_kind */
	__u32 pid_namespace; /* its inode; 0 for the initial one */
	__u32 max_stack_bytes;
	__u32 ring_count;
	__u32 wake_shift; /* the reader is woken for each 1 << wake_shift bytes that wait */
	__u32 user_only;
};

/* How much to copy of a process's stacks whose top is not known. */
struct stack_guess {
	__u32 pid, bytes;
} __attribute__((aligned(8)));

/* Mapped into user space. Pids are those of the profiler's namespace. */
struct sampler_state {
	__u64 lost;
	__u32 sweep_wanted; /* some wait had less than a full chance of being recorded */
	__u32 sweep_settles; /* the next sweep also reports the waits that are still going on */
	char symbol[SYMBOL_BYTES];
	struct stack_guess guesses[STACK_GUESSES]; /* by pid % STACK_GUESSES */
	__u64 target_pids[PID_LIMIT / 64];
	__u64 go_pids[PID_LIMIT / 64];
};

enum record_type {
	RECORD_SAMPLE,
	RECORD_WAIT_STACK, /* where a thread waits. It has no weight until a RECORD_WAIT_TIME */
	RECORD_WAIT_TIME, /* only a struct record_head */
};

enum user_context {
	USER_PRESENT,
	USER_NONE, /* a kernel thread */
	USER_EXECUTING, /* exec has dropped the old program and not yet started the new one */
	USER_EXITING,
	USER_HIDDEN, /* outside the profiler's pid namespace: nothing of it is read */
	USER_32_BIT,
};

#define SPAN_CUT 1 /* the stack may go on above the copy */
#define SPAN_HOLES 2
#define SPAN_GUESSED 4 /* a larger struct stack_guess would have copied more */

struct record_span {
	__u64 addr;
	__u32 len, flags;
};

/* What Go's runtime knows of a thread's two stacks. Zeros where it is not known. */
struct record_go {
	__u64 low, high; /* the bounds of the goroutine's stack */
	__u64 sp, pc, link; /* where the thread last left that */
	__u64 system_sp; /* where it enters the system stack */
};

struct record_head {
	__u32 type; /* enum record_type */
	__u32 tid;
	__u64 time_ns;
	__u64 weight; /* events, or nanoseconds */
	__u64 wait_id; /* ties a wait's time to its stack */
};

/* The bytes of each span follow it, end to end. */
struct sample_record {
	struct record_head head;
	__u32 pid;
	__u8 context; /* enum user_context */
	__u8 in_kernel, has_code, kernel_depth;
	__u64 cgroup_id, start_stack;
	char thread[COMM_BYTES], process[COMM_BYTES];
	struct record_span spans[RECORD_SPANS];
	struct record_go go;
	__u8 code[RECORD_CODE_BYTES];
	__u64 regs[RECORD_REGS];
	__u64 kernel[KERNEL_FRAMES_MAX];
	__u64 padding[1];
};

/* Copying between cache lines that are in step is much the fastest. So the copy of a stack starts
 * on a line, and each record fills whole lines together with the ring's own header. */
#define LINE_BYTES 64
#define RING_HEADER_BYTES 8
#define IN_WHOLE_LINES(bytes)                                                                      \
	((((bytes) + RING_HEADER_BYTES - 1) | (LINE_BYTES - 1)) + 1 - RING_HEADER_BYTES)
_Static_assert(IN_WHOLE_LINES(sizeof(struct sample_record)) == sizeof(struct sample_record),
	       "pad the record");
