package overload

import (
	"math"
	"testing"
	"time"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/windowing"
)

func TestTheEstimateKeepsUpWithAccumulatorsThatGrow(t *testing.T) {
	const keys, large, oneIn, round = 20, 100_000, 500, 50_000
	op := windowing.Aggregate(specOf(windowing.Tumbling(1000*time.Hour)), windowing.Aggregator[reading, [][]byte, int]{
		Zero:   func() [][]byte { return nil },
		Add:    func(list [][]byte, r reading) [][]byte { return append(list, r.Payload) },
		Merge:  func(into, from [][]byte) [][]byte { return append(into, from...) },
		Result: func(list [][]byte) int { return len(list) },
	})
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
