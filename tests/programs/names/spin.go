// Spends its time in a method and in a function whose name looks like a piece of main.
package main

import "time"

type counter struct{ n uint64 }

//go:noinline
func (c *counter) step() {
	for i := uint64(0); i < 100000; i++ {
		c.n += i ^ c.n>>3
	}
}

//go:noinline
func cold(c *counter) {
	c.step()
}

func main() {
	var c counter
	for start := time.Now(); time.Since(start) < 400*time.Millisecond; {
		cold(&c)
	}
}
