#include "size/aarch64_walk.h"

void walk_note(struct walk *w, const struct value *value, uint64_t offset, enum ref_kind kind,
	       unsigned width)
{
	struct ref ref = { value->addr + offset, w->addr + w->now.at * 4, value->section,
			   (uint8_t)(value->indexed && kind != REF_POSSIBLE ? REF_INDEXED : kind),
			   (uint8_t)width };

	if (value->known && vec_push(w->out, ref))
		w->err = -ENOMEM;
}

void walk_escape(struct walk *w, unsigned reg, enum ref_kind kind)
{
	walk_note(w, &w->now.regs[reg], 0, kind, 0);
	w->now.regs[reg].unused = false;
}

void walk_set(struct walk *w, unsigned reg, struct value value)
{
	value.unused = value.new_on_path = true;
	if (reg != REG_SP)
		w->now.regs[reg] = value;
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
		if (key && u64map_put(&w->reloaded, key, w))
			w->err = -ENOMEM;
		walk_set(w, reg,
			 slot < SPILL_SLOTS ? now->spills[slot].value : (struct value){ 0 });
		return;
	}
	bool may_be_spill = key && now->regs[reg].known && !now->regs[reg].moved;
	if (may_be_spill && vec_push(&w->frame_stores, (struct frame_store){ key, w->out->len }))
		w->err = -ENOMEM;
	walk_escape(w, reg, may_be_spill ? REF_POSSIBLE : REF_ADDRESS);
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
			walk_forget(w, rt);
		return;
	}
	struct access access = decode_access(insn);
	struct value base = take(w, rn);
	if (access.is_indexed && !base.known && bits(insn, 12, 4) == 6) /* [Xn, Xm], unscaled */
		base = take(w, rm);
	if (base.indexed && (int64_t)access.offset < 0) /* table[i - 1] */
		access.offset = 0;
	walk_note(w, &base, access.offset, access.is_indexed ? REF_INDEXED : REF_EXACT,
		  access.width);
	if (access.is_pair) /* its halves may be two variables */
		walk_note(w, &base, access.offset + access.width, REF_EXACT, access.width);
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
	walk_set(w, bits(insn, 0, 5), value);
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
		walk_escape(w, rn, REF_ADDRESS);
		walk_escape(w, rm, REF_ADDRESS);
	} else if ((insn & 0xdf000000) == 0xcb000000) { /* SUB, CMP */
		walk_escape(w, rn, REF_BOUND);
		walk_escape(w, rm, REF_BOUND);
	} else if ((insn & 0x1fe00000) == 0x1a400000) { /* CCMP writes no register */
		return;
	}
	walk_set(w, rd, value);
}

static void step_vector(struct walk *w, uint32_t insn)
{
	bool converts = (insn & 0x5f20fc00) == 0x1e200000,
	     copies = (insn & 0x9fe08400) == 0x0e000400;
	unsigned conversion = bits(insn, 16, 3), copy = bits(insn, 11, 4);

	if ((converts && conversion == 7) ||
	    (copies && (copy == 1 || copy == 3))) /* FMOV, DUP, INS */
		walk_escape(w, bits(insn, 5, 5), REF_ADDRESS);
	else if ((converts && conversion != 2 && conversion != 3) || (copies && copy >= 5))
		walk_forget(w, bits(insn, 0, 5));
}

void walk_step_plain(struct walk *w, uint32_t insn)
{
	if (is_memory(insn))
		step_memory(w, insn);
	else if ((insn & 0x1c000000) == 0x10000000)
		step_immediate(w, insn);
	else if ((insn & 0x0e000000) == 0x0a000000)
		step_register(w, insn);
	else if ((insn & 0x0e000000) == 0x0e000000)
		step_vector(w, insn);
}

unsigned walk_access_bytes(uint32_t insn)
{
	return decode_access(insn).width;
}
