// Usage: records SECONDS. Goroutines encode, decode and sort records, and keep the collector busy.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"sort"
	"time"
)

type record struct {
	Name     string
	Children []record
}

func tree(depth, seed int) record {
	node := record{Name: fmt.Sprint("node", seed*7919%1000)}
	for i := 0; depth > 0 && i < 3; i++ {
		node.Children = append(node.Children, tree(depth-1, seed*3+i))
	}
	sort.Slice(node.Children, func(a, b int) bool {
		return node.Children[a].Name < node.Children[b].Name
	})
	return node
}

func roundTrip(seed int, done chan<- error) {
	text, err := json.Marshal(tree(6, seed))
	if err == nil {
		err = json.Unmarshal(text, new(record))
	}
	done <- err
}

func main() {
	duration, err := time.ParseDuration(os.Args[1] + "s")
	done := make(chan error)
	for seed, end := 0, time.Now().Add(duration); err == nil && time.Now().Before(end); seed++ {
		go roundTrip(seed, done)
		err = <-done
	}
	if err != nil {
		panic(err)
	}
}
