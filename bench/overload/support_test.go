package overload

import (
	"context"
	"flag"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
	"github.com/oriel-stream/oriel/windowing"
)

var scale = flag.Int("scale", 1, "multiply the size of each test's input")

type reading struct {
	Key, Second int
	Payload     []byte
}

type (
	spec   = windowing.Spec[int, reading]
	op     = windowing.Op[int, reading, int]
	window = api.Window[int, reading]
	stream = actors.Stream[int, reading, int]
)

func specOf(shape windowing.Shape) spec {
	return spec{
		Window: shape, Key: func(r reading) int { return r.Key },
		Time: func(r reading) time.Time { return time.Unix(int64(r.Second), 0) },
	}
}

func counting(s spec) op {
	return windowing.Aggregate(s, windowing.Aggregator[reading, int, int]{
		Zero: func() int { return 0 }, Add: func(n int, _ reading) int { return n + 1 },
		Merge: func(a, b int) int { return a + b }, Result: func(n int) int { return n },
	})
}

// inTurn gives each key one reading a second.
func inTurn(keys int) func(int) reading {
	return func(i int) reading { return reading{Key: i % keys, Second: i / keys} }
}

// job is a running stream, with counts of what went in and came out.
type job struct {
	*stream
	tb testing.TB
	// total is the sum of the results' values.
	sent, results, total atomic.Int64
	// onWrite, if set, sees each batch before it is counted.
	onWrite func([]api.Result[int, int])
}

func start(tb testing.TB, op op, config actors.Config) *job {
	tb.Helper()
	j := &job{tb: tb}
	var err error
	j.stream, err = actors.Spawn(actors.NewSystem(zerolog.Nop()).Root, op, j, config)
	check(tb, err)
	tb.Cleanup(j.abort)
	return j
}

func (j *job) Write(_ context.Context, batch api.Batch[int, int]) error {
	if j.onWrite != nil {
		j.onWrite(batch.Results)
	}
	for i := range batch.Results {
		j.total.Add(int64(batch.Results[i].Value))
	}
	j.results.Add(int64(len(batch.Results)))
	return nil
}

// sendUntil sends the next readings up to number n, and reports false if ctx ended first.
func (j *job) sendUntil(ctx context.Context, n int, at func(int) reading) bool {
	j.tb.Helper()
	batch := make([]reading, 0, 500)
	for next := int(j.sent.Load()); next < n; next = int(j.sent.Load()) {
		for batch = batch[:0]; len(batch) < cap(batch) && next < n; next++ {
			batch = append(batch, at(next))
		}
		admitted, err := j.Send(ctx, batch...)
		j.sent.Add(int64(admitted))
		if ctx.Err() != nil {
			return false
		}
		check(j.tb, err)
	}
	return true
}

// sendWithin is sendUntil with a time limit.
func (j *job) sendWithin(limit time.Duration, n int, at func(int) reading) bool {
	j.tb.Helper()
	ctx, cancel := context.WithTimeout(j.tb.Context(), limit)
	defer cancel()
	return j.sendUntil(ctx, n, at)
}

func (j *job) send(n int, at func(int) reading) {
	j.tb.Helper()
	j.sendUntil(j.tb.Context(), n, at)
	check(j.tb, j.Flush(j.tb.Context()))
}

func (j *job) abort() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = j.Stop(ctx) // it reports the abort
	<-j.Done()
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func atMost[N int | int64 | float64 | time.Duration](tb testing.TB, what string, got, limit N) {
	tb.Helper()
	if got > limit {
		tb.Errorf("%s: %v, past the limit of %v", what, got, limit)
	}
}

func equal(tb testing.TB, what string, got, want int64) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s: got %d, want %d", what, got, want)
	}
}

// meter is a store that counts the bytes written to it.
type meter struct {
	checkpoint.Store
	// largest is the size of the largest write.
	written, largest atomic.Int64
}

func newMeter() *meter { return &meter{Store: checkpoint.NewMemory()} }

func (m *meter) Write(ctx context.Context, batch checkpoint.Batch) error {
	var size int64
	for _, change := range batch.Changes {
		size += int64(len(change.Key) + len(change.Value))
	}
	m.written.Add(size)
	for was := m.largest.Load(); size > was && !m.largest.CompareAndSwap(was, size); {
		was = m.largest.Load()
	}
	return m.Store.Write(ctx, batch)
}
