#include "truth.h"

#include <elf.h>
#include <err.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

size_t thread_read(const struct thread *thread, uint64_t addr, void *dst, size_t len)
{
	struct iovec local = { dst, len }, remote = { (void *)(uintptr_t)addr, len };
	ssize_t got = process_vm_readv(thread->tid, &local, 1, &remote, 1, 0);

	return got < 0 ? 0 : (size_t)got;
}

#ifdef __x86_64__
static const uint8_t *skip_prefixes(const uint8_t *code)
{
	for (int i = 0; i < 5 && *code && strchr("\x3e\x66\x67\xf2\xf3", *code); i++)
		code++;
	return code + (*code >> 4 == 4);
}

static bool is_call(const uint8_t *code)
{
	code = skip_prefixes(code);
	return code[0] == 0xe8 || (code[0] == 0xff && (code[1] & 0x38) == 0x10);
}

static bool is_return(const uint8_t *code)
{
	return *skip_prefixes(code) == 0xc3;
}

static bool is_indirect_jump(const uint8_t *code)
{
	code = skip_prefixes(code);
	return code[0] == 0xff && (code[1] & 0x38) == 0x20;
}

bool thread_at_syscall(const struct thread *thread)
{
	return !memcmp(thread->code, "\x0f\x05", 2);
}

/* At the first instruction of a function or handler. */
static struct true_frame caller(const struct thread *thread, enum true_kind kind)
{
	struct true_frame frame = { kind, 0, thread->regs.r[TRUTH_SP] + 8 };

	thread_read(thread, thread->regs.r[TRUTH_SP], &frame.pc, sizeof(frame.pc));
	return frame;
}

static void pass_exclusive_store(struct thread *thread, struct iovec *registers)
{
	(void)thread;
	(void)registers;
}
#else
static uint32_t word(const uint8_t *code)
{
	uint32_t value;

	memcpy(&value, code, sizeof(value));
	return value;
}

static bool is_call(const uint8_t *code)
{
	return word(code) >> 26 == 0x25 || (word(code) & 0xfffffc1f) == 0xd63f0000;
}

static bool is_return(const uint8_t *code)
{
	return word(code) >> 16 == 0xd65f;
}

static bool is_indirect_jump(const uint8_t *code)
{
	return word(code) >> 16 == 0xd61f;
}

bool thread_at_syscall(const struct thread *thread)
{
	return word(thread->code) == 0xd4000001;
}

static struct true_frame caller(const struct thread *thread, enum true_kind kind)
{
	return (struct true_frame){ kind, thread->regs.r[30], thread->regs.r[TRUTH_SP] };
}

/* Each step breaks the link between ldxr and stxr, so their loop would never end. Does the store.
 */
static void pass_exclusive_store(struct thread *thread, struct iovec *registers)
{
	uint64_t *x = registers->iov_base, *pc = &x[REGS_COUNT];
	uint32_t code = 0;

	thread_read(thread, *pc, &code, sizeof(code));
	if ((code & 0x3fe00000) != 0x08000000)
		return;

	uint64_t value = (code & 31) == 31 ? 0 : x[code & 31];
	struct iovec from = { &value, 1U << (code >> 30) };
	struct iovec to = { (void *)(uintptr_t)x[code >> 5 & 31], from.iov_len };

	x[code >> 16 & 31] = 0;
	*pc += 4;
	if (process_vm_writev(thread->tid, &from, 1, &to, 1, 0) < 0 ||
	    ptrace(PTRACE_SETREGSET, thread->tid, NT_PRSTATUS, registers))
		err(1, "cannot pass an exclusive store");
}
#endif

static void push(struct thread *thread, struct true_frame frame)
{
	if (vec_push(&thread->callers, frame))
		errx(1, "out of memory");
}

static bool is_back_at_caller(const struct thread *thread, bool interrupted)
{
	if (!thread->callers.len)
		return false;

	const struct true_frame *frame = &thread->callers.at[thread->callers.len - 1];

	return (frame->kind == TRUE_INTERRUPTED) == interrupted && frame->pc == thread->regs.pc &&
	       frame->sp == thread->regs.r[TRUTH_SP];
}

/* longjmp() and exceptions go on in a frame further up, whose callees are then gone. */
static bool drop_abandoned_frames(struct thread *thread)
{
	uint64_t sp = thread->regs.r[TRUTH_SP];
	size_t *count = &thread->callers.len;

	if (!*count || thread->callers.at[*count - 1].sp >= sp)
		return false;
	while (*count && thread->callers.at[*count - 1].sp <= sp)
		--*count;
	return true;
}

void thread_update(struct thread *thread)
{
	struct true_frame before = { TRUE_INTERRUPTED, thread->regs.pc, thread->regs.r[TRUTH_SP] };
	uint64_t words[34];
	struct iovec io = { words, sizeof(words) };

	if (ptrace(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, &io))
		err(1, "cannot read the registers");
	pass_exclusive_store(thread, &io);
	regs_from_kernel(&thread->regs, words);
	thread->landed = false;
	if (thread->entering_handler) {
		push(thread, before);
		push(thread, caller(thread, TRUE_TRAMPOLINE));
	} else if (thread->regs.pc == before.pc && thread->regs.r[TRUTH_SP] == before.sp) {
		return; /* a repeating instruction, or a stop with no step */
	} else if (is_call(thread->code)) {
		push(thread, caller(thread, TRUE_CALL));
	} else if ((is_return(thread->code) && is_back_at_caller(thread, false)) ||
		   (thread_at_syscall(thread) && is_back_at_caller(thread, true))) {
		thread->callers.len--;
	} else if (is_return(thread->code) || is_indirect_jump(thread->code)) {
		thread->landed = drop_abandoned_frames(thread);
		if (!thread->landed && is_return(thread->code))
			errx(1, "lost track at %#lx: a return that matches no call", before.pc);
	}
	thread->entering_handler = false;
	thread_read(thread, thread->regs.pc, thread->code, sizeof(thread->code));
}
