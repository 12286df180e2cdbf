// Each argument but the last names a known chain of calls. The last is the CPU time for each.
package main

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

var (
	sink int
	kept [64]*node
)

type node struct{ left, right *node }

// These are so short that most samples fall in a prologue or an epilogue.

//go:noinline
func three(n int) int { return n * 3 }

//go:noinline
func two(n int) int { return three(n) + 2 }

//go:noinline
func one(n int) int { return two(n) + 1 }

//go:noinline
func calls() {
	for i := 0; i < 100000; i++ {
		sink += one(i)
	}
}

//go:noinline
func clock() {
	for i := 0; i < 10000; i++ {
		sink += time.Now().Nanosecond()
	}
}

// The work is done on the system stack.
//
//go:noinline
func system() {
	var callers [32]uintptr
	for i := 0; i < 1000; i++ {
		sink += runtime.Callers(0, callers[:])
	}
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + 1
}

//go:noinline
func grower(done chan int) { done <- descend(300) }

//go:noinline
func grow() {
	done := make(chan int)
	for i := 0; i < 100; i++ {
		go grower(done)
		sink += <-done
		if i == 0 {
			runtime.GC()
		}
	}
}

//go:noinline
func tree(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{tree(depth - 1), tree(depth - 1)}
}

//go:noinline
func garbage() {
	for i := range kept {
		kept[i] = tree(11)
	}
}

//go:noinline
func rescue() {
	for i := 0; i < 100000; i++ {
		sink += three(i)
	}
	_ = recover()
}

// With no frame, it faults at its first instruction.
//
//go:noinline
func fault(at *node) *node { return at.left }

//go:noinline
func panics() {
	defer rescue()
	kept[0] = fault(nil)
}

var chains = map[string]func(){
	"calls": calls, "clock": clock, "system": system, "grow": grow, "garbage": garbage,
	"panics": panics,
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func main() {
	last := len(os.Args) - 1
	seconds, _ := strconv.ParseFloat(os.Args[last], 64)
	for _, name := range os.Args[1:last] {
		for end := cpuSeconds() + seconds; cpuSeconds() < end; {
			chains[name]()
		}
	}
}
