package machine

import (
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// gridSchedule fires duration/duration and calendar windows. A window exists
// only as arithmetic until it has trigger state, so overlap costs nothing, and
// the schedule jumps over empty windows, so neither does a gap.
type gridSchedule struct {
	// nextFiring is the firing point of the next on-time pane, and opening the
	// least time in its window. Both are MaxTime if there is none.
	nextFiring, opening int64
	// refiring is nil unless a window can fire more than once.
	refiring *timeWindows
	// followsEvents is true if the window before nextFiring held events, so
	// that this one fires even if it is empty.
	followsEvents bool
}

func newGridSchedule(s *shared) gridSchedule {
	g := gridSchedule{nextFiring: view.MaxTime, opening: view.MaxTime}
	if s.refires() {
		g.refiring = new(newTimeWindows(s))
	}
	return g
}

func (g *gridSchedule) tracked() *timeWindows { return g.refiring }

func (g *gridSchedule) warm() int64 { return g.nextFiring }

func (g *gridSchedule) aim(grid *Grid, firing int64) {
	g.nextFiring, g.opening = firing, view.MaxTime
	if firing != view.MaxTime {
		g.opening = grid.opening(firing)
	}
}

// addRoutine takes the events whose first window is the next to fire, or a later one.
func (g *gridSchedule) addRoutine(m *Machine, run *Run) {
	r := m.shared
	if g.nextFiring == view.MaxTime || r.Grid.step > r.Grid.span || g.refiring != nil && r.HasEarly() {
		return
	}
	from := choose(r.Grid.calendar != nil, g.opening, g.nextFiring-r.Grid.step)
	if end := m.routineEnd(run, len(run.Headers), max(from, m.unshownFrom()), g.due(m)); end > run.Next {
		m.store.addAll(run, end, view.MinTime)
	}
}

func (g *gridSchedule) add(m *Machine, run *Run, i int, facts *Facts) Verdict {
	r, grid, e := m.shared, &m.shared.Grid, &run.Headers[i]
	first, last, watermark := grid.after(e.TS), grid.last(e.TS), e.Watermark
	verdict := Stored
	switch {
	case last < first:
		g.fillAfter(m, e, last)
		return Skipped
	case last+r.Lateness <= watermark:
		return Late
	case first+r.Lateness <= watermark:
		verdict, first = PartlyLate, grid.after(watermark-r.Lateness)
	}
	if !m.storeOne(run, i, view.MinTime) {
		return KeyFull
	}
	g.fillAfter(m, e, last)
	if last > watermark {
		open := first
		if open <= watermark {
			open = grid.after(watermark)
		}
		if open < g.nextFiring {
			g.aim(grid, open)
		}
	}
	if g.refiring == nil {
		return verdict
	}
	if !r.HasEarly() {
		last = min(last, watermark) // an open window has nothing to remember
	}
	for firing := first; firing <= last; firing = grid.following(firing) {
		state := g.stateOf(grid, firing)
		if r.Discard {
			r.unshown.note(state, run, i)
		}
		g.refiring.visit(m, firing, state, e, facts.Clock)
	}
	return verdict
}

// fillAfter has the windows fire that open within FillEmpty after an event. last is the event's own last window.
func (g *gridSchedule) fillAfter(m *Machine, e *view.Header, last int64) {
	if m.shared.FillEmpty == 0 {
		return
	}
	grid := &m.shared.Grid
	run := view.Bounds{Start: last, End: grid.last(e.TS + m.shared.FillEmpty)}
	if run.End <= max(run.Start, e.Watermark) {
		return
	}
	m.optional.fills = view.Join(m.optional.fills, run)
	if first := grid.after(max(run.Start, e.Watermark)); first < g.nextFiring {
		g.aim(grid, first)
	}
}

// stateOf returns a window's state for changing, and makes it if need be.
func (g *gridSchedule) stateOf(grid *Grid, firing int64) *paneState {
	state := g.refiring.mutableState(firing)
	if state == nil {
		state = newPaneState()
		g.refiring.windows.Insert(&view.Entry[window]{Pos: view.Pos{TS: firing}, Value: window{grid.opening(firing), state}})
	}
	return state
}

func (g *gridSchedule) due(m *Machine) int64 {
	if g.refiring == nil {
		return g.nextFiring
	}
	return g.refiring.due(m.shared, g.nextFiring)
}

func (g *gridSchedule) next(m *Machine, at *Moment, p *Pane) bool {
	if g.refiring != nil && g.refiring.nextRefiring(m, g.nextFiring, at, p) {
		return true
	}
	if !at.Reached(g.nextFiring) {
		return false
	}
	p.due = g.nextFiring
	m.shared.describe(p, g.opening, g.nextFiring)
	if g.refiring != nil {
		m.shared.describeState(p, g.refiring.state(g.nextFiring))
	}
	if m.store.firstFrom(g.opening) >= g.nextFiring {
		p.wanted = m.optional != nil && g.filled(m, at)
		p.empty, p.emits = true, g.followsEvents || p.wanted
	}
	return true
}

// filled reports whether the next window fires even if it is empty. A drain fills
// no window that opens after the stream's latest event.
func (g *gridSchedule) filled(m *Machine, at *Moment) bool {
	fills := &m.optional.fills
	if m.shared.FillEmpty == 0 {
		*fills = nil // a restored key may have some from a job that had it
	} else if g.nextFiring > at.Watermark && g.opening > at.Latest {
		*fills, g.followsEvents = nil, false // a release hands the last events back instead
	}
	return fills.firstFrom(&m.shared.Grid, g.nextFiring) == g.nextFiring
}

func (g *gridSchedule) upcoming(m *Machine, p *Pane) bool {
	firing := firstHolding(m, g.nextFiring)
	if firing != view.MaxTime {
		m.shared.describe(p, m.shared.Grid.opening(firing), firing)
	}
	return firing != view.MaxTime
}

// firstHolding returns the first window from this one on that holds an event.
func firstHolding(m *Machine, firing int64) int64 {
	if firing == view.MaxTime {
		return firing
	}
	switch t := m.store.firstFrom(m.shared.Grid.opening(firing)); {
	case t < firing:
		return firing
	case t == view.MaxTime:
		return t
	default:
		return m.shared.Grid.after(t)
	}
}

func (g *gridSchedule) take(m *Machine, p *Pane, outcome Outcome) view.Pos {
	r := m.shared
	if g.refiring != nil {
		if p.action == fireOnTime && r.Lateness > 0 && p.emits {
			p.state = g.stateOf(&r.Grid, g.nextFiring)
		}
		g.refiring.record(r, p, outcome)
	}
	if p.action == fireOnTime {
		// An empty pane counts in later panes' indexes even if no function sees it.
		g.followsEvents = !p.empty && (r.Incremental || r.Lateness > 0)
		firing := r.Grid.following(g.nextFiring)
		if !g.followsEvents {
			filled := view.MaxTime
			if m.optional != nil {
				filled = m.optional.fills.firstFrom(&r.Grid, firing)
			}
			firing = min(filled, firstHolding(m, firing))
		}
		g.aim(&r.Grid, firing)
	}
	return g.floor()
}

func (g *gridSchedule) floor() view.Pos {
	if g.refiring == nil {
		return view.Pos{TS: g.opening}
	}
	return view.Pos{TS: min(g.opening, g.refiring.earliestOpening())}
}

func (g *gridSchedule) encode(m *Machine, w *wire.Writer, pages []uint64) []uint64 {
	w.Int(g.nextFiring)
	if g.refiring == nil {
		w.Count(0)
	} else {
		pages = g.refiring.encode(m.shared, w, pages)
	}
	w.Bool(g.followsEvents)
	return pages
}

func (g *gridSchedule) decode(m *Machine, r *wire.Reader) {
	g.aim(&m.shared.Grid, r.Int())
	if g.refiring == nil {
		r.Require(r.Count() == 0)
	} else {
		g.refiring.decode(m.shared, r)
	}
	g.followsEvents = r.Bool()
}

// coherent refuses times at which the grid's arithmetic would wrap around.
func (g *gridSchedule) coherent(m *Machine) bool {
	return g.opening <= g.nextFiring && m.store.firstFrom(view.MaxTime-m.shared.Margin()+1) == view.MaxTime
}
