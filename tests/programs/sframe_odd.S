/* Right CFI that some assembler turns into wrong SFrame rows. Each calls spin() under such a row. */
#define FUNCTION(name) .globl name; .type name, @function; .p2align 4; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define GROW(bytes) sub $(bytes), %rsp; .cfi_adjust_cfa_offset bytes

	.text
FUNCTION(cfa_in_rbx)
	push %rbx
	.cfi_def_cfa_offset 16
	.cfi_offset rbx, -16
	mov %rsp, %rbx
	.cfi_def_cfa_register rbx
	sub $256, %rsp
	and $-64, %rsp
	call spin
	mov %rbx, %rsp
	.cfi_def_cfa_register rsp
	pop %rbx
	.cfi_def_cfa_offset 8
	.cfi_restore rbx
	ret
END(cfa_in_rbx)

/* In the next two, the usual slot holds an address that follows a call, yet is not the caller. */
FUNCTION(ra_in_register)
	push %rbx
	.cfi_def_cfa_offset 16
	.cfi_offset rbx, -16
	mov 8(%rsp), %rbx
	.cfi_register rip, rbx
	lea decoy_return(%rip), %rax
	mov %rax, 8(%rsp)
	call spin
	mov %rbx, 8(%rsp)
	.cfi_offset rip, -8
	pop %rbx
	.cfi_def_cfa_offset 8
	.cfi_restore rbx
	ret
END(ra_in_register)

FUNCTION(ra_moved)
	push (%rsp)
	.cfi_def_cfa_offset 16
	.cfi_offset rip, -16
	lea decoy_return(%rip), %rax
	mov %rax, 8(%rsp)
	call spin
	mov (%rsp), %rax
	mov %rax, 8(%rsp)
	.cfi_offset rip, -8
	GROW(-8)
	ret
END(ra_moved)

/* Never runs. Its frame is as large as small_frame()'s, so a walk through it ends well. */
FUNCTION(decoy)
	GROW(8)
	call spin
decoy_return:
	GROW(-8)
	ret
END(decoy)

FUNCTION(fp_in_register)
	push %rbx
	.cfi_def_cfa_offset 16
	.cfi_offset rbx, -16
	mov %rbp, %rbx
	.cfi_register rbp, rbx
	xor %ebp, %ebp
	call spin
	mov %rbx, %rbp
	.cfi_restore rbp
	pop %rbx
	.cfi_def_cfa_offset 8
	.cfi_restore rbx
	ret
END(fp_in_register)

FUNCTION(fp_same_value)
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	nop
	.cfi_same_value rbp
	movq $0, (%rsp)
	call spin
	GROW(-8)
	ret
END(fp_same_value)

FUNCTION(nested_state)
	GROW(8)
	.cfi_remember_state
	GROW(16)
	.cfi_remember_state
	GROW(16)
	add $16, %rsp
	.cfi_restore_state
	call spin
	add $16, %rsp
	.cfi_restore_state
	call spin
	GROW(-8)
	ret
END(nested_state)

	.section .note.GNU-stack, "", @progbits
