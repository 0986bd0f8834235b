package main

import "runtime/debug"

const (
	// wholeProcessFrom is the least --memory-budget, in MiB, that the whole process fits in.
	wholeProcessFrom = 128
	// outsideHeap is about how many MiB the program and the store's caches take.
	outsideHeap = 52
	// inFlight is about how many MiB of heap are live whatever the windows hold.
	inFlight = 12
)

// limitMemory holds the process to --memory-budget. It must come before anything
// is opened, so that the limit also covers reading the store and closing it.
func (r *run) limitMemory() {
	if budget := int64(r.memoryMiB); budget >= wholeProcessFrom {
		before := debug.SetMemoryLimit(-1)
		debug.SetMemoryLimit(min(before, (budget-outsideHeap)<<20))
		r.onClose(func() error { debug.SetMemoryLimit(before); return nil })
	}
}

// windowsBudget returns the windows' part of --memory-budget, in bytes. That is
// half of what is free, since the garbage collector needs the rest.
func (r *run) windowsBudget() int64 {
	budget := int64(r.memoryMiB)
	return min(budget, (max(budget, wholeProcessFrom)-outsideHeap-inFlight)/2) << 20
}
