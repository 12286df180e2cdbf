// Known chains that cross between Go and C. The arguments are a chain's name and its CPU time.
package main

/*
#cgo CFLAGS: -O2
#include <pthread.h>
#include <time.h>

void goInner(int depth);

static inline double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

// It overwrites the register in which Go keeps its goroutine.
__attribute__((noinline)) static void c_leaf(void)
{
	for (volatile int i = 0; i < 300000; i++)
#ifdef __x86_64__
		__asm__ volatile("xor %%r14d, %%r14d" ::: "r14");
#else
		__asm__ volatile("mov x28, #0" ::: "x28");
#endif
}

// Its frame has no fixed size, so it is found through the frame pointer.
__attribute__((noinline)) static void c_middle(int depth)
{
	char room[depth + 100];

	__asm__ volatile("" : : "r"(room) : "memory");
	if (depth)
		goInner(depth - 1);
	else
		c_leaf();
}

static void *c_thread(void *unused)
{
	for (int i = 0; i < 10; i++)
		c_middle(1);
	return unused;
}

static inline void run_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, c_thread, NULL);
	pthread_join(thread, NULL);
}
*/
import "C"

import (
	"os"
	"strconv"
)

var sink int

//go:noinline
func goLeaf() {
	for i := 0; i < 300000; i++ {
		sink += i
	}
}

//export goInner
func goInner(depth C.int) {
	goLeaf()
	C.c_middle(depth)
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[2], 64)
	for float64(C.cpu_seconds()) < seconds {
		switch os.Args[1] {
		case "call":
			C.c_middle(0)
		case "callbacks":
			C.c_middle(2)
		case "thread":
			C.run_thread()
		}
	}
}
