package machine

import (
	"cmp"

	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// sessionSchedule fires sessions. They never overlap, so their order by end is
// also their order by start. With a greatest length, see sessioncuts.go.
type sessionSchedule struct {
	// nextFiring is the end of the first open session, or MaxTime.
	nextFiring int64
	sessions   timeWindows
}

func newSessionSchedule(s *shared) *sessionSchedule {
	return &sessionSchedule{nextFiring: view.MaxTime, sessions: newTimeWindows(s)}
}

func (c *sessionSchedule) tracked() *timeWindows { return &c.sessions }

func (c *sessionSchedule) warm() int64 { return c.sessions.windows.Warm() }

// addRoutine takes the events that fall inside the key's latest session.
func (c *sessionSchedule) addRoutine(m *Machine, run *Run) {
	recent := c.sessions.windows.Recent()
	if c.sessions.triggers != nil || len(recent) == 0 || m.shared.GapByEvent {
		return
	}
	latest, gap, only := &recent[len(recent)-1], m.shared.Length, c.sessions.windows.Len() == 1
	from, first, end := max(latest.Value.opening, m.unshownFrom()), run.Next, run.Next
	headers := run.Headers
	if m.optional != nil || m.shared.MaxSession > 0 {
		headers = headers[:m.routineEnd(run, first+maxRoutine, from, c.cutOrEnd(m.shared))]
	}
	for due, until := c.nextFiring, latest.TS; end < len(headers); end++ {
		e := &headers[end]
		if e.Watermark >= due || e.TS < from || e.TS >= until {
			break
		}
		until = max(until, e.TS+gap)
		due = choose(only, until, due)
	}
	if end == first {
		return
	}
	// Only stored events stretch the session, and a full key or a panic may stop short.
	culprits := 1
	defer func() {
		for _, e := range run.Headers[first:max(run.Next-culprits, first)] {
			latest.TS = max(latest.TS, e.TS+gap)
		}
		c.nextFiring = choose(only, latest.TS, c.nextFiring)
	}()
	m.store.addAll(run, end, latest.Value.opening)
	culprits = 0
}

func (c *sessionSchedule) add(m *Machine, run *Run, i int, facts *Facts) Verdict {
	r, sessions, e := m.shared, &c.sessions.windows, &run.Headers[i]
	end := e.TS + cmp.Or(facts.Gap, r.Length)
	at := sessions.Seek(view.Pos{TS: e.TS + 1})
	if r.MaxSession > 0 && e.TS < e.Watermark {
		var fits bool
		if end, fits = c.clip(r, at, e, end); !fits {
			return Late
		}
	}
	joined := c.startingBefore(at, end)
	if e.TS+r.Lateness < e.Watermark && (joined == nil || e.TS < joined.Value.opening) {
		return Late
	}

	// What may panic comes before any session changes.
	anchor, state := view.MinTime, (*paneState)(nil)
	if joined != nil {
		anchor, state = joined.Value.opening, sessions.Mutable(at).Value.state
	} else if r.refires() {
		state = newPaneState()
	}
	if !m.storeOne(run, i, anchor) {
		return KeyFull
	}
	if state != nil && r.Discard {
		r.unshown.note(state, run, i)
	}

	moved := view.MaxTime
	if joined == nil {
		sessions.Insert(&view.Entry[window]{Pos: view.Pos{TS: end}, Value: window{e.TS, state}})
	} else {
		moved = joined.TS
		end = c.extend(r, at, e.TS, end)
	}
	if end > e.Watermark && (end < c.nextFiring || moved <= c.nextFiring) {
		c.nextFiring = end
	}
	if r.MaxSession > 0 && c.cutOrEnd(r) <= e.Watermark {
		m.reached = e.Stamp()
	}
	if state != nil {
		c.sessions.visit(m, end, state, e, facts.Clock)
	}
	return Stored
}

// startingBefore returns the session at the cursor if it starts before t.
func (c *sessionSchedule) startingBefore(at view.Cursor, t int64) *view.Entry[window] {
	if at != c.sessions.windows.End() {
		if session := c.sessions.windows.At(at); session.Value.opening < t {
			return session
		}
	}
	return nil
}

// extend stretches a session over [start, end), and over the later sessions that
// this reaches. It returns the new end.
func (c *sessionSchedule) extend(r *shared, at view.Cursor, start, end int64) int64 {
	sessions := &c.sessions.windows
	for reach := end; ; {
		session, after := sessions.Mutable(at), sessions.Forward(at, 1)
		bridged := c.startingBefore(after, reach)
		if bridged == nil {
			session.TS, session.Value.opening = max(end, session.TS), min(start, session.Value.opening)
			return session.TS
		}
		if state := session.Value.state; state != nil {
			r.unshown.merge(state, bridged.Value.state)
			state.absorb(bridged.Value.state)
		}
		end = max(end, bridged.TS)
		place := session.Pos
		sessions.Remove(after)
		at = sessions.Seek(place)
	}
}

func (c *sessionSchedule) due(m *Machine) int64 {
	due := c.nextFiring
	if c.sessions.triggers != nil {
		due = c.sessions.due(m.shared, c.nextFiring)
	}
	if m.shared.MaxSession > 0 {
		return min(due, c.cutOrEnd(m.shared))
	}
	return due
}

func (c *sessionSchedule) next(m *Machine, at *Moment, p *Pane) bool {
	if m.shared.MaxSession > 0 && c.nextCut(m, at, p) {
		return true
	}
	if c.sessions.triggers != nil && c.sessions.nextRefiring(m, c.nextFiring, at, p) {
		return true
	}
	return at.Reached(c.nextFiring) && c.upcoming(m, p)
}

func (c *sessionSchedule) upcoming(m *Machine, p *Pane) bool {
	session := c.sessions.windows.Find(view.Pos{TS: c.nextFiring})
	if session == nil {
		return false
	}
	p.due = session.TS
	m.shared.describe(p, session.Value.opening, c.cutOrEnd(m.shared))
	m.shared.describeState(p, session.Value.state)
	return true
}

func (c *sessionSchedule) take(m *Machine, p *Pane, outcome Outcome) view.Pos {
	if p.action == cutSession {
		c.cut(m, p.due)
		return c.floor()
	}
	c.sessions.record(m.shared, p, outcome)
	if p.action == fireOnTime {
		following := c.sessions.windows.Find(view.Pos{TS: c.nextFiring + 1})
		c.nextFiring = view.MaxTime
		if following != nil {
			c.nextFiring = following.TS
		}
	}
	return c.floor()
}

func (c *sessionSchedule) floor() view.Pos { return view.Pos{TS: c.sessions.earliestOpening()} }

func (c *sessionSchedule) encode(m *Machine, w *wire.Writer, pages []uint64) []uint64 {
	w.Int(c.nextFiring)
	return c.sessions.encode(m.shared, w, pages)
}

func (c *sessionSchedule) decode(m *Machine, r *wire.Reader) {
	c.nextFiring = r.Int()
	c.sessions.decode(m.shared, r)
}

func (c *sessionSchedule) coherent(*Machine) bool {
	if c.nextFiring == view.MaxTime {
		return true
	}
	session := c.sessions.windows.Find(view.Pos{TS: c.nextFiring})
	return session != nil && session.TS == c.nextFiring
}
