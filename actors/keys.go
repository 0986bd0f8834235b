package actors

import (
	"context"
	"iter"
	"time"

	"github.com/oriel-stream/oriel/actors/internal/lifecycle"
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// KeyInfo describes a key that has windows or timers.
type KeyInfo[K comparable] struct {
	Key K
	// Events is how many its windows store, which is 0 if they keep only accumulators.
	// Waiting is how many more wait behind its function.
	Events, Waiting int
	// Deadline is the stream's watermark at which the key next has work, and
	// ClockDeadline the same for the clock. Either is the zero time if there is none.
	Deadline, ClockDeadline time.Time
	// Running is true while a Blocking function has the key's pane, Backoff while the key
	// waits for another attempt, and Spilled while its windows are only in the store,
	// as those of [Stats.ColdKeys] are.
	Running, Backoff, Spilled bool
}

// Keys yields the stream's keys, in no order, and ends with the first error. It asks
// the shards for a page at a time, so the stream goes on meanwhile: a key that comes or
// goes may be missed, and after a great many have gone, others may be listed twice.
// It waits for a shard that is blocked; [Stream.Stats] does not.
func (s *Stream[K, T, R]) Keys(ctx context.Context) iter.Seq2[KeyInfo[K], error] {
	return keysOf[K](ctx, s.core, &s.plan.Rules)
}

func keysOf[K comparable](ctx context.Context, c *lifecycle.Stream, rules *machine.Rules) iter.Seq2[KeyInfo[K], error] {
	return func(yield func(KeyInfo[K], error) bool) {
		err, r := c.TakeTurn(ctx), c.Current()
		for shard := 0; shard < c.Config.Shards && err == nil; shard++ {
			for page := new(message.Listing[K]); page.Next >= 0; {
				page.Keys, page.Done = page.Keys[:0], make(chan struct{})
				r.Ingress.PostQuery(shard, page, &page.Moment)
				if err = r.Await(ctx, page.Done); err != nil {
					break
				}
				for _, k := range page.Keys {
					info := KeyInfo[K]{Key: k.Key, Events: k.Events, Waiting: k.Held, Running: k.Running, Backoff: k.Backoff, Spilled: k.Cold}
					info.Deadline, info.ClockDeadline = deadlinesOf(c, rules, k.Due, k.ClockDue)
					if !yield(info, nil) {
						return
					}
				}
			}
		}
		if err != nil {
			yield(KeyInfo[K]{}, err)
		}
	}
}

func deadlinesOf(c *lifecycle.Stream, rules *machine.Rules, due, clockDue int64) (watermark, clock time.Time) {
	if due != view.MaxTime {
		watermark = view.Time(rules.StreamWatermark(due))
	}
	if clockDue != view.MaxTime {
		now := c.Now()
		clock = view.Time(view.Plus(clockDue, now.Wall-now.Steady))
	}
	return watermark, clock
}
