package machine

import (
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// countSlideSchedule fires duration/count and count/count windows.
type countSlideSchedule struct {
	countWindows
	// closer is the event that ends the next window, if that is complete.
	closer view.Pos
}

func (c *countSlideSchedule) complete(r *shared) bool { return c.waiting >= int(r.Slide) }

// addRoutine takes the events that leave the next window incomplete. Storing an
// event only puts off what is due, unless the key was idle.
func (c *countSlideSchedule) addRoutine(m *Machine, run *Run) {
	room := int(m.shared.Slide) - 1 - c.waiting
	if room <= 0 || c.greatest == view.MinTime || c.cannotFinishSlide(m.shared) {
		return
	}
	first := run.Next
	m.store.addAll(run, m.routineEnd(run, first+room, m.unshownFrom(), c.due(m)), view.MinTime)
	if run.Next > first {
		c.waiting += run.Next - first
		c.greatest = max(c.greatest, c.events.LastPos().TS)
	}
}

func (c *countSlideSchedule) add(m *Machine, run *Run, i int, _ *Facts) Verdict {
	verdict, e := c.admit(m, run, i), &run.Headers[i]
	if verdict != Stored || !c.complete(m.shared) {
		return verdict
	}
	if c.waiting == int(m.shared.Slide) {
		c.closer = c.events.LastPos()
	} else if e.Less(c.closer) {
		c.closer = c.before(c.closer)
	}
	if c.closer.TS <= e.Watermark {
		m.reached = e.Stamp()
	}
	return verdict
}

func (c *countSlideSchedule) due(m *Machine) int64 {
	switch r := m.shared; {
	case c.complete(r):
		return c.closer.TS
	case c.waiting == 0 && c.greatest != view.MinTime && !r.Kind.CountLength():
		// From then on, no window can reach back to the key's events.
		return min(c.expiry(r), c.greatest+r.Length)
	default:
		return c.expiry(r)
	}
}

func (c *countSlideSchedule) next(m *Machine, at *Moment, p *Pane) bool {
	p.due = c.due(m)
	switch {
	case c.greatest == view.MinTime || !at.Draining && !at.Reached(p.due):
		return false
	case c.waiting == 0:
		p.action = expireKey
		return true
	case !c.complete(m.shared):
		p.Timing = uint8(api.Flush)
	}
	p.emits = c.upcoming(m, p)
	return true
}

// upcoming describes as much of the next window as has arrived.
func (c *countSlideSchedule) upcoming(m *Machine, p *Pane) bool {
	if c.greatest == view.MinTime || c.events.Len() == 0 {
		return false
	}
	r, last := m.shared, c.closer
	if !c.complete(r) {
		last = c.events.LastPos()
	}
	p.Start, p.End, p.Last, p.Arrival = view.MinTime, last.TS, last.TS, last.Seq
	p.span.to = last.After()
	if r.Kind.CountLength() {
		p.span.from = c.lastOf(r, c.held+int(r.Slide))
	} else {
		p.Start = last.TS - r.Length
		p.span.from = view.Pos{TS: p.Start + 1}
	}
	return p.span.from.Less(p.span.to)
}

func (c *countSlideSchedule) take(m *Machine, p *Pane, _ Outcome) view.Pos {
	r := m.shared
	if p.emits {
		c.cover(r, p)
	}
	if !c.complete(r) {
		if p.emits {
			c.waiting = 0
		}
		c.expire(r)
		return c.floor()
	}
	length, slide := int(r.Length), int(r.Slide)
	if r.Kind.CountLength() {
		shown := min(c.held+slide, length)
		c.held = min(shown, max(0, length-slide))
		c.carried.from = c.carried.to
		if c.held > 0 {
			c.carried.from = c.skip(p.span.from, shown-c.held)
		}
	}
	c.waiting -= slide
	if c.complete(r) {
		c.closer = c.skip(c.carried.to, slide-1)
	}
	return c.floor()
}

func (c *countSlideSchedule) encode(_ *Machine, w *wire.Writer, pages []uint64) []uint64 {
	c.encodeCounts(w)
	w.Pos(c.closer)
	return pages
}

func (c *countSlideSchedule) decode(_ *Machine, r *wire.Reader) {
	c.decodeCounts(r)
	c.closer = r.Pos()
}
