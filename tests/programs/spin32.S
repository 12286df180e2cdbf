/* A 32-bit x86 program that needs no libraries: it counts down, and exits. */
	.globl _start
_start:	mov $400000000, %ecx
1:	dec %ecx
	jnz 1b
	mov $1, %eax
	xor %ebx, %ebx
	int $0x80
