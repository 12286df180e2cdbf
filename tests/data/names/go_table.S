/*
 * A Go 1.20 function table of two functions, small enough to seed a fuzzer.
 * gcc -nostdlib -static -Wl,-n,-Ttext=0x1000,--build-id=none -s -o go_table go_table.S
 */
	.text
	.globl _start
_start:	.fill 0x30, 1, 0x90

	.section .gopclntab, "a"
	.balign 8
header:	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 2, 1, _start
	.quad names - header, units - header, files - header, values - header, index - header
names:	.asciz "main.work"
exit:	.asciz "runtime.goexit"
	.balign 4
units:	.long 0
files:	.asciz "/src/main.go"
values:	.byte 0
sp:	.byte 2, 4, 48, 0x1b, 47, 1, 0	/* 0 for 4 bytes, then 24, and 0 for the last byte */
file:	.byte 2, 0x20, 0
line:	.byte 22, 4, 4, 0x1c, 0		/* 10, then 12 */
	.balign 8
index:	.long 0, first - index, 0x20, second - index, 0x30, 0
first:	.long 0, 0, 0, 0, sp - values, file - values, line - values, 0, 0, 10
	.byte 0, 0, 0, 0
second:	.long 0x20, exit - names, 0, 0, 0, 0, 0, 0, 0, 1
	.byte 8, 5, 0, 0
