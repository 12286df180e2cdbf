/* Decodes as much of x86-64 as it takes to follow a function's use of its stack: the length of
 * every instruction, and the meaning of those that branch or that move whole registers. */
#include <string.h>

#include "unwind/instruction.h"

enum { RBP = 6, RSP = 7, SCRATCH = 31, NO_BASE = -1 };

/*
 * What follows each opcode. `.` nothing; `b`, `z` an immediate of 1 byte, or of 2 or 4; `v` one
 * as wide as the operand; `o` an address; `m` a ModRM; `B`, `Z` a ModRM, then `b` or `z`; `f`, `F`
 * as `B`, `Z` for `test` only; `x` not an instruction that programs use.
 */
static const char one_byte_forms[256 + 1] = "mmmmbzxxmmmmbzxx"
					    "mmmmbzxxmmmmbzxx"
					    "mmmmbzxxmmmmbzxx"
					    "mmmmbzxxmmmmbzxx"
					    "xxxxxxxxxxxxxxxx"
					    "................"
					    "xxxmxxxxzZbBxxxx"
					    "bbbbbbbbbbbbbbbb"
					    "BZxBmmmmmmmmmmmm"
					    "..........x....."
					    "oooo....bz......"
					    "bbbbbbbbvvvvvvvv"
					    "BBx.xxBZx.xx.bxx"
					    "mmmmxxx.mmmmmmmm"
					    "bbbbxxxxzzxbxxxx"
					    "xxxx..fF..xx..mm";
static const char two_byte_forms[256 + 1] = "mmmmx.xxxxx.xm.B"
					    "mmmmmmmmmmmmmmmm"
					    "xxxxxxxxmmmmmmmm"
					    "x.x.xxxxxxxxxxxx"
					    "mmmmmmmmmmmmmmmm"
					    "mmmmmmmmmmmmmmmm"
					    "mmmmmmmmmmmmmmmm"
					    "BBBBmmm.mmmmmmmm"
					    "zzzzzzzzzzzzzzzz"
					    "mmmmmmmmmmmmmmmm"
					    "xx.mBmmmxxxmBmmm"
					    "mmmmmmmmmxBmmmmm"
					    "mmBmBBBm........"
					    "mmmmmmmmmmmmmmmm"
					    "mmmmmmmmmmmmmmmm"
					    "mmmmmmmmmmmmmmmx";

struct parts {
	const uint8_t *at; /* the next byte */
	unsigned map, opcode; /* map 0: one byte; 1: 0f; 2: 0f 38; 3: 0f 3a */
	unsigned rex;
	bool narrow, short_address, segment, vector;
	bool direct; /* `base` is the operand itself, not its address */
	bool rip_relative;
	unsigned reg; /* ModRM's middle field, as encoded, with its REX bit */
	int base; /* a DWARF number; NO_BASE unless the address is a register plus `offset` */
	int32_t offset;
	int32_t immediate;
};

static unsigned dwarf_number(unsigned encoded)
{
	static const uint8_t low[] = { 0, 2, 1, 3, RSP, RBP, 4, 5 };

	return encoded < 8 ? low[encoded] : encoded;
}

static int32_t take_signed(struct parts *p, unsigned bytes)
{
	int32_t value = 0;

	if (bytes == 1)
		value = (int32_t)(*p->at ^ 0x80) - 0x80;
	else if (bytes == 4)
		memcpy(&value, p->at, sizeof(value));
	p->at += bytes;
	return value;
}

static void take_prefixes(struct parts *p)
{
	static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";

	for (int count = 0; count < 12 && *p->at && strchr(prefixes, *p->at); count++, p->at++) {
		p->narrow |= *p->at == 0x66;
		p->short_address |= *p->at == 0x67;
		p->segment |= *p->at == 0x64 || *p->at == 0x65;
	}
	if ((*p->at & 0xf0) == 0x40)
		p->rex = *p->at++;
}

/* Returns the opcode's form. */
static char take_opcode(struct parts *p)
{
	unsigned first = *p->at++;

	p->vector = first == 0xc5 || first == 0xc4 || first == 0x62;
	if (p->vector) {
		p->map = first == 0xc5 ? 1 : *p->at & 7;
		p->at += first == 0x62 ? 3 : 0xc6 - first;
	} else if (first == 0x0f && (*p->at == 0x38 || *p->at == 0x3a)) {
		p->map = *p->at++ == 0x38 ? 2 : 3;
	} else if (first == 0x0f) {
		p->map = 1;
	} else {
		p->opcode = first;
		return one_byte_forms[first];
	}
	p->opcode = *p->at++;
	if (p->map == 1)
		return two_byte_forms[p->opcode];
	return p->map == 3 ? 'B' : 'm';
}

static void take_modrm(struct parts *p)
{
	unsigned modrm = *p->at++, mod = modrm >> 6, base = modrm & 7;
	bool plain = !p->short_address && !p->segment;

	p->reg = (modrm >> 3 & 7) | (p->rex & 4) << 1;
	p->direct = mod == 3;
	p->rip_relative = mod == 0 && base == 5;
	if (!p->direct && base == 4) {
		plain &= (*p->at >> 3 & 7) == 4 && !(p->rex & 2);
		base = *p->at++ & 7;
	}
	if (mod == 0 && base == 5) {
		take_signed(p, 4);
		return;
	}
	if (mod == 1 || mod == 2)
		p->offset = take_signed(p, mod == 1 ? 1 : 4);
	if (plain || p->direct)
		p->base = (int)dwarf_number(base | (p->rex & 1) << 3);
}

static unsigned immediate_bytes(const struct parts *p, char form)
{
	unsigned operand = p->narrow && !(p->rex & 8) ? 2 : 4;
	bool test = (p->reg & 7) < 2;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'z':
	case 'Z':
		return operand;
	case 'v':
		return p->rex & 8 ? 8 : operand;
	case 'o':
		return p->short_address ? 4 : 8;
	case 'f':
		return test;
	case 'F':
		return test ? operand : 0;
	default:
		return 0;
	}
}

static enum flow flow_of(const struct parts *p)
{
	unsigned op = p->opcode, group = p->reg & 7;

	if (p->vector || p->map > 1)
		return FLOW_NEXT;
	if (p->map ? op == 0x0b : op == 0xcc || op == 0xf4) /* ud2, int3, hlt */
		return FLOW_TRAP;
	if (p->map == 1 && op == 0x1f)
		return FLOW_PADDING;
	if (p->map == 1)
		return (op & 0xf0) == 0x80 ? FLOW_BRANCH : FLOW_NEXT;
	if ((op & 0xf0) == 0x70 || (op & 0xfc) == 0xe0)
		return FLOW_BRANCH;
	if (op == 0xe9 || op == 0xeb)
		return FLOW_JUMP;
	if (op == 0xe8 || (op == 0xff && group == 2))
		return FLOW_CALL;
	if (op == 0xff && group == 4)
		return p->rip_relative ? FLOW_TAIL_CALL : FLOW_INDIRECT_JUMP;
	if (op == 0xff && group > 2 && group != 6)
		return FLOW_STOP;
	if (op == 0x90 && !p->rex)
		return FLOW_PADDING;
	return op == 0xc3 ? FLOW_RETURN : FLOW_NEXT;
}

static void push(struct instruction *out, unsigned reg)
{
	instruction_add(out, EFFECT_STORE, reg, RSP, -8);
	instruction_add(out, EFFECT_ADD, RSP, RSP, -8);
}

static void pop(struct instruction *out, unsigned reg)
{
	instruction_add(out, EFFECT_ADD, RSP, RSP, 8);
	instruction_add(out, EFFECT_LOAD, reg, RSP, -8);
}

static bool add_stack_effects(const struct parts *p, struct instruction *out)
{
	unsigned op = p->opcode, in_opcode = dwarf_number((op & 7) | (p->rex & 1) << 3);

	if ((op & 0xf8) == 0x50) {
		push(out, in_opcode);
	} else if ((op & 0xf8) == 0x58) {
		pop(out, in_opcode);
	} else if (op == 0x68 || op == 0x6a || op == 0x9c || (op == 0xff && (p->reg & 7) == 6)) {
		instruction_add(out, EFFECT_CLOBBER, SCRATCH, 0, 0);
		push(out, SCRATCH);
	} else if (op == 0x8f || op == 0x9d) {
		pop(out, SCRATCH);
	} else if (op == 0xc9) {
		instruction_add(out, EFFECT_ADD, RSP, RBP, 0);
		pop(out, RBP);
	} else if ((op & 0xf8) == 0xb8) {
		instruction_add(out, EFFECT_CLOBBER, in_opcode, 0, 0);
	}
	return out->effect_count > 0;
}

/* Moves, and additions of constants, on all 64 bits. */
static bool add_move_effects(const struct parts *p, struct instruction *out)
{
	unsigned op = p->opcode, reg = dwarf_number(p->reg), base = (unsigned)p->base;
	bool arithmetic = (op == 0x81 || op == 0x83) && p->direct && p->immediate != INT32_MIN;

	if (!(p->rex & 8) || p->base == NO_BASE)
		return false;
	if (op == 0x89 && p->direct)
		instruction_add(out, EFFECT_ADD, base, reg, 0);
	else if (op == 0x89)
		instruction_add(out, EFFECT_STORE, reg, base, p->offset);
	else if (op == 0x8d || op == 0x8b)
		instruction_add(out, op == 0x8d || p->direct ? EFFECT_ADD : EFFECT_LOAD, reg, base,
				p->offset);
	else if (arithmetic && (p->reg & 7) == 0)
		instruction_add(out, EFFECT_ADD, base, base, p->immediate);
	else if (arithmetic && (p->reg & 7) == 5)
		instruction_add(out, EFFECT_ADD, base, base, -p->immediate);
	return out->effect_count > 0;
}

/* The common ways to overwrite a register, among them every way in which code sets SP. */
static void add_clobbers(const struct parts *p, struct instruction *out)
{
	unsigned op = p->opcode;
	bool alu = op < 0x38 && (op & 5) == 1, compare = (p->reg & 7) == 7;
	bool to_reg = (alu && (op & 2)) || op == 0x63 || op == 0x87 || op == 0x8b || op == 0x8d;
	bool to_operand = (alu && !(op & 2)) || ((op == 0x81 || op == 0x83) && !compare) ||
			  op == 0x87 || op == 0x89 || op == 0xc1 || op == 0xc7;

	if (to_reg)
		instruction_add(out, EFFECT_CLOBBER, dwarf_number(p->reg), 0, 0);
	if (to_operand && p->direct)
		instruction_add(out, EFFECT_CLOBBER, (unsigned)p->base, 0, 0);
}

void x86_64_decode(const uint8_t *code, struct instruction *out)
{
	struct parts p = { .at = code, .base = NO_BASE };

	take_prefixes(&p);

	char form = take_opcode(&p);

	if (strchr("mBZfF", form))
		take_modrm(&p);
	p.immediate = take_signed(&p, immediate_bytes(&p, form));
	*out = (struct instruction){ .bytes = (uint8_t)(p.at - code) };
	/* Zeros are a valid addition, but far more often not code. */
	out->flow = form == 'x' || (!code[0] && !code[1]) ? FLOW_STOP : flow_of(&p);
	out->target = (int64_t)out->bytes + p.immediate;
	if (out->flow != FLOW_NEXT || p.vector)
		return;
	if (p.map == 1 && (p.opcode & 0xf0) == 0x40) /* cmov */
		instruction_add(out, EFFECT_CLOBBER, dwarf_number(p.reg), 0, 0);
	else if (p.map == 0 && !add_stack_effects(&p, out) && !add_move_effects(&p, out))
		add_clobbers(&p, out);
}
