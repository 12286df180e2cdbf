/* Builds a sample in the ring. Stack bytes are copied once, straight into their record. */
#pragma once

#include "stack_plan.h"
#include "targets.h"

#define LONG_PIECE_BYTES (32 << 10)

struct stack_copy {
	struct bpf_dynptr *reservation;
	struct task_struct *sleeper; /* NULL: the current task */
	struct record_span spans[RECORD_SPANS]; /* what is left of them */
	__u64 at; /* in the record */
	__u64 by_pages_until;
};

/* The verifier lets us write only through a window of constant size. A failed read gives zeros. */
static __always_inline bool copy_through(struct stack_copy *copy, __u32 window_bytes, __u64 from,
					 __u64 len, bool of_sleeper)
{
	void *dst = bpf_dynptr_data(copy->reservation, copy->at, window_bytes);

	barrier_var(len);
	if (!dst || len > window_bytes)
		return false;
	return !(of_sleeper ? bpf_copy_from_user_task(dst, len, (void *)from, copy->sleeper, 0)
			    : bpf_probe_read_user(dst, len, (void *)from));
}

/* Long reads are faster, but one untouched page fails the whole. That piece then goes by pages. */
static __always_inline long copy_piece(struct stack_copy *copy, bool of_sleeper)
{
	struct record_span *span = copy->spans[0].len ? &copy->spans[0] : &copy->spans[1];
	__u64 len = smaller(span->len, LONG_PIECE_BYTES);

	if (!len)
		return 1;
	if (copy->at >= copy->by_pages_until &&
	    !copy_through(copy, LONG_PIECE_BYTES, span->addr, len, of_sleeper))
		copy->by_pages_until = copy->at + len;
	if (copy->at < copy->by_pages_until) {
		len = smaller(len, PAGE_BYTES - span->addr % PAGE_BYTES);
		if (!copy_through(copy, PAGE_BYTES, span->addr, len, of_sleeper))
			span->flags |= SPAN_HOLES;
	}
	span->addr += len;
	span->len -= len;
	copy->at += len;
	return 0;
}

static long copy_own_piece(__u32 step, struct stack_copy *copy)
{
	(void)step;
	return copy_piece(copy, false);
}

static long copy_sleeper_piece(__u32 step, struct stack_copy *copy)
{
	(void)step;
	return copy_piece(copy, true);
}

static __always_inline void copy_stacks(struct bpf_dynptr *reservation,
					struct sample_record *record, struct task_struct *sleeper,
					bool of_sleeper)
{
	struct stack_copy copy = { reservation,
				   sleeper,
				   { record->spans[0], record->spans[1] },
				   unknown_zero + sizeof(*record),
				   unknown_zero };

	bpf_loop(settings.max_stack_bytes / PAGE_BYTES + 2 * RECORD_SPANS,
		 of_sleeper ? copy_sleeper_piece : copy_own_piece, &copy, 0);
	record->spans[0].flags = copy.spans[0].flags;
	record->spans[1].flags = copy.spans[1].flags;
}

/* With room to spare for the last window. A short stack does without the long one. */
static __always_inline __u32 record_bytes(const struct stack_plan *plan)
{
	__u32 len = plan->spans[0].len + plan->spans[1].len;

	return IN_WHOLE_LINES(sizeof(struct sample_record) + len +
			      (len < LONG_PIECE_BYTES ? PAGE_BYTES : LONG_PIECE_BYTES));
}

/* NULL if the ring is full. Otherwise the caller submits or discards `reservation`. */
static __always_inline struct sample_record *reserve(void *ring, const struct stack_plan *plan,
						     struct bpf_dynptr *reservation)
{
	bpf_ringbuf_reserve_dynptr(ring, record_bytes(plan), 0, reservation);
	struct sample_record *record = bpf_dynptr_data(reservation, 0, sizeof(*record));

	if (!record)
		bpf_ringbuf_discard_dynptr(reservation, BPF_RB_NO_WAKEUP);
	return record;
}

static __always_inline void describe(struct sample_record *record, const struct stack_plan *plan,
				     struct task_struct *task)
{
	record->head.tid = plan->tid;
	record->pid = plan->pid;
	record->context = plan->context;
	record->spans[0] = plan->spans[0];
	record->spans[1] = plan->spans[1];
	record->go = plan->go;
	record->has_code = false;
	record->kernel_depth = 0;
	record->start_stack = task->mm->start_stack;
	bpf_probe_read_kernel(record->thread, COMM_BYTES, task->comm);
	bpf_probe_read_kernel(record->process, COMM_BYTES, task->group_leader->comm);
	bpf_probe_read_kernel(record->regs, PT_WORDS * sizeof(__u64),
			      (void *)bpf_task_pt_regs(task));
}

/* The page next to that of the PC may be absent. Its part is then zeros. */
static __always_inline bool copy_code(struct sample_record *record)
{
	__u64 from = record->regs[PT_PC] - RECORD_CODE_BEFORE_PC;
	__u64 first = PAGE_BYTES - from % PAGE_BYTES;

	barrier_var(first);
	if (first >= RECORD_CODE_BYTES)
		return !bpf_probe_read_user(record->code, RECORD_CODE_BYTES, (void *)from);
	long head = bpf_probe_read_user(record->code, first, (void *)from);
	long tail = bpf_probe_read_user(record->code + first, RECORD_CODE_BYTES - first,
					(void *)from + first);

	return !(first > RECORD_CODE_BEFORE_PC ? head : tail);
}

__noinline int describe_current(struct sample_record *record, const struct stack_plan *plan,
				const struct record_head *head)
{
	if (!record || !plan || !head)
		return 0;
	record->head = *head;
	record->head.time_ns = bpf_ktime_get_ns();
	record->cgroup_id = bpf_get_current_cgroup_id();
	describe(record, plan, bpf_get_current_task_btf());
	/* Generated code exists nowhere else, and tells whether its frame is built yet. */
	if (plan->context == USER_PRESENT)
		record->has_code = copy_code(record);
	return 0;
}

static __always_inline __u8 frames_in(long stack_bytes)
{
	return stack_bytes > 0 ? (__u64)stack_bytes / sizeof(__u64) : 0;
}

/* Sends the current task's stacks. Returns whether there was room. */
static __always_inline bool emit_current(void *ctx, const struct record_head *head, __u32 ring_key,
					 bool in_kernel)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct stack_plan plan = { .pid = pid_of(task), .tid = tid_of(task) };
	void *ring = ring_for(ring_key);
	struct bpf_dynptr reservation;

	if (!ring)
		return false;
	plan_own_stacks(&plan);
	fit_plan(&plan);
	struct sample_record *record = reserve(ring, &plan, &reservation);

	if (!record) {
		count_loss();
		return false;
	}
	describe_current(record, &plan, head);
	record->in_kernel = in_kernel;
	if (!settings.user_only && in_kernel)
		record->kernel_depth =
			frames_in(bpf_get_stack(ctx, record->kernel, sizeof(record->kernel), 0));
	copy_stacks(&reservation, record, NULL, false);
	bpf_ringbuf_submit_dynptr(&reservation, wake_flag(ring, record_bytes(&plan)));
	return true;
}
