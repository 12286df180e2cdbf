// Writes the Go runtime's own profiles of itself: cpu.pb.gz and heap.pb.gz, in the current folder.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"
)

var sum uint64
var kept [][]byte

func mix(n uint64) uint64 { return n*n ^ n>>3 }

//go:noinline
func descend(depth int) {
	if depth > 0 {
		descend(depth - 1)
		return
	}
	for n := uint64(0); n < 1e6; n++ {
		sum += mix(n + sum)
	}
}

//go:noinline
func allocate() {
	for i := 0; i < 64; i++ {
		block := make([]byte, 1<<16)
		if i%4 == 0 {
			kept = append(kept, block)
		}
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name)
	check(err)
	return file
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano())
}

func main() {
	runtime.MemProfileRate = 1
	allocate()
	runtime.GC()
	check(pprof.WriteHeapProfile(create("heap.pb.gz")))

	check(pprof.StartCPUProfile(create("cpu.pb.gz")))
	for cpuTime() < 400*time.Millisecond {
		descend(3)
	}
	pprof.StopCPUProfile()
}
