package watermark_test

import (
	"math/rand/v2"
	"testing"

	"github.com/oriel-stream/oriel/internal/watermark"
)

func TestObservingManyEventsAtOnceIsObservingEach(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		rules := watermark.Rules{MaxLag: random.Int64N(5), MaxLeap: random.Int64N(2) * 20, TrustFuture: seed%2 == 0, IdleTimeout: random.Int64N(2) * 10}
		now := watermark.Now{Wall: 1000 - watermark.MaxAhead} // so times from 1,001 on are ahead of the clock
		batched, single := watermark.New(rules, now), watermark.New(rules, now)
		inputs := make([][2]watermark.Input, 1+seed%3)
		for i := range inputs {
			batched.Add(&inputs[i][0], nil)
			single.Add(&inputs[i][1], nil)
		}
		for present := int64(0); present < 1100; present += 30 {
			of, times := make([]int32, 20), make([]int64, 20)
			for i := range times {
				of[i] = int32(random.IntN(len(inputs)))
				times[i] = present + int64(i) - random.Int64N(8) + random.Int64N(40)/39*50
			}
			for judgedAt := make([]int64, len(times)); len(times) > 0; {
				n, _ := batched.ObserveRoutine(of, times, judgedAt)
				if n == 0 {
					n, judgedAt[0] = 1, batched.Current()
					batched.Observe(&inputs[of[0]][0], times[0])
				}
				for i, ts := range times[:n] {
					single.Hear(&inputs[of[i]][1])
					if judgedAt[i] != single.Current() {
						t.Fatalf("seed %d: %d was judged at %d, want %d", seed, ts, judgedAt[i], single.Current())
					}
					single.Observe(&inputs[of[i]][1], ts)
				}
				of, times = of[n:], times[n:]
			}
			for i := range inputs {
				if in := &inputs[i]; batched.Current() != single.Current() || batched.Latest() != single.Latest() || in[0].State() != in[1].State() {
					t.Fatalf("seed %d, at %d: got %+v, want %+v", seed, present, in[0].State(), in[1].State())
				}
			}
			now.Steady += random.Int64N(12)
			batched.SetClock(now)
			single.SetClock(now)
		}
	}
}
