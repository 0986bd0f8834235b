package durability

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/api/codec"
	"github.com/oriel-stream/oriel/internal/testing/enginetest"
	"github.com/oriel-stream/oriel/windowing"
)

func TestWindowsStayWithinTheBudget(t *testing.T) {
	const budget = 512 << 10
	for name, load := range map[string]struct {
		form         enginetest.Form
		events, keys int
	}{
		"one large key":     {enginetest.Process, 40_000, 1},
		"many small keys":   {enginetest.Process, 4000, 1000},
		"many accumulators": {enginetest.Aggregate, 4000, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			events, store, sink := eventsOf(load.events, load.keys), newProbe(), new(journal)
			op := opOf(load.form, specOf(windowing.Sliding(time.Duration(load.events), time.Duration(load.events/2))))
			s := spawn(t, op, sink, actors.Config{Store: store, MemoryBudget: budget, Shards: 2})
			for batch := range slices.Chunk(events, 1000) {
				if send(t, s, batch...); s.Stats().MemoryBytes > budget {
					t.Fatalf("the windows take %d bytes", s.Stats().MemoryBytes)
				}
			}
			if stats := s.Stats(); (stats.ColdKeys > 0) != (load.keys > 1) || stats.ColdKeys+stats.LiveKeys != int64(load.keys) {
				t.Errorf("%d keys are cold and %d live", stats.ColdKeys, stats.LiveKeys)
			}
			if _, found, err := s.Query(background, "k0"); !found || err != nil {
				t.Errorf("Query found nothing: %v", err)
			}
			ok(t, s.Drain(background))
			sink.expect(t, unbroken(t, op, events))
			expectNoLeak(t, store)
			if store.pageReads.Load() == 0 {
				t.Error("nothing was spilled")
			}
		})
	}
}

func TestColdKeysComeBackAFewAtATimeForBlockingFunctions(t *testing.T) {
	const keys = 3000
	for name, fire := range map[string]func(*stream) error{
		"watermark": func(s *stream) error { return errors.Join(s.AdvanceInput("", at(keys)), s.Flush(background)) },
		"drain":     func(s *stream) error { return s.Drain(background) },
	} {
		var s *stream
		var results int
		var mostLive int64
		sink := api.SinkFunc[string, []int](func(_ context.Context, batch api.Batch[string, []int]) error {
			if results += len(batch.Results); len(batch.Results) > 0 {
				mostLive = max(mostLive, s.Stats().LiveKeys)
			}
			if !batch.Watermark.Before(at(keys)) && results < keys {
				t.Errorf("%s: the sink's watermark passed the window after %d results", name, results)
			}
			return nil
		})
		op := opOf(enginetest.Records, specOf(windowing.Tumbling(keys)))
		s = spawn(t, op, sink, actors.Config{Store: newProbe(), MemoryBudget: 1 << 20, Blocking: true, Shards: 1})
		send(t, s, eventsOf(keys, keys)...)
		ok(t, fire(s))
		if abort(s); results != keys || mostLive > keys/4 {
			t.Errorf("%s: %d results, with up to %d keys in memory", name, results, mostLive)
		}
	}
}

func TestPassingTheBudgetIsAClearError(t *testing.T) {
	for cause, config := range map[string]actors.Config{
		"set Config.Store": {MemoryBudget: 64 << 10},
		"cannot spill":     {MemoryBudget: 64 << 10, Store: newProbe()},
	} {
		s := spawn(t, opOf(enginetest.Records, specOf(windowing.Tumbling(time.Hour))), new(journal), config)
		_, _ = s.Send(background, eventsOf(1000, 1000)...) // it may fail already
		if err := s.Drain(background); !errors.Is(err, api.ErrMemoryBudget) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

// One shard may hold more than its share of what cannot spill.
func TestUnevenContextStateFitsTheBudget(t *testing.T) {
	op := windowing.Records(specOf(windowing.Tumbling(1)), func(w window) ([]int, error) {
		api.State[[]byte]{Name: "large"}.Put(w.Context(), make([]byte, 600<<10))
		return nil, nil
	})
	s := spawn(t, op, new(journal), actors.Config{Store: newProbe(), MemoryBudget: 1 << 20, Shards: 4})
	send(t, s, eventsOf(3, 1)...)
	ok(t, s.Drain(background))
}

// countedDecodes counts how often an accumulator is loaded.
type countedDecodes struct {
	api.Codec[[]byte]
	decodes atomic.Int64
}

func (c *countedDecodes) Decode(data []byte) ([]byte, error) {
	c.decodes.Add(1)
	return c.Codec.Decode(data)
}

func TestALoneKeyIsNotSpilledInTheMidstOfItsMail(t *testing.T) {
	const events, eventBytes = 4000, 1000
	bytes, err := codec.Default[[]byte]()
	ok(t, err)
	counted := &countedDecodes{Codec: bytes}
	op := windowing.Aggregate(
		windowing.Spec[string, int]{Window: windowing.Tumbling(time.Hour), Time: func(e int) time.Time { return time.Unix(0, int64(e)) }},
		windowing.Aggregator[int, []byte, int]{
			Zero:   func() []byte { return nil },
			Add:    func(all []byte, _ int) []byte { return append(all, make([]byte, eventBytes)...) },
			Merge:  func(into, from []byte) []byte { return append(into, from...) },
			Result: func(all []byte) int { return len(all) },
			Codec:  counted,
		})
	total := 0
	sink := api.SinkFunc[string, int](func(_ context.Context, batch api.Batch[string, int]) error {
		for _, r := range batch.Results {
			total += r.Value
		}
		return nil
	})
	system := actors.NewSystem(zerolog.Nop())
	defer system.Shutdown()
	s, err := actors.Spawn(system.Root, op, sink, actors.Config{Store: newProbe(), MemoryBudget: 1 << 20, Shards: 1})
	ok(t, err)
	before := counted.decodes.Load()
	_, err = s.Send(background, make([]int, events)...)
	ok(t, errors.Join(err, s.Flush(background), s.Drain(background)))
	if loads := counted.decodes.Load() - before; loads != 1 || total != events*eventBytes {
		t.Errorf("the key was loaded %d times, want only for the drain; its result is %d", loads, total)
	}
}
