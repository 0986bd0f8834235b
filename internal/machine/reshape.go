package machine

import (
	"fmt"
	"slices"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// A key is reshaped by adding its former history to a new machine, as if no
// watermark had moved. The windows that the saved watermark has passed then come
// due at once, and are committed without a pane, unless an event would otherwise
// never be shown.

// reshaped is what a key remembers of its reshape.
type reshaped struct {
	// watermark is the key's at the reshape.
	watermark int64
	// unshownFrom is the time from which events may have been in no pane, and owed
	// the windows of a grid that are the last to hold such an event.
	unshownFrom int64
	owed        []int64
	// wholeFrom is the time from which a window lacks nothing.
	wholeFrom int64
	// short is true if a window of a count lacks events until it is full.
	short bool
}

var errNoRoom = api.Permanent(fmt.Errorf("oriel: reshape: %w", api.ErrKeyFull))

// Reshape fills a new machine from a former job's, and frees that one's pages. at is
// the saved moment, in that job's terms.
func (m *Machine) Reshape(f *Former, old *Machine, at Moment) {
	r, o, wholeFrom := m.shared, m.ensureOptional(), f.WholeBefore
	if was := old.optional; was != nil {
		m.takeOver(old)
		if was.reshaped != nil {
			wholeFrom = was.reshaped.wholeFrom
		}
	}
	at.Watermark = max(at.Watermark, o.watermark)
	if r.KeyLag > f.Rules.KeyLag { // the watermarks that the key is given go back, but its own must not
		o.watermark, o.cause = at.Watermark, view.Pos{TS: view.Plus(at.Watermark, -r.KeyLag)}
	}
	wholeFrom = max(f.inherit(&r.Rules, wholeFrom), f.keyKeptFrom(&r.Rules, old, at))
	state := &reshaped{watermark: at.Watermark, unshownFrom: old.firstUnshown(), wholeFrom: wholeFrom}
	if old.shared.Kind == Trailing { // how many more it has kept depends on how its events were batched
		old.store.evict(old.schedule.floor())
	}
	r.reshaping = true
	defer func() { r.reshaping = false }()
	old.store.(formerStore).moveTo(old, m, func(run *Run, i int, gap int64) {
		ts := run.Headers[i].TS
		if !m.adopt(run, i, &Facts{Clock: at.Clock, Gap: gap}) {
			view.Must(errNoRoom)
		}
		if f.Grown {
			state.wholeFrom = max(state.wholeFrom, ts+1)
		}
		if r.Kind.OnGrid() && ts >= state.unshownFrom {
			state.owe(r.Grid.last(ts))
		}
	})
	o.reshaped = state
	m.resumeSchedule(old, f.SameShape)
	if g, ok := m.schedule.(*gridSchedule); ok && r.FillEmpty > 0 && old.optional != nil {
		g.resumeFills(m, old)
	}
	if t := m.schedule.tracked(); t != nil && t.triggers != nil {
		t.resetAlarms(&r.Rules)
	}
	if was := old.reader; was != nil && was.owing && r.Incremental {
		m.reader = newReader()
		m.reader.owing, m.reader.owed, m.reader.releasing = true, was.owed, m.schedule.floor() == view.Ending
	}
	old.store.evict(view.Ending)
	if t := old.schedule.tracked(); t != nil {
		t.windows.DropBefore(view.Ending)
	}
	old.dropOptional()
}

// takeOver copies what does not depend on the windows.
func (m *Machine) takeOver(old *Machine) {
	r, o, was := m.shared, m.optional, old.optional
	o.watermark, o.cause = was.watermark, was.cause
	if old.hasTimers() && r.Incremental {
		o.timers = newTimers()
		for _, one := range was.timers.byName {
			moved := *one
			if !one.onClock {
				moved.due = view.Plus(one.due, old.shared.KeyLag-r.KeyLag)
			}
			o.timers.add(r, &moved)
		}
	}
	if was.ids != nil {
		was.ids.index(old.shared)
		for id, first := range was.ids.byID {
			o.remember(r, id, first.at, first.inWindow)
		}
	}
}

func (m *Machine) adopt(run *Run, i int, facts *Facts) bool {
	if m.shared.Kind.HasCount() || m.shared.Kind == Trailing {
		return m.store.add(run, i, view.MinTime)
	}
	return m.schedule.add(m, run, i, facts) != KeyFull
}

// counts returns the state of a shape with a count, or nil.
func (m *Machine) counts() *countWindows {
	switch s := m.schedule.(type) {
	case *countSlideSchedule:
		return &s.countWindows
	case *clockedCountSchedule:
		return &s.countWindows
	}
	return nil
}

// firstUnshown returns a time before which every stored event has been in a pane.
func (m *Machine) firstUnshown() int64 {
	from := view.MaxTime
	switch s := m.schedule.(type) {
	case *gridSchedule:
		if from = s.opening; s.nextFiring != view.MaxTime && m.shared.Overlaps() {
			from = s.nextFiring - m.shared.Slide
		}
	case *sessionSchedule:
		if first := s.sessions.windows.Find(view.Pos{TS: s.nextFiring}); first != nil {
			from = first.Value.opening
		}
	case *trailingSchedule:
		from = choose(s.pending.Seq != 0, s.pending.TS, from)
	default:
		from = m.counts().carried.to.TS
	}
	if t := m.schedule.tracked(); t != nil && t.triggers != nil {
		t.windows.InMemory(func(w *view.Entry[window]) {
			if w.Value.state.kept && w.Value.state.unshown > 0 {
				from = min(from, w.Value.opening)
			}
		})
	}
	if m.optional != nil && m.optional.reshaped != nil && m.schedule.due(m) <= m.optional.reshaped.watermark {
		from = max(from, m.optional.reshaped.unshownFrom) // it has yet to pass the windows of its last reshape
	}
	return from
}

// keyKeptFrom is keptFrom for a key, which may have kept more than every key has.
func (f *Former) keyKeptFrom(r *Rules, old *Machine, at Moment) int64 {
	all, own := f.keptFrom(r, at), old.schedule.floor().TS
	switch kind := old.shared.Kind; {
	case own == view.MaxTime || kind.OnGrid() || kind == Trailing:
		return all
	case kind == Session:
		own -= choose(f.SameShape, 0, old.shared.leastPause()-1)
	case own == view.MinTime: // no window has fired since the key was last forgotten
		own = old.store.firstFrom(view.MinTime) - choose(r.Kind == DurationByCount, old.shared.Length-1, 0)
	case kind != DurationByCount:
		own++ // an event with that time may have been dropped
	}
	return min(all, own+f.margin(r))
}

// resumeSchedule sets what adding the history has not.
func (m *Machine) resumeSchedule(old *Machine, sameShape bool) {
	switch s := m.schedule.(type) {
	case *trailingSchedule:
		if m.store.len() > 0 {
			s.greatest = m.store.events().LastPos().TS
			s.trusted = min(s.greatest, m.optional.reshaped.watermark)
		}
		if was, ok := old.schedule.(*trailingSchedule); ok {
			s.trusted, s.pending, s.asked, s.repeat, m.reached = was.trusted, was.pending, was.asked, was.repeat, old.reached
		}
	case *countSlideSchedule:
		s.resume(m, old, max(0, m.shared.Length-m.shared.Slide), max(0, old.shared.Length-old.shared.Slide))
		if s.complete(m.shared) {
			s.closer = s.skip(s.carried.to, int(m.shared.Slide)-1)
		}
	case *clockedCountSchedule:
		s.resume(m, old, m.shared.Length, old.shared.Length)
		if m.store.len() > 0 {
			s.nextFiring = m.shared.Grid.after(max(m.optional.reshaped.watermark, m.store.firstFrom(view.MinTime)))
		}
	default:
		if was, now := old.schedule.tracked(), m.schedule.tracked(); sameShape && was != nil && was.triggers != nil && now != nil && now.triggers != nil {
			now.resumeStates(was)
		}
	}
}

// resumeFills goes on with the empty windows of a former machine, whose events may be gone. Its runs
// give those events' times only to within a slide, so a new window is filled if it is for all such times.
func (g *gridSchedule) resumeFills(m, old *Machine) {
	grid, was, o := &m.shared.Grid, &old.shared.Grid, m.optional
	for _, run := range old.optional.fills {
		run = view.Bounds{Start: grid.last(was.opening(was.following(run.Start)) - 1), End: grid.last(was.opening(run.End))}
		if from := max(run.Start, o.reshaped.watermark); from < run.End {
			o.fills = view.Join(o.fills, run)
			g.aim(grid, min(g.nextFiring, grid.after(from)))
		}
	}
}

// resume counts on from where a former machine's last window ended. A window carries
// some events to the next, and the former one's carried others.
func (c *countWindows) resume(m, old *Machine, carries, carried int64) {
	was := old.counts()
	c.carried, c.waiting, c.greatest = was.carried, was.waiting, was.greatest
	if !m.shared.Kind.CountLength() || was.carried.to == view.Beginning {
		return
	}
	stored := c.between(view.Beginning, c.carried.to)
	c.held, c.carried.from = min(stored, int(carries)), c.carried.to
	if c.held > 0 {
		c.carried.from = c.skip(view.Beginning, stored-c.held)
	}
	wasShort := old.optional != nil && old.optional.reshaped != nil && old.optional.reshaped.short
	m.optional.reshaped.short = c.held < int(carries) && (was.held == int(carried) || wasShort)
}

// resumeStates lets open windows go on from the early panes that they have had.
func (t *timeWindows) resumeStates(old *timeWindows) {
	walk := old.windows.Between(view.Beginning, view.Ending)
	for windows := old.windows.Next(&walk); len(windows) > 0; windows = old.windows.Next(&walk) {
		for _, w := range windows {
			if was, state := w.Value.state, t.mutableState(w.TS); state != nil && !was.kept {
				state.panes, state.unshown, state.earlySpent, state.published = was.panes, was.unshown, was.earlySpent, was.published
			}
		}
	}
}

// owe notes the last window of an unshown event. They come in order.
func (s *reshaped) owe(firing int64) {
	if n := len(s.owed); firing <= s.watermark && (n == 0 || s.owed[n-1] < firing) {
		s.owed = append(s.owed, firing)
	}
}

func (s *reshaped) silences(r *shared, p *Pane) bool {
	switch {
	case p.action != fireOnTime || p.due > s.watermark:
		return false
	case r.Kind == Session:
		return p.End-r.leastPause() < s.unshownFrom
	case r.Kind.OnGrid():
		_, owed := slices.BinarySearch(s.owed, p.due)
		return !owed
	}
	return false
}

// LacksHistory reports whether a pane reaches back past what a former job had kept.
// wholeFrom is the stream's, which holds for a key that has none of its own.
func (m *Machine) LacksHistory(p *Pane, wholeFrom int64) bool {
	var short bool
	if m.optional != nil && m.optional.reshaped != nil {
		wholeFrom, short = m.optional.reshaped.wholeFrom, m.optional.reshaped.short
	}
	switch r := m.shared; {
	case p.action == release || p.action == fireTimer || r.Kind == Join:
		return false
	case r.Kind == CountByCount:
		return short && int64(m.counts().held)+r.Slide < r.Length
	case r.Kind == CountByDuration:
		return short && int64(m.counts().between(p.span.from, p.span.to)) < r.Length
	}
	return p.span.from.TS < wholeFrom
}

func (s *reshaped) encode(w *wire.Writer) {
	w.Int(s.watermark)
	w.Int(s.unshownFrom)
	wire.PutList(w, s.owed, w.Int)
	w.Int(s.wholeFrom)
	w.Bool(s.short)
}

func decodeReshaped(r *wire.Reader) *reshaped {
	return &reshaped{watermark: r.Int(), unshownFrom: r.Int(), owed: wire.GetList(r, r.Int), wholeFrom: r.Int(), short: r.Bool()}
}
