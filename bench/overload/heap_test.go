package overload

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/supervisor/pebblestore"
	"github.com/oriel-stream/oriel/windowing"
)

const megabyte = 1e6

func atBothSizes(b *testing.B, run func(b *testing.B, times int)) {
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprintf("%dx", times), func(b *testing.B) {
			for b.Loop() {
				run(b, times)
			}
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func report(b *testing.B, got, limit float64, unit string) {
	b.Helper()
	b.ReportMetric(got, unit)
	atMost(b, unit, got, limit)
}

func BenchmarkOneKeyInAHundredFails(b *testing.B) {
	const keys, warmUp = 1000, 200_000
	atBothSizes(b, func(b *testing.B, times int) {
		n, heap := 3_000_000*times, 0.0
		rate := func(broken func(int) bool) float64 {
			j := start(b, failing(broken, new(atomic.Int64)), actors.Config{})
			defer j.abort()
			j.send(warmUp, inTurn(keys)) // the broken keys use up their attempts
			began := time.Now()
			j.send(warmUp+n, inTurn(keys))
			took := time.Since(began)
			heap = liveHeap()
			return float64(n) / took.Seconds()
		}
		healthy := rate(func(int) bool { return false })
		report(b, healthy/rate(func(key int) bool { return key%100 == 0 }), 2, "x-healthy-time")
		report(b, heap/megabyte, 64, "heap-MB")
	})
}

func BenchmarkSlowBlockingFunctions(b *testing.B) {
	for _, budget := range []int64{0, 64 << 20} {
		b.Run(fmt.Sprintf("budget %d MiB", budget>>20), func(b *testing.B) {
			atBothSizes(b, func(b *testing.B, times int) {
				config, peak := actors.Config{Blocking: true, MemoryBudget: budget}, 0.0
				if budget > 0 {
					config.Store = openStore(b)
				}
				j := start(b, slowSessions(), config)
				defer j.abort()
				for range 4 * times {
					j.sendWithin(time.Second, math.MaxInt, oneEach)
					peak = max(peak, liveHeap())
				}
				report(b, peak/megabyte, 64, "heap-MB")
			})
		})
	}
}

func openStore(b *testing.B) *pebblestore.Store {
	store, err := pebblestore.Open(b.TempDir())
	check(b, err)
	b.Cleanup(func() { check(b, store.Close()) })
	return store
}

// settledHeap is liveHeap without what sync.Pools hold, which outlasts one collection.
func settledHeap() float64 {
	runtime.GC()
	return liveHeap()
}

// BenchmarkBudgetEstimate compares Stats.MemoryBytes with the heap that the stream has gained since it began.
func BenchmarkBudgetEstimate(b *testing.B) {
	const budget = 64 << 20
	early := specOf(windowing.Sliding(time.Hour, time.Second))
	early.Early = windowing.Count(1000)
	for name, load := range map[string]struct {
		op     op
		events int
		at     func(int) reading
	}{
		"large events": {
			windowing.Records(specOf(windowing.Tumbling(1000*time.Hour)), func(w window) (int, error) { return w.Len(), nil }), 300_000,
			func(i int) reading {
				r := inTurn(100)(i)
				if i%500 == i/500%100 {
					r.Payload = make([]byte, 500_000)
				}
				return r
			},
		},
		"early panes": {counting(early), 200, func(i int) reading { return reading{Key: i} }},
	} {
		b.Run(name, func(b *testing.B) {
			atBothSizes(b, func(b *testing.B, times int) {
				before, peak := settledHeap(), 0.0
				store := openStore(b)
				opened := settledHeap()
				j := start(b, load.op, actors.Config{Store: store, MemoryBudget: budget, CheckpointEvery: -1})
				defer j.abort()
				empty := settledHeap() - opened
				for step := 1; step <= 10; step++ {
					j.send(load.events*times/10*step, load.at)
					check(b, j.Checkpoint(context.Background()))
					peak = max(peak, liveHeap()-before)
				}
				// The estimate leaves out the store, whose compactions take and free megabytes at any moment.
				check(b, store.Close())
				estimate, gained := float64(j.Stats().MemoryBytes), settledHeap()-before-empty
				check(b, j.Err())
				report(b, 100*math.Abs(estimate-gained)/gained, 30, "estimate-off-%")
				report(b, peak/megabyte, budget/megabyte, "heap-MB")
			})
		})
	}
}
