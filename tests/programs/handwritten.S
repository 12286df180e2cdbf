/* x86-64 functions that call `leaf` from frames that compilers do not make. */
#define FUNCTION(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name

	.text
FUNCTION(cfa_in_rbx)
	.cfi_startproc
	push %rbx
	.cfi_def_cfa_offset 16
	.cfi_offset rbx, -16
	mov %rsp, %rbx
	.cfi_def_cfa_register rbx
	and $-256, %rsp
	call leaf
	mov %rbx, %rsp
	.cfi_def_cfa_register rsp
	pop %rbx
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
END(cfa_in_rbx)

FUNCTION(cfa_by_expression)
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register rax
	sub $64, %rsp
	and $-64, %rsp
	mov %rax, 16(%rsp)
	.cfi_escape 0x0f, 5, 0x77, 16, 0x06, 0x23, 8 /* *(rsp + 16) + 8 */
	call leaf
	mov 16(%rsp), %rsp
	.cfi_def_cfa rsp, 8
	ret
	.cfi_endproc
END(cfa_by_expression)

FUNCTION(no_cfi)
	push %rbp
	push %rbx
	sub $40, %rsp
	lea no_cfi(%rip), %rbp /* no frame pointer, and a decoy where one would lead */
	mov %rbp, (%rsp)
	call leaf
	add $40, %rsp
	pop %rbx
	pop %rbp
	ret
END(no_cfi)

/* Its table still says that rbp is saved, in a slot that is by now below SP. */
FUNCTION(after_pop)
	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	pop %rbp
	.cfi_def_cfa_offset 8
	mov $300000000, %ecx
1:	dec %ecx
	jnz 1b
	ret
	.cfi_endproc
END(after_pop)

	.section .note.GNU-stack, "", @progbits
