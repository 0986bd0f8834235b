package overload

import (
	"testing"
	"time"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/windowing"
)

func TestAccumulatorsSpillInPages(t *testing.T) {
	const budget = 1 << 20
	s, store, n := specOf(windowing.Tumbling(time.Second)), newMeter(), 200_000**scale
	s.MaxLag = windowing.MaxDuration
	j := start(t, counting(s), actors.Config{Store: store, MemoryBudget: budget, CheckpointEvery: -1})
	for sent := 10_000; sent <= n; sent += 10_000 {
		j.send(sent, inTurn(1))
		check(t, j.Checkpoint(t.Context()))
		atMost(t, "bytes in memory", j.Stats().MemoryBytes, budget)
	}
	check(t, j.Drain(t.Context()))
	equal(t, "results", j.results.Load(), int64(n))
	atMost(t, "bytes written for each window", store.written.Load()/int64(n), 30)
}

func TestACheckpointLeavesOutTheKeptWindowsThatHaveNotChanged(t *testing.T) {
	const windows, length = 24 * 12, 300
	keys := 500 * *scale
	oneAWindow := func(i int) reading { return reading{Key: i % keys, Second: i / keys * length} }
	// The last readings are in a window that is so many after the open one.
	writtenWith := func(lateness time.Duration, after int) int64 {
		s, store := specOf(windowing.Tumbling(length*time.Second)), newMeter()
		s.AllowedLateness = lateness
		j := start(t, counting(s), actors.Config{Store: store, CheckpointEvery: -1})
		j.send((windows+1)*keys, oneAWindow)
		check(t, j.Checkpoint(t.Context()))
		before := store.written.Load()
		j.send((windows+2)*keys, func(i int) reading { return reading{Key: i % keys, Second: (windows + after) * length} })
		check(t, j.Checkpoint(t.Context()))
		return store.written.Load() - before
	}
	for after := range 2 { // the next window drops the oldest
		kept, none := writtenWith(24*time.Hour, after), writtenWith(0, after)
		t.Logf("%d keys: %d bytes with a day of windows kept, %d with none", keys, kept, none)
		atMost(t, "bytes with a day kept", kept, 8*none)
	}
}

func TestACheckpointUnderABudgetWritesLargeKeysAheadOfItsCommit(t *testing.T) {
	const keys, budget, rounds = 100, 64 << 20, 3
	store := newMeter()
	op := windowing.Records(specOf(windowing.Tumbling(time.Hour)), func(w window) (int, error) { return w.Len(), nil })
	config := actors.Config{Store: store, MemoryBudget: budget, CheckpointEvery: -1, Shards: 2}
	large := func(i int) reading { return reading{Key: i % keys, Payload: make([]byte, 40_000)} }
	j := start(t, op, config)
	for round := 1; round <= rounds; round++ {
		j.send(round*keys, large)
		check(t, j.Checkpoint(t.Context()))
	}
	equal(t, "cold keys", j.Stats().ColdKeys, 0)
	atMost(t, "bytes in one write", store.largest.Load(), budget/16)
	j.abort()

	j = start(t, op, config)
	check(t, j.Drain(t.Context()))
	equal(t, "readings after a restore", j.total.Load(), rounds*keys)
}
