package main

import (
	"context"
	"io"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
)

// limitWatcher is a context that notes the process's memory limit when it is first consulted.
type limitWatcher struct {
	context.Context
	once  sync.Once
	limit int64
}

func (w *limitWatcher) Err() error {
	w.once.Do(func() { w.limit = debug.SetMemoryLimit(-1) })
	return w.Context.Err()
}

// What is opened after the limit is set is closed before it is lifted.
func TestTheMemoryBudgetHoldsBeforeTheStoreIsRead(t *testing.T) {
	inScratch(t, "t\n1700000000\n")
	const job = "run in.csv --time t --length 10s --agg count --state state --output out.csv --memory-budget 4096"
	oriel(t, "", job).expect(t, exitDone)
	before, ctx := debug.SetMemoryLimit(-1), &limitWatcher{Context: t.Context()}
	if status := execute(ctx, strings.Fields(job), console{nil, io.Discard, io.Discard}); status != exitDone {
		t.Fatalf("exit status %d", status)
	}
	if want := min(before, (4096-outsideHeap)<<20); ctx.limit != want {
		t.Errorf("the store was read under a limit of %d, want %d", ctx.limit, want)
	}
	if after := debug.SetMemoryLimit(-1); after != before {
		t.Errorf("the run left a limit of %d, want %d", after, before)
	}
}
