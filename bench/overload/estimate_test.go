package overload

import (
	"math"
	"testing"
	"time"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/windowing"
)

var payloads = windowing.Aggregator[reading, [][]byte, int]{
	Zero:   func() [][]byte { return nil },
	Add:    func(list [][]byte, r reading) [][]byte { return append(list, r.Payload) },
	Merge:  func(into, from [][]byte) [][]byte { return append(into, from...) },
	Result: func(list [][]byte) int { return len(list) },
}

func TestTheEstimateCountsEachAccumulatorOfASlidingWindowAndNoEmptyRoom(t *testing.T) {
	const keys, large = 20, 100_000
	payload := make([]byte, large)
	for name, c := range map[string]struct {
		shape             windowing.Shape
		seconds, payloads int
	}{
		"two open windows": {windowing.Tumbling(10 * time.Second), 11, 11},
		// Each is in its slice, and all that have fired but the first are in the back.
		"sliding": {windowing.Sliding(time.Hour, time.Second), 40, 40 + 34},
	} {
		spec := specOf(c.shape)
		spec.MaxLag = 5 * time.Second
		j := start(t, windowing.Aggregate(spec, payloads), actors.Config{MemoryBudget: 1 << 30})
		j.send(keys*c.seconds, func(i int) reading { return reading{Key: i % keys, Second: i / keys, Payload: payload} })
		held := float64(keys * c.payloads * large)
		atMost(t, name+": error of the estimate, in percent", 100*math.Abs(float64(j.Stats().MemoryBytes)-held)/held, 30)
	}
}

func TestTheEstimateHoldsWhenKeysAndSlicesAreUneven(t *testing.T) {
	const keys, seconds, large = 20, 300, 100_000
	payload := make([]byte, large)
	for name, c := range map[string]struct{ exists, isLarge func(key, second int) bool }{
		"a small first slice": {func(int, int) bool { return true }, func(_, second int) bool { return second > 0 }},
		"a large first slice": {func(int, int) bool { return true }, func(_, second int) bool { return second == 0 }},
		"one busy key":        {func(key, second int) bool { return key == 0 || second == 0 }, func(key, _ int) bool { return key == 0 }},
	} {
		spec := specOf(windowing.Tumbling(time.Second))
		spec.MaxLag = time.Hour
		var events []reading
		held := 0.0
		for i := range keys * seconds {
			if r := (reading{Key: i % keys, Second: i / keys}); c.exists(r.Key, r.Second) {
				if c.isLarge(r.Key, r.Second) {
					r.Payload, held = payload, held+large
				}
				events = append(events, r)
			}
		}
		j := start(t, windowing.Aggregate(spec, payloads), actors.Config{MemoryBudget: 1 << 32})
		j.send(len(events), func(i int) reading { return events[i] })
		const slice = 100 // about what one takes beside its payload
		held += float64(slice * len(events))
		atMost(t, name+": error of the estimate, in percent", 100*math.Abs(float64(j.Stats().MemoryBytes)-held)/held, 30)
	}
}

func TestTheEstimateKeepsUpWithAccumulatorsThatGrow(t *testing.T) {
	const keys, large, oneIn, round = 20, 100_000, 500, 50_000
	op := windowing.Aggregate(specOf(windowing.Tumbling(1000*time.Hour)), payloads)
	payload := make([]byte, large) // the estimate cannot tell that the events share it
	j := start(t, op, actors.Config{MemoryBudget: 1 << 30, Shards: 2})
	for sent := round; sent <= 3*round; sent += round {
		j.send(sent, func(i int) reading {
			r := inTurn(keys)(i)
			if i%oneIn == i/oneIn%keys {
				r.Payload = payload
			}
			return r
		})
		const sliceHeader = 24
		held := float64(sent/oneIn*large + sent*sliceHeader)
		atMost(t, "error of the estimate, in percent", 100*math.Abs(float64(j.Stats().MemoryBytes)-held)/held, 30)
	}
}
