package machine

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/oriel-stream/oriel/api/codec"
	"github.com/oriel-stream/oriel/internal/testing/pagetest"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// tally is an accumulator that Add and Merge change in place. ids is exact, and
// sum shows how the events were grouped.
type tally struct {
	ids int64
	sum float64
}

// poisonous reports whether Add panics on an event, after it has changed the accumulator.
func poisonous(id int64) bool { return id%997 == 0 }

// trailedKey drives one machine as its owner would. An event is its arrival number.
type trailedKey struct {
	t       *testing.T
	factory Factory[int64, []tally]
	machine Machine
	pager   *pagetest.Pager
	// calls counts the adds and merges.
	calls int
}

func newTrailedKey(t *testing.T, rules Rules, lengths ...int64) *trailedKey {
	events, err := codec.Default[int64]()
	if err != nil {
		t.Fatal(err)
	}
	k := &trailedKey{t: t, pager: pagetest.New()}
	merge := func(into, from *tally) *tally {
		k.calls++
		into.ids, into.sum = into.ids+from.ids, into.sum+from.sum
		return into
	}
	reducer := Reducer[int64, *tally, tally]{
		Zero: func() *tally { return new(tally) }, Merge: merge,
		Add: func(acc *tally, id int64) *tally {
			if merge(acc, &tally{id, 1e6 / float64(id%89+1)}); poisonous(id) {
				panic("poison")
			}
			return acc
		},
		Result: func(acc *tally) (result tally) { result, *acc = *acc, tally{-1, -1}; return result },
	}
	rules.Kind, rules.Length = Trailing, slices.Max(lengths)
	k.factory = NewHorizonFactory(rules, Storage[int64]{Pager: k.pager, Codec: events}, reducer, lengths, Lists[tally]())
	k.machine = k.factory.New()
	return k
}

// add stores an event, once all that is due before it is done.
func (k *trailedKey) add(h view.Header, asked bool) Verdict {
	if k.machine.Next(&Moment{Watermark: h.Watermark}, new(Pane)) {
		k.t.Fatalf("a pane is due before event %d", h.Seq)
	}
	run := NewEvents[int64]()
	run.Headers, run.Values, run.Metadata = []view.Header{h}, []int64{int64(h.Seq)}, []Metadata{{Extra: &Extra{Asked: asked}}}
	return k.machine.Add(&run.Run, new(Facts))
}

// fire returns the answer to the event that was added, or nil if it has none.
func (k *trailedKey) fire(outcome Outcome) (answer []tally) {
	for p := new(Pane); k.machine.Next(&Moment{Watermark: view.MinTime}, p); {
		var culprit uint64
		if answer, culprit = k.reduce(p); culprit == 0 || culprit == p.Arrival {
			k.machine.Commit(p, outcome)
		}
	}
	return answer
}

func (k *trailedKey) reduce(p *Pane) (answer []tally, culprit uint64) {
	defer func() {
		if cause := recover(); cause != nil {
			e, blamed := k.factory.Blame(&k.machine)
			if cause != "poison" || !blamed || !poisonous(e.Value) {
				k.t.Fatalf("event %d is blamed for: %v", e.Value, cause)
			}
			culprit = e.Seq
		}
	}()
	k.factory.Reduce(&k.machine, p, &answer)
	return answer, 0
}

func (k *trailedKey) restore() {
	var w wire.Writer
	k.machine.Encode(&w)
	k.machine.Close()
	r := wire.Reader{Buf: w.Buf}
	k.machine = k.factory.New()
	if k.machine.Decode(&r); r.End() != nil {
		k.t.Fatal(r.End())
	}
}

// idsIn is the exact part of a window, by a loop.
func idsIn(stored []view.Pos, end, length int64) (ids int64) {
	for _, e := range stored {
		if end-length < e.TS && e.TS <= end && !poisonous(int64(e.Seq)) {
			ids += int64(e.Seq)
		}
	}
	return ids
}

// The rate keeps changing, so that windows grow and shrink through every size at which the store changes its way.
func TestHorizonsAgreeWithALoopAndWithARestoredKeyAtEverySize(t *testing.T) {
	const lateness = 1500
	lengths := []int64{60, 700, 4000}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		oneOf := func(choices ...int) int { return choices[random.IntN(len(choices))] }
		rules := Rules{Lateness: lateness, MaxKeyEvents: oneOf(300, 1<<30, 1<<30), AskedOnly: seed%3 == 0}
		plain, restored := newTrailedKey(t, rules, lengths...), newTrailedKey(t, rules, lengths...)
		var stored []view.Pos
		var now int64
		var gap, disorder, asks, restores, phaseEnd int
		for id := 1; id <= 6000; id++ {
			if id > phaseEnd {
				gap, disorder, asks, restores = oneOf(2, 8, 25, 60, 150, 600, 2500), oneOf(0, 0, 2, 30), oneOf(0, 1, 50, 100), oneOf(2, 30, 500)
				phaseEnd = id + random.IntN(min(30_000/gap, 900)+30)
			}
			now += int64(random.IntN(gap))
			h := view.Header{Pos: view.Pos{TS: now, Seq: uint64(id)}, Watermark: now}
			asked := random.IntN(100) < asks
			outcome := choose(asked && random.IntN(3) == 0, Declined, Published)
			if random.IntN(100) < disorder {
				h.TS += int64(random.IntN(oneOf(10, lateness)) * choose(outcome == Declined, oneOf(-1, 1), -1))
			}
			stored = slices.DeleteFunc(stored, func(e view.Pos) bool { return e.TS <= now-lateness-lengths[2] })
			want := choose(len(stored) < rules.MaxKeyEvents, Stored, KeyFull)
			if got, again := plain.add(h, asked), restored.add(h, asked); got != want || again != want {
				t.Fatalf("seed %d, event %d: the verdict is %d, and with restores %d; want %d", seed, id, got, again, want)
			}
			if want == KeyFull {
				continue
			}
			stored = append(stored, h.Pos)
			if random.IntN(restores) == 0 && outcome != Declined { // no caller outlives a restore
				restored.restore()
			}
			got, again := plain.fire(outcome), restored.fire(outcome)
			if answered := (asked || !rules.AskedOnly) && !poisonous(int64(id)); !slices.Equal(got, again) || answered != (got != nil) {
				t.Fatalf("seed %d, event %d: got %v, and with restores %v", seed, id, got, again)
			}
			for i := range got {
				if want := idsIn(stored, h.TS, lengths[i]); got[i].ids != want {
					t.Fatalf("seed %d, event %d, length %d: got %d, want %d", seed, id, lengths[i], got[i].ids, want)
				}
			}
			if outcome == Declined {
				stored = stored[:len(stored)-1]
			}
			if n := plain.machine.Len(); n < len(stored) || n != restored.machine.Len() {
				t.Fatalf("seed %d, event %d: %d events are kept, and with restores %d; %d are needed", seed, id, n, restored.machine.Len(), len(stored))
			}
			switch random.IntN(3 * restores) {
			case 0:
				restored.restore()
			case 1:
				restored.machine.Spill(true)
			case 2:
				if !rules.AskedOnly { // or Peek could be the first to meet a poisonous event
					restored.factory.Peek(&restored.machine)
				}
			}
		}
		for _, k := range []*trailedKey{plain, restored} {
			k.machine.Next(&Moment{Draining: true}, new(Pane))
			if usage := k.factory.Usage(); usage.Events != 0 || usage.Accumulators != 0 || len(k.pager.Pages) != 0 {
				t.Errorf("seed %d: an expired key has left %+v and the pages %v", seed, usage, slices.Sorted(maps.Keys(k.pager.Pages)))
			}
		}
	}
}

// A declined event far ahead moves the front on, and the next window begins before it.
func TestLargeWindowsStepBackAsARestoredKeyDoes(t *testing.T) {
	const size = (frontShare + 4) * maxFront
	rules := Rules{MaxKeyEvents: 1 << 30}
	plain, restored := newTrailedKey(t, rules, size), newTrailedKey(t, rules, size)
	var stored []view.Pos
	for i := range int64(size + 8*maxFront) {
		h := view.Header{Pos: view.Pos{TS: i, Seq: uint64(i + 1)}, Watermark: i}
		declined := i > size && i%300 == 0
		if declined {
			h.TS += []int64{5, minFront, maxFront, 3 * maxFront}[i/300%4]
		} else {
			stored = append(stored, h.Pos)
		}
		if i > size && i%700 == 0 {
			restored.restore()
		}
		plain.add(h, declined)
		restored.add(h, declined)
		outcome := choose(declined, Declined, Published)
		got, again := plain.fire(outcome), restored.fire(outcome)
		if !slices.Equal(got, again) || i%300 == 1 && got != nil && got[0].ids != idsIn(stored, i, size) {
			t.Fatalf("at %d: got %v, and with restores %v; want %d", i, got, again, idsIn(stored, i, size))
		}
	}
}

func TestNoAnswerFoldsALargeWindowAtOnce(t *testing.T) {
	const size = 60_000
	k := newTrailedKey(t, Rules{MaxKeyEvents: 1 << 30}, size)
	for ts := range int64(3 * size) {
		k.calls = 0
		k.add(view.Header{Pos: view.Pos{TS: ts, Seq: uint64(997*ts + 1)}, Watermark: ts}, false)
		if k.fire(Published); k.calls > 3*maxFront {
			t.Fatalf("the answer at %d takes %d calls", ts, k.calls)
		}
	}
	if kept := k.machine.Len(); kept > size+32 {
		t.Errorf("a window of %d events keeps %d", size, kept)
	}
	if held := k.factory.Usage().Accumulators; held > size/8 {
		t.Errorf("a window of %d events holds %d accumulators", size, held)
	}
}

type lastSample struct{ tally }

func (s *lastSample) Visit(accumulator any, _ int) { s.tally = **accumulator.(**tally) }

func TestTheSampleIsOfATypicalSize(t *testing.T) {
	for _, size := range []int64{100, 5000} {
		k := newTrailedKey(t, Rules{MaxKeyEvents: 1 << 30}, size)
		for ts := range 3 * size {
			// Each ID is 1 more than a multiple of 1<<20, so the low bits of a sum count its events.
			k.add(view.Header{Pos: view.Pos{TS: ts, Seq: uint64(997*ts<<20 + 1)}, Watermark: ts}, false)
			if k.fire(Published); ts < 2*size {
				continue
			}
			var sample lastSample
			k.machine.Sample(&sample)
			if events := sample.ids % (1 << 20); events < 40 || events > maxFront/2 {
				t.Fatalf("in a window of %d, the sample at %d has %d events", size, ts, events)
			}
		}
	}
}
