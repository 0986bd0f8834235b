package ingress

import "github.com/oriel-stream/oriel/internal/view"

// Where any event may fire a pane, as with early triggers or KeyLag, there are no marks.
// A busy stream then lets events linger for a millisecond, in their batch or in the mail.
//
// That gathers several events for a key only if keys are few. But a shard that gets a
// million events a second has no time for a message for each. In such a flood they linger
// on, twice as long each time, until the shard's mail is full or 100 ms old, or the flood ends.
const (
	// floodEvents is how many events a shard gets in the shortest linger, in a flood.
	floodEvents  = 1000
	maxDoublings = 4
)

type linger struct {
	// until is the steady time at which it ends, or MaxTime if no event lingers.
	until int64
	// arrivals is the stream's when it began or, if it followed on from the last one, when that ended.
	arrivals uint64
	endedAt  int64
	// doublings is 0 unless events have lingered on since a shard last delivered its mail.
	doublings int
}

// lingers reports whether events may wait for the timer, and if so, sees that it rings soon.
func (g *Ingress) lingers() bool {
	if g.env.Linger == 0 || !g.busy() || g.sealed {
		return false
	}
	if l := &g.linger; l.until == view.MaxTime {
		now := g.env.Clock.Read().Steady
		if l.until = now + g.env.Linger<<l.doublings; now > l.endedAt+g.env.Linger {
			l.arrivals = g.arrivals // one burst is no flood
		}
		g.tellDeadline()
	}
	return true
}

// endLinger is for when the timer has rung. It reports whether the events linger on.
func (g *Ingress) endLinger(tick bool) bool {
	l := &g.linger
	events := max(g.arrivals-l.arrivals, uint64(g.unclaimed)) // senders may have waited for a shard that is behind
	flooded := l.until != view.MaxTime && !tick && events >= uint64(floodEvents*len(g.lanes))<<l.doublings
	if l.until, l.arrivals, l.endedAt = view.MaxTime, g.arrivals, g.now.Steady; !flooded {
		l.doublings = 0
		return false
	}
	l.doublings = min(l.doublings+1, maxDoublings)
	return g.lingers()
}
