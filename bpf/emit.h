/* Builds a sample in the ring. Stack bytes are copied once, straight into their record. */
#pragma once

#include "stack_plan.h"
#include "targets.h"

#define SMALLEST_ROOM 4096
#define SIZE_CLASSES 32

struct span_copy {
	struct task_struct *sleeper; /* NULL: the current task */
	__u8 *dst;
	__u64 room; /* at `dst`, with a page to spare */
	__u64 skip; /* where in `dst` this span starts */
	__u64 addr, len;
	__u64 flags;
};

static __always_inline long copy_page(__u32 page, struct span_copy *copy, bool of_sleeper)
{
	__u64 page_addr = (copy->addr / PAGE_BYTES + page) * PAGE_BYTES;
	__u64 from = page ? page_addr : copy->addr;
	__u64 len = smaller(page_addr + PAGE_BYTES, copy->addr + copy->len) - from;
	__u64 at = copy->skip + from - copy->addr;

	barrier_var(at);
	barrier_var(len);
	if (at > copy->room || len > PAGE_BYTES)
		return 1;
	/* A page that cannot be read is filled with zeros. */
	if (of_sleeper
		    ? bpf_copy_from_user_task(copy->dst + at, len, (void *)from, copy->sleeper, 0)
		    : bpf_probe_read_user(copy->dst + at, len, (void *)from))
		copy->flags = SPAN_HOLES;
	return 0;
}

static long copy_own_page(__u32 page, struct span_copy *copy)
{
	return copy_page(page, copy, false);
}

static long copy_sleeper_page(__u32 page, struct span_copy *copy)
{
	return copy_page(page, copy, true);
}

static __always_inline void copy_by_pages(struct span_copy *copy, struct record_span *span,
					  bool of_sleeper)
{
	copy->addr = span->addr;
	copy->len = span->len;
	copy->flags = 0;
	bpf_loop((copy->addr % PAGE_BYTES + copy->len + PAGE_BYTES - 1) / PAGE_BYTES,
		 of_sleeper ? copy_sleeper_page : copy_own_page, copy, 0);
	span->flags |= copy->flags;
}

/*
 * The verifier wants a constant size, so records come in classes, each half as large again as the
 * last. It follows all that comes after this once for each class: keep that short and straight.
 */
static __always_inline struct sample_record *reserve(void *ring, const struct stack_plan *plan,
						     __u64 *room_out)
{
	__u64 need = (__u64)plan->spans[0].len + plan->spans[1].len;
	__u64 room = SMALLEST_ROOM;

	for (int i = 0; i < SIZE_CLASSES && room < settings.max_stack_bytes; i++) {
		__u64 unbounded_need = *(volatile __u64 *)&need;

		if (unbounded_need <= room)
			break;
		room = smaller(room + room / 2, settings.max_stack_bytes);
	}
	*room_out = room;
	return bpf_ringbuf_reserve(ring, sizeof(struct sample_record) + room + PAGE_BYTES, 0);
}

static __always_inline void submit(void *ring, struct sample_record *record, __u64 room)
{
	bpf_ringbuf_submit(record, wake_flag(ring, sizeof(*record) + room + PAGE_BYTES));
}

static __always_inline void describe(struct sample_record *record, const struct stack_plan *plan,
				     struct task_struct *task)
{
	record->head.tid = plan->tid;
	record->pid = plan->pid;
	record->context = plan->context;
	record->spans[0] = plan->spans[0];
	record->spans[1] = plan->spans[1];
	record->has_code = false;
	record->kernel_depth = 0;
	record->start_stack = task->mm->start_stack;
	bpf_probe_read_kernel(record->thread, COMM_BYTES, task->comm);
	bpf_probe_read_kernel(record->process, COMM_BYTES, task->group_leader->comm);
	bpf_probe_read_kernel(record->regs, PT_WORDS * sizeof(__u64),
			      (void *)bpf_task_pt_regs(task));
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
		record->has_code =
			!bpf_probe_read_user(record->code, RECORD_CODE_BYTES,
					     (void *)record->regs[PT_PC] - RECORD_CODE_BYTES / 2);
	return 0;
}

static __always_inline void copy_own_stacks(struct sample_record *record, __u64 room)
{
	struct span_copy copy = { .dst = (__u8 *)(record + 1), .room = room };
	__u64 len = record->spans[0].len;

	barrier_var(len);
	/* One untouched page fails the whole read. */
	if (len <= room && bpf_probe_read_user(copy.dst, len, (void *)record->spans[0].addr))
		copy_by_pages(&copy, &record->spans[0], false);
	if (record->spans[1].len) {
		copy.skip = record->spans[0].len;
		copy_by_pages(&copy, &record->spans[1], false);
	}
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
	__u64 room;

	if (!ring)
		return false;
	plan_own_stacks(&plan);
	fit_plan(&plan);
	struct sample_record *record = reserve(ring, &plan, &room);

	if (!record) {
		count_loss();
		return false;
	}
	describe_current(record, &plan, head);
	record->in_kernel = in_kernel;
	if (!settings.user_only && *(volatile __u8 *)&record->in_kernel)
		record->kernel_depth =
			frames_in(bpf_get_stack(ctx, record->kernel, sizeof(record->kernel), 0));
	copy_own_stacks(record, room);
	submit(ring, record, room);
	return true;
}
