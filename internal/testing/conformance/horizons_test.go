package conformance

import (
	"cmp"
	"context"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/actors/streamtest"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/testing/seeded"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
	"github.com/oriel-stream/oriel/windowing"
)

// reading is an event whose sums depend on how they are grouped.
type reading struct {
	TS    int64
	ID    int
	Value float64
}

// tally has an exact part to compare with a loop, and a float to compare between runs.
type tally struct {
	Count, IDs int
	Sum        float64
}

func tallies(calls *int) windowing.Aggregator[reading, tally, tally] {
	merge := func(a, b tally) tally { *calls++; return tally{a.Count + b.Count, a.IDs + b.IDs, a.Sum + b.Sum} }
	return windowing.Aggregator[reading, tally, tally]{
		Zero: func() tally { return tally{} }, Merge: merge, Result: func(t tally) tally { return t },
		Add: func(t tally, r reading) tally { return merge(t, tally{1, r.ID, r.Value}) },
	}
}

func trailingReadings(length, lateness time.Duration) windowing.Spec[int, reading] {
	return windowing.Spec[int, reading]{
		Window: windowing.Trailing(length), AllowedLateness: lateness, Time: func(r reading) time.Time { return time.Unix(0, r.TS) },
	}
}

func TestHorizonsOfLargeWindowsAgreeWithALoopAndWithARestoredRun(t *testing.T) {
	seeded.Check(t, 12, func(t *rapid.T) {
		const events, lateness = 2500, 400
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		lengths := []time.Duration{time.Duration(1 + random.IntN(40)), time.Duration(1 + random.IntN(400)), 1500}
		disorder, declines := rapid.SampledFrom([]int{0, 2, 30}).Draw(t, "disorder"), rapid.SampledFrom([]int{0, 40}).Draw(t, "declines")
		op := windowing.Horizons(trailingReadings(1500, lateness), tallies(new(int)), lengths...)
		restoredOp := windowing.Horizons(trailingReadings(1500, lateness), tallies(new(int)), lengths...)
		budget := rapid.SampledFrom([]int64{0, 40 << 10}).Draw(t, "budget")
		plain, restored := streamtest.New(t, op), streamtest.New(t, restoredOp, actors.Config{Store: checkpoint.NewMemory(), MemoryBudget: budget})

		var stored []reading
		now := int64(0)
		for id := 1; id <= events; id++ {
			now += int64(random.IntN(3))
			e, keep := reading{now, id, random.Float64() * 1e6}, random.IntN(100) >= declines
			ask := func(d *streamtest.Driver[int, reading, []tally]) (r api.Result[int, []tally], err error) {
				r, _, err = d.Stream().AskIf(context.Background(), e, func([]tally) bool { return keep })
				return r, err
			}
			if random.IntN(100) < disorder {
				e.TS, keep = now-int64(random.IntN(lateness)), true
				ask = func(d *streamtest.Driver[int, reading, []tally]) (api.Result[int, []tally], error) {
					return d.Stream().Ask(context.Background(), e)
				}
			}
			got, err := ask(plain)
			again, againErr := ask(restored)
			if err != nil || againErr != nil || !slices.Equal(got.Value, again.Value) {
				t.Fatalf("event %d: %v, %v; with restores %v, %v", id, got.Value, err, again.Value, againErr)
			}
			for i, length := range lengths {
				want := tally{1, id, got.Value[i].Sum}
				for _, other := range stored {
					if other.TS <= e.TS && other.TS > e.TS-int64(length) {
						want.Count, want.IDs = want.Count+1, want.IDs+other.ID
					}
				}
				if got.Value[i] != want {
					t.Fatalf("event %d at %d, length %d: got %v, want %v", id, e.TS, length, got.Value[i], want)
				}
			}
			if keep {
				stored = append(stored, e)
			}
			if random.IntN(300) == 0 {
				restored.Restart()
			}
		}
	})
}

// Sent events that are in order are answered together, which asked events never are.
func TestSentEventsGetTheAnswersThatAskedOnesDoToTheLastBit(t *testing.T) {
	seeded.Check(t, 12, func(t *rapid.T) {
		const events, length, lateness = 3000, 900, 200
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		disorder, poison := rapid.SampledFrom([]int{0, 2, 30}).Draw(t, "disorder"), rapid.SampledFrom([]int{events + 1, 97}).Draw(t, "poison")
		spec := trailingReadings(length, lateness)
		spec.Key, spec.MaxKeyEvents = func(r reading) int { return r.ID % 7 / 6 }, rapid.SampledFrom([]int{0, 300}).Draw(t, "most")
		spec.OnRejected = func(context.Context, api.Dropped[reading]) error { return nil }
		spec.OnDeadLetter = func(context.Context, api.DeadLetter[int, reading]) error { return nil }
		start := func() *streamtest.Driver[int, reading, []tally] {
			sums := tallies(new(int))
			add := sums.Add
			sums.Add = func(acc tally, r reading) tally {
				if r.ID%poison == 0 {
					panic("poison")
				}
				return add(acc, r)
			}
			return streamtest.New(t, windowing.Horizons(spec, sums, 5, 80, length), actors.Config{Shards: 1})
		}
		asked, sent, all, now := start(), start(), make([]reading, events), int64(0)
		var want []api.Result[int, []tally]
		for i := range all {
			if now += int64(random.IntN(3)); random.IntN(1000) == 0 {
				now += length + int64(random.IntN(2*lateness)) // the keys may expire
			}
			if all[i] = (reading{now, i + 1, random.Float64() * 1e6}); random.IntN(100) < disorder {
				all[i].TS -= int64(random.IntN(lateness + 20))
			}
			if answer, err := asked.Stream().Ask(context.Background(), all[i]); err == nil {
				want = append(want, answer)
			}
		}
		for batch := range slices.Chunk(all, 1+random.IntN(events)) {
			sent.Send(batch...)
		}
		got := slices.SortedFunc(slices.Values(sent.Results()), func(a, b api.Result[int, []tally]) int { return cmp.Compare(a.Arrival, b.Arrival) })
		if len(want) < events/4 || !reflect.DeepEqual(got, want) {
			t.Fatalf("the %d results differ from the %d answers", len(got), len(want))
		}
		if got, want := sent.Stream().Stats(), asked.Stream().Stats(); got.Accepted != want.Accepted || got.DeadLetters != want.DeadLetters {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestAPanicInASeriesThatDoesNotRecurIsLoggedAndCostsNoResult(t *testing.T) {
	all := make([]reading, 3000)
	for i := range all {
		all[i] = reading{int64(i), i + 1, float64(i%89) / 7}
	}
	run := func(failAt int) (results []api.Result[int, []tally], logged string) {
		sums, merges := tallies(new(int)), 0
		merge := sums.Merge
		sums.Merge = func(into, from tally) tally {
			if merges++; merges == failAt {
				panic("once")
			}
			return merge(into, from)
		}
		var log strings.Builder
		logger := zerolog.New(zerolog.SyncWriter(&log)).Level(zerolog.WarnLevel)
		synctest.Test(t, func(t *testing.T) { // the clock decides which activations are timed, and so are in no series
			d := streamtest.New(t, windowing.Horizons(trailingReadings(90, 0), sums, 30, 90), actors.Config{Shards: 1, Logger: logger})
			d.Send(all...)
			results = d.Results()
		})
		return results, log.String()
	}
	want, _ := run(0)
	if got, log := run(5000); len(got) != len(all) || !reflect.DeepEqual(got, want) || !strings.Contains(log, "aggregate panicked") {
		t.Errorf("got %d results that differ from the %d of a sound run, or no warning in %q", len(got), len(want), log)
	}
}

func TestAnAnswerCostsAboutTheSameHoweverLargeTheWindow(t *testing.T) {
	// cost returns the adds and merges of an answer, once the window is full.
	cost := func(size int, behind int64, keep bool) float64 {
		const answers = 2000
		calls := 0
		length := time.Duration(size)
		d := streamtest.New(t, windowing.Horizons(trailingReadings(length, length), tallies(&calls), length))
		fill := make([]reading, 2*size+1)
		for i := range fill {
			fill[i].TS = int64(i)
		}
		d.Send(fill...)
		calls = 0
		for i := range int64(answers) {
			next := reading{TS: int64(len(fill)) + i}
			if _, _, err := d.Stream().AskIf(t.Context(), next, func([]tally) bool { return keep }); err != nil {
				t.Fatal(err)
			}
			if behind > 0 {
				d.Send(reading{TS: next.TS - behind})
			}
		}
		return float64(calls) / answers
	}
	large := seeded.Scale(200_000)
	for _, keep := range []bool{true, false} {
		if small, large := cost(100, 0, keep), cost(large, 0, keep); max(small, large) > 10 {
			t.Errorf("stored %t: an answer takes %.1f calls in a small window, and %.1f in a large one", keep, small, large)
		}
	}
	if got := cost(large, int64(large/3), true); got > 1000 {
		t.Errorf("an answer and an event out of order take %.0f calls in a window of %d", got, large)
	}
}
