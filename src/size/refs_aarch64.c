/*
 * On AArch64, compilers reach many static variables from one relocated "anchor" address, and the
 * offsets are plain immediates in later instructions. So this follows addresses through registers
 * and spill slots, along each path of a function, and notes where they are used. One path to an
 * instruction is enough: if it uses an anchor, every path has left that anchor in the register.
 */
#include <string.h>

#include "size/refs.h"

#define REG_SP 31 /* or the zero register */
#define REG_FP 29
#define ARGUMENT_REGS 8
#define SPILL_SLOTS 8
#define MAX_PENDING_PATHS 16384
#define MAX_COMPUTED_JUMPS 256
#define MAX_STEPS_PAST_JOIN 48
#define NOP 0xd503201f

struct value {
	uint64_t addr;
	uint32_t section;
	bool known;
	bool indexed; /* something unknown was added */
	bool moved; /* a constant was added, so it is no longer the bare anchor */
	bool unused; /* since it was put in this register */
	bool new_on_path; /* other paths to here have not seen it */
};

struct state {
	size_t at; /* the number of the next instruction */
	struct value regs[32];
	struct {
		uint64_t key; /* base register and offset */
		struct value value;
	} spills[SPILL_SLOTS];
	unsigned next_spill;
};

struct walk {
	const struct image *image;
	const uint8_t *code;
	uint64_t addr;
	size_t count;
	bool *visited;
	struct state now;
	VEC(struct state) pending, computed_jumps;
	struct value kept_across_calls[32]; /* what a landing pad may find */
	refs *out;
	int err;
};

static uint32_t bits(uint32_t insn, unsigned low, unsigned count)
{
	return insn >> low & ((1U << count) - 1);
}

static uint64_t signed_bits(uint32_t insn, unsigned low, unsigned count)
{
	uint64_t sign = UINT64_C(1) << (count - 1);

	return (bits(insn, low, count) ^ sign) - sign;
}

static uint32_t insn_at(const uint8_t *code, size_t index)
{
	uint32_t insn;

	memcpy(&insn, code + index * sizeof(insn), sizeof(insn));
	return insn;
}

static void note(struct walk *w, const struct value *value, uint64_t offset, enum ref_kind kind,
		 unsigned width)
{
	struct ref ref = { value->addr + offset, w->addr + w->now.at * 4, value->section,
			   (uint8_t)(value->indexed && kind != REF_POSSIBLE ? REF_INDEXED : kind),
			   (uint8_t)width };

	if (value->known && vec_push(w->out, ref))
		w->err = -ENOMEM;
}

/* The address in `reg` goes where we cannot follow it. */
static void escape(struct walk *w, unsigned reg, enum ref_kind kind)
{
	note(w, &w->now.regs[reg], 0, kind, 0);
	w->now.regs[reg].unused = false;
}

static void set(struct walk *w, unsigned reg, struct value value)
{
	value.unused = value.new_on_path = true;
	if (reg != REG_SP)
		w->now.regs[reg] = value;
}

static void forget(struct walk *w, unsigned reg)
{
	w->now.regs[reg].known = false;
}

static struct value take(struct walk *w, unsigned reg)
{
	w->now.regs[reg].unused = false;
	return w->now.regs[reg];
}

/* Loads or stores general register `reg`. `key` is not 0 for a slot in the stack frame. */
static void transfer(struct walk *w, unsigned reg, bool is_load, uint64_t key)
{
	struct state *now = &w->now;
	unsigned slot = 0;

	while (slot < SPILL_SLOTS && !(key && now->spills[slot].key == key))
		slot++;
	if (is_load) {
		set(w, reg, slot < SPILL_SLOTS ? now->spills[slot].value : (struct value){ 0 });
		return;
	}
	escape(w, reg, key && !now->regs[reg].moved ? REF_POSSIBLE : REF_ADDRESS);
	if (slot == SPILL_SLOTS && key && now->regs[reg].known)
		slot = now->next_spill++ % SPILL_SLOTS;
	if (slot < SPILL_SLOTS) {
		now->spills[slot].key = key;
		now->spills[slot].value = now->regs[reg];
	}
}

struct access {
	uint64_t offset, writeback;
	unsigned width; /* of one register */
	bool is_load, is_pair, is_indexed;
};

static struct access decode_single(uint32_t insn)
{
	unsigned opc = bits(insn, 22, 2), vector = bits(insn, 26, 1);
	struct access access = { .width = vector && opc & 2 ? 16 : 1U << bits(insn, 30, 2),
				 .is_load = opc != 0 };

	if (bits(insn, 24, 1)) {
		access.offset = (uint64_t)bits(insn, 10, 12) * access.width;
	} else if (bits(insn, 21, 1)) { /* a register offset, or an atomic operation */
		access.is_indexed = bits(insn, 10, 2) == 2;
		access.is_load |= !access.is_indexed;
	} else {
		uint64_t imm = signed_bits(insn, 12, 9);

		access.offset = bits(insn, 10, 2) == 1 ? 0 : imm;
		access.writeback = bits(insn, 10, 1) ? imm : 0;
	}
	return access;
}

static struct access decode_access(uint32_t insn)
{
	unsigned opc = bits(insn, 30, 2), vector = bits(insn, 26, 1);
	struct access access = { .is_load = bits(insn, 22, 1) };

	if (bits(insn, 28, 2) == 3)
		return decode_single(insn);
	if (bits(insn, 28, 2) == 2) {
		access.is_pair = true;
		access.width = 4U << (vector ? opc : opc >> 1);
		uint64_t imm = signed_bits(insn, 15, 7) * access.width;
		access.offset = bits(insn, 23, 2) == 1 ? 0 : imm;
		access.writeback = bits(insn, 23, 1) ? imm : 0;
	}
	return access;
}

static void step_memory(struct walk *w, uint32_t insn)
{
	unsigned rt = bits(insn, 0, 5), rn = bits(insn, 5, 5), rm = bits(insn, 16, 5);
	bool vector = bits(insn, 26, 1);

	if ((insn & 0x3b000000) == 0x18000000) { /* a literal: there is no base register */
		if (!vector)
			forget(w, rt);
		return;
	}
	struct access access = decode_access(insn);
	struct value base = take(w, rn);
	if (access.is_indexed && !base.known && bits(insn, 12, 4) == 6) /* [Xn, Xm], unscaled */
		base = take(w, rm);
	note(w, &base, access.offset, access.is_indexed ? REF_INDEXED : REF_EXACT, access.width);
	if (access.is_pair) /* its halves may be two variables */
		note(w, &base, access.offset + access.width, REF_EXACT, access.width);
	w->now.regs[rn].addr += access.writeback;
	if (vector)
		return;

	bool in_frame = (rn == REG_SP || rn == REG_FP) && !access.is_indexed && !access.writeback;
	uint64_t key = access.offset << 8 | rn;
	transfer(w, rt, access.is_load, in_frame ? key : 0);
	if (access.is_pair)
		transfer(w, bits(insn, 10, 5), access.is_load,
			 in_frame ? key + (access.width << 8) : 0);
}

static void step_immediate(struct walk *w, uint32_t insn)
{
	struct value value = { 0 };

	if ((insn & 0xbf800000) == 0x91000000) { /* ADD or SUB, 64 bits */
		uint64_t imm = (uint64_t)bits(insn, 10, 12) << (bits(insn, 22, 1) * 12);

		value = take(w, bits(insn, 5, 5));
		value.addr += bits(insn, 30, 1) ? -imm : imm;
		value.moved |= imm != 0;
	}
	set(w, bits(insn, 0, 5), value);
}

static void step_register(struct walk *w, uint32_t insn)
{
	unsigned rd = bits(insn, 0, 5), rn = bits(insn, 5, 5), rm = bits(insn, 16, 5);
	struct value value = { 0 };

	if ((insn & 0xffe0ffe0) == 0xaa0003e0) { /* MOV */
		value = take(w, rm);
	} else if ((insn & 0xff000000) == 0x8b000000) { /* ADD */
		value = take(w, w->now.regs[rn].known ? rn : rm);
		value.indexed = true;
	} else if ((insn & 0xff608000) == 0x9b000000 ||
		   (insn & 0xff608000) == 0x9b200000) { /* MADD */
		value = take(w, bits(insn, 10, 5));
		value.indexed = true;
	} else if ((insn & 0xffe00c00) == 0x9a800000) { /* CSEL */
		escape(w, rn, REF_ADDRESS);
		escape(w, rm, REF_ADDRESS);
	} else if ((insn & 0xdf000000) == 0xcb000000) { /* SUB, CMP */
		escape(w, rn, REF_BOUND);
		escape(w, rm, REF_BOUND);
	} else if ((insn & 0x1fe00000) == 0x1a400000) { /* CCMP writes no register */
		return;
	}
	set(w, rd, value);
}

static void step_vector(struct walk *w, uint32_t insn)
{
	bool converts = (insn & 0x5f20fc00) == 0x1e200000,
	     copies = (insn & 0x9fe08400) == 0x0e000400;
	unsigned conversion = bits(insn, 16, 3), copy = bits(insn, 11, 4);

	if ((converts && conversion == 7) ||
	    (copies && (copy == 1 || copy == 3))) /* FMOV, DUP, INS */
		escape(w, bits(insn, 5, 5), REF_ADDRESS);
	else if ((converts && conversion != 2 && conversion != 3) || (copies && copy >= 5))
		forget(w, bits(insn, 0, 5));
}

/* A callee that the compiler can see may leave any register but the result alone. */
static void step_call(struct walk *w)
{
	for (unsigned reg = 0; reg < ARGUMENT_REGS; reg++)
		escape(w, reg, w->now.regs[reg].unused ? REF_ADDRESS : REF_POSSIBLE);
	forget(w, 0);
	for (unsigned reg = 19; reg < REG_FP; reg++) {
		if (w->now.regs[reg].known)
			w->kept_across_calls[reg] = w->now.regs[reg];
	}
}

static void fork_path(struct walk *w, size_t target)
{
	if (target >= w->count || w->pending.len >= MAX_PENDING_PATHS)
		return;
	if (vec_push(&w->pending, w->now))
		w->err = -ENOMEM;
	else
		w->pending.at[w->pending.len - 1].at = target;
}

/* Returns the next instruction; one past the function's end if the path ends. */
static size_t step_branch(struct walk *w, uint32_t insn, bool first_visit)
{
	size_t at = w->now.at;

	if ((insn & 0xfc000000) == 0x14000000) { /* B */
		size_t target = at + signed_bits(insn, 0, 26);

		if (target < w->count && !image_reloc_at(w->image, w->addr + at * 4))
			return target;
		step_call(w);
		return w->count;
	}
	if ((insn & 0xfc000000) == 0x94000000 || (insn & 0xfe600000) == 0xd6200000) { /* BL, BLR */
		step_call(w);
	} else if ((insn & 0xfe600000) == 0xd6400000) { /* RET */
		for (unsigned reg = 0; reg < 2; reg++)
			escape(w, reg, w->now.regs[reg].unused ? REF_ADDRESS : REF_POSSIBLE);
		return w->count;
	} else if ((insn & 0xfe600000) == 0xd6000000) { /* BR: a switch, or a tail call */
		if (first_visit && w->computed_jumps.len < MAX_COMPUTED_JUMPS &&
		    vec_push(&w->computed_jumps, w->now))
			w->err = -ENOMEM;
		if (bits(insn, 5, 5) == 16 || bits(insn, 5, 5) == 17)
			step_call(w);
		return w->count;
	} else if ((insn & 0xfff00000) == 0xd5300000) { /* MRS */
		forget(w, bits(insn, 0, 5));
	} else if (first_visit && (insn & 0x7e000000) == 0x36000000) { /* TBZ, TBNZ */
		fork_path(w, at + signed_bits(insn, 5, 14));
	} else if (first_visit && ((insn & 0x7e000000) == 0x34000000 || insn >> 24 == 0x54)) {
		fork_path(w, at + signed_bits(insn, 5, 19)); /* CBZ, CBNZ, B.cond */
	}
	return at + 1;
}

static bool is_memory(uint32_t insn)
{
	return (insn & 0x0a000000) == 0x08000000;
}

/* Whether a relocation finishes an address in its instruction's destination register. */
static bool completes_address(uint32_t type)
{
	switch (type) {
	case R_AARCH64_ADD_ABS_LO12_NC:
	case R_AARCH64_ADR_PREL_LO21:
	case R_AARCH64_LD64_GOT_LO12_NC:
	case R_AARCH64_LD64_GOTPAGE_LO15:
	case R_AARCH64_GOT_LD_PREL19:
	case R_AARCH64_MOVW_UABS_G0_NC:
	case R_AARCH64_TLSLE_ADD_TPREL_LO12:
	case R_AARCH64_TLSLE_ADD_TPREL_LO12_NC:
	case R_AARCH64_TLSLE_MOVW_TPREL_G0_NC:
	case R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC:
	case R_AARCH64_TLSDESC_CALL:
		return true;
	default:
		return false;
	}
}

/* Returns whether the instruction is dealt with. */
static bool step_relocated(struct walk *w, uint32_t insn, const struct image_reloc *reloc)
{
	const struct image_symbol *symbol = data_symbol(w->image, reloc);
	bool completes = completes_address(reloc->type);
	bool is_literal = reloc->type == R_AARCH64_LD_PREL_LO19;

	if (!symbol)
		return false;
	struct value value = { .addr = symbol->addr, .section = symbol->section, .known = true };
	bool accesses = is_memory(insn) && !completes && reloc->type != R_AARCH64_TLSDESC_LD64_LO12;
	unsigned width = !accesses    ? 0
			 : is_literal ? 4U << bits(insn, 30, 2)
				      : decode_access(insn).width;

	if (!symbol->is_base)
		note(w, &value, 0, REF_EXACT, reloc->addend ? 0 : width);
	else if (accesses)
		note(w, &value, reloc->addend, REF_EXACT, width);
	if (!completes) {
		if (!is_literal)
			forget(w, bits(insn, accesses ? 5 : 0, 5));
		return !accesses;
	}
	value.addr += reloc->addend;
	/* In an object's mergeable section there are no anchors. */
	if (symbol->is_base && w->image->sections.at[symbol->section].entry_bytes)
		note(w, &value, 0, REF_EXACT, 0);
	else if (symbol->is_base)
		note(w, &value, 0, REF_POSSIBLE, 0);
	value.known = symbol->is_base;
	set(w, reloc->type == R_AARCH64_TLSDESC_CALL ? 0 : bits(insn, 0, 5), value);
	return true;
}

static size_t step(struct walk *w, bool first_visit)
{
	uint32_t insn = insn_at(w->code, w->now.at);
	const struct image_reloc *reloc = image_reloc_at(w->image, w->addr + w->now.at * 4);

	if (reloc && first_visit && step_relocated(w, insn, reloc))
		return w->now.at + 1;
	if ((insn & 0x1c000000) == 0x14000000)
		return step_branch(w, insn, first_visit);
	if (is_memory(insn))
		step_memory(w, insn);
	else if ((insn & 0x1c000000) == 0x10000000)
		step_immediate(w, insn);
	else if ((insn & 0x0e000000) == 0x0a000000)
		step_register(w, insn);
	else if ((insn & 0x0e000000) == 0x0e000000)
		step_vector(w, insn);
	return w->now.at + 1;
}

/* Where paths join, keeps what only this one brings, as in f(c ? &a : &b). False if that is none.
 */
static bool keep_news(struct state *state)
{
	bool any = false;

	for (size_t reg = 0; reg < ARRAY_LEN(state->regs); reg++) {
		struct value *value = &state->regs[reg];

		value->known &= value->new_on_path && value->unused;
		any |= value->known;
	}
	memset(state->spills, 0, sizeof(state->spills));
	return any;
}

static void follow_path(struct walk *w)
{
	for (size_t reg = 0; reg < ARRAY_LEN(w->now.regs); reg++)
		w->now.regs[reg].new_on_path = false;
	while (w->now.at < w->count && !w->visited[w->now.at]) {
		w->visited[w->now.at] = true;
		w->now.at = step(w, true);
	}
	if (!keep_news(&w->now))
		return;
	for (int i = 0; i < MAX_STEPS_PAST_JOIN && w->now.at < w->count; i++)
		w->now.at = step(w, false);
}

/* No branch leads here, so it is a case of the nearest switch above, or else a landing pad. */
static void start_unreached(struct walk *w, size_t at)
{
	const struct state *nearest = NULL;

	for (size_t i = 0; i < w->computed_jumps.len; i++) {
		const struct state *jump = &w->computed_jumps.at[i];

		if (jump->at < at && (!nearest || jump->at > nearest->at))
			nearest = jump;
	}
	w->now = nearest ? *nearest : (struct state){ 0 };
	w->now.at = at;
	for (size_t reg = 0; reg < ARRAY_LEN(w->now.regs); reg++) {
		if (!w->now.regs[reg].known)
			w->now.regs[reg] = w->kept_across_calls[reg];
	}
}

static int scan(const struct image *image, const struct image_section *section, uint64_t addr,
		uint64_t bytes, refs *out)
{
	struct walk w = { .image = image,
			  .code = section_bytes_at(section, addr),
			  .addr = addr,
			  .count = bytes / 4,
			  .visited = calloc(bytes / 4 + 1, sizeof(bool)),
			  .out = out };

	if (!w.visited)
		return -ENOMEM;
	for (size_t at = 0; at < w.count && !w.err; at++) {
		if (w.visited[at] || insn_at(w.code, at) == NOP)
			continue;
		start_unreached(&w, at);
		follow_path(&w);
		while (w.pending.len) {
			w.now = w.pending.at[--w.pending.len];
			follow_path(&w);
		}
	}
	vec_free(&w.pending);
	vec_free(&w.computed_jumps);
	free(w.visited);
	return w.err;
}

static size_t trim_padding(const uint8_t *code, size_t len)
{
	size_t count = len / 4;

	while (count && (insn_at(code, count - 1) == NOP || !insn_at(code, count - 1)))
		count--;
	return count * 4;
}

static bool is_relative(uint32_t type)
{
	return type == R_AARCH64_PREL32 || type == R_AARCH64_PREL64;
}

const struct size_arch size_aarch64 = { scan, trim_padding, is_relative };
