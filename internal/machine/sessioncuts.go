package machine

import (
	"iter"

	"github.com/oriel-stream/oriel/internal/view"
)

// Where a session with a greatest length is cut depends on its first event, which
// may be yet to come. So an open session grows past that length. Only when the
// watermark reaches the cut is it split, and its later events make sessions of
// their own. That needs the events themselves, so they are stored.

// cutOrEnd is where the first open session ends, or will be cut if that is sooner.
func (c *sessionSchedule) cutOrEnd(r *shared) int64 {
	if r.MaxSession == 0 || c.nextFiring == view.MaxTime {
		return c.nextFiring
	}
	return min(c.nextFiring, c.sessions.windows.Find(view.Pos{TS: c.nextFiring}).Value.opening+r.MaxSession)
}

// clip is for an event behind the watermark, whose claim ends at end, and which comes
// before the end of the session at the cursor. If the watermark has passed its
// session's cut, the claim ends there. fits is false if a session that has been
// published would have to be cut afresh.
func (c *sessionSchedule) clip(r *shared, at view.Cursor, e *view.Header, end int64) (clipped int64, fits bool) {
	cut := e.TS + r.MaxSession
	if around := c.startingBefore(at, e.TS+1); around != nil {
		cut = around.Value.opening + r.MaxSession
	}
	if cut > e.Watermark {
		return end, true
	}
	end = min(end, cut)
	for touched := c.startingBefore(at, end); touched != nil; touched = c.startingBefore(at, end) {
		if touched.TS < c.nextFiring && touched.TS > cut {
			return 0, false
		}
		at = c.sessions.windows.Forward(at, 1)
	}
	return end, true
}

func (c *sessionSchedule) nextCut(m *Machine, at *Moment, p *Pane) bool {
	cut := c.cutOrEnd(m.shared)
	if cut == c.nextFiring || !at.Reached(cut) || c.due(m) < cut {
		return false
	}
	p.action, p.due = cutSession, cut
	return true
}

// claims is a store that can tell how far each event's claim reaches.
type claims interface {
	// claimsIn yields the time of each event in a span, and the end of its claim.
	claimsIn(part span, yield func(ts, claimed int64) bool)
}

func (m *Machine) claimsIn(part span) iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) { m.store.(claims).claimsIn(part, yield) }
}

// cut ends the first open session at a time, and makes sessions of its later events.
func (c *sessionSchedule) cut(m *Machine, at int64) {
	r, sessions := m.shared, &c.sessions.windows
	first := sessions.Mutable(sessions.Seek(view.Pos{TS: c.nextFiring}))
	opening, end := first.Value.opening, first.TS
	first.TS, c.nextFiring = at, at
	// Past the reach of the claims that were cut off, events hang together as they did.
	reach := at
	for _, claimed := range m.claimsIn(timeSpan(opening, at)) {
		reach = max(reach, claimed)
	}
	if m.optional != nil && m.optional.reshaped != nil && opening < m.optional.reshaped.wholeFrom {
		// The session may have begun earlier, so the next may be cut in the wrong place too.
		m.optional.reshaped.wholeFrom = max(m.optional.reshaped.wholeFrom, reach)
	}
	var later []view.Entry[window]
	for ts, claimed := range m.claimsIn(timeSpan(at, end)) {
		if n := len(later); n == 0 || later[n-1].TS <= ts {
			later = append(later, view.Entry[window]{Pos: view.Pos{TS: ts}, Value: window{opening: ts}})
		}
		last := &later[len(later)-1]
		if last.TS = min(max(last.TS, claimed), end); last.TS > reach {
			last.TS = end
			break
		}
	}
	for i := range later {
		if r.refires() {
			later[i].Value.state = newPaneState()
		}
		sessions.Insert(&later[i])
	}
}
