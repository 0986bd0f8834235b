package watermark

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestQueueGivesTheLeastKeyAndThenTheFirstInput(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, size := range []int{1, 2, 5, neighbours, neighbours + 1, 300} {
		var q queue
		keys := map[int]int64{}
		for step := range 20_000 {
			in := &Input{index: random.IntN(min(size, 1+step/10))} // so the queue grows while it has stale nodes
			key, queued := keys[in.index]
			switch choice := random.IntN(20); {
			case choice == 0:
				q.remove(in)
				delete(keys, in.index)
			case choice < 3:
				keys[in.index] = []int64{math.MinInt64, math.MaxInt64, random.Int64N(50), random.Int64N(50)}[random.IntN(4)]
				q.set(in, keys[in.index])
			default:
				key = max(key, key+random.Int64N(20))
				if q.raise(in, key); queued {
					keys[in.index] = key
				}
			}
			if _, queued = keys[in.index]; q.has(in) != queued || q.len != len(keys) {
				t.Fatalf("%d inputs, step %d: %d are queued, want %d", size, step, q.len, len(keys))
			}
			if len(keys) == 0 || random.IntN(5) > 0 {
				continue
			}
			want := absent
			for index, key := range keys {
				if key < want.key || key == want.key && index < want.index {
					want = node{key, index}
				}
			}
			if got := q.first(); got != want {
				t.Fatalf("%d inputs, step %d: the first is %v, want %v", size, step, got, want)
			}
		}
	}
}
