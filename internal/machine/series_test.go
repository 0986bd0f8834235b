package machine

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/oriel-stream/oriel/internal/view"
)

// answerAll gives a key some events as a window would, in series of up to a limit.
// It returns their answers, and how many of those a series gave.
func (k *trailedKey) answerAll(headers []view.Header, limit int) (answers [][]tally, inSeries int) {
	run, values := NewEvents[int64](), make([][]tally, limit)
	for _, h := range headers {
		run.Headers, run.Values = append(run.Headers, h), append(run.Values, int64(h.Seq))
	}
	for run.Pending() {
		from := run.Next
		func() {
			defer func() {
				if cause := recover(); cause != nil && cause != "poison" {
					panic(cause)
				}
			}()
			k.factory.(Series[[]tally]).ReduceRoutine(&k.machine, &run.Run, values)
		}()
		if n := run.Next - from; n > 0 {
			answers, inSeries = append(answers, values[:n]...), inSeries+n
			continue
		}
		k.add(headers[from], false)
		answers, run.Next = append(answers, k.fire(Published)), from+1
	}
	return answers, inSeries
}

// The rate keeps changing, so that series meet windows of every size, and some meet an event that Add panics on.
func TestASeriesGivesWhatSingleStepsDoToTheLastBit(t *testing.T) {
	rules := Rules{Lateness: 1500, MaxKeyEvents: 1 << 30}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		oneOf := func(choices ...int) int { return choices[random.IntN(len(choices))] }
		singly, together := newTrailedKey(t, rules, 700, 60, 9000), newTrailedKey(t, rules, 700, 60, 9000)
		var now int64
		var events, inSeries int
		for events < 8000 {
			gap, disorder := oneOf(2, 8, 25, 60, 150, 600, 2500), oneOf(0, 0, 0, 3)
			headers := make([]view.Header, 1+random.IntN(min(60_000/gap, 700)))
			for i := range headers {
				now, events = now+int64(random.IntN(gap)), events+1
				headers[i] = view.Header{Pos: view.Pos{TS: now, Seq: uint64(events)}, Watermark: now}
				if random.IntN(100) < disorder {
					headers[i].TS -= int64(random.IntN(int(rules.Lateness)))
				}
			}
			want, _ := singly.answerAll(headers, 0)
			got, n := together.answerAll(headers, oneOf(2, 7, 64, 256))
			for i := range want {
				if !slices.Equal(got[i], want[i]) {
					t.Fatalf("seed %d, event %d: got %v, want %v", seed, headers[i].Seq, got[i], want[i])
				}
			}
			switch inSeries += n; random.IntN(4) {
			case 0:
				together.restore()
			case 1:
				together.machine.Spill(true)
			}
		}
		if inSeries < events/2 {
			t.Errorf("seed %d: only %d of %d events were in a series", seed, inSeries, events)
		}
		together.machine.Next(&Moment{Draining: true}, new(Pane))
		if usage := together.factory.Usage(); usage.Events != 0 || usage.Accumulators != 0 {
			t.Errorf("seed %d: an expired key has left %+v", seed, usage)
		}
	}
}
