package machine

import (
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// trailingSchedule fires a window at each event, at once. The key keeps the
// events that the window of an event which is not late could still hold.
type trailingSchedule struct {
	// pending is where the window ends that has yet to fire. Its Seq is 0 if there is none.
	pending view.Pos
	// asked is true if a caller waits for that window, and repeat if its event was a duplicate.
	asked, repeat bool
	// greatest is the time of the key's latest event, or MinTime if it is idle, and
	// trusted that of the latest which could move a watermark.
	greatest, trusted int64
	// wasGreatest and wasTrusted are those two before the pending event, for a caller that declines it.
	wasGreatest, wasTrusted int64
	// oldest is the least time that was still needed at the last event.
	oldest int64
}

func newTrailingSchedule() *trailingSchedule {
	return &trailingSchedule{greatest: view.MinTime, trusted: view.MinTime, oldest: view.MinTime}
}

// oldestNeeded returns the least time in the trailing window of an event that is not late.
func (r *Rules) oldestNeeded(watermark int64) int64 {
	return view.Plus(watermark, 1-r.Lateness-r.Length)
}

// lateForTrailing reports whether an event at a time is late.
func (r *Rules) lateForTrailing(ts, watermark int64) bool { return ts+r.Lateness < watermark }

// trailingExpiry returns the watermark from which no trailing window can hold an event at a time.
func (r *Rules) trailingExpiry(ts int64) int64 { return ts + r.Length + r.Lateness }

func (t *trailingSchedule) tracked() *timeWindows { return nil }

func (t *trailingSchedule) warm() int64 { return t.greatest }

// addRoutine takes one event at most, since each has a pane.
func (t *trailingSchedule) addRoutine(m *Machine, run *Run) {
	if i := run.Next; t.countRoutine(m, run, 1) == 1 && t.add(m, run, i, nil) == Stored {
		run.Next, m.passed = i+1, view.Plus(t.greatest, -m.shared.MaxLag)
	}
}

// countRoutine returns how many of the run's next events, up to a limit, are in order,
// are not late, carry nothing extra, and come before the key would expire.
func (t *trailingSchedule) countRoutine(m *Machine, run *Run, limit int) int {
	r, i, greatest, due := m.shared, run.Next, t.greatest, t.due(m)
	if m.optional != nil || r.needsOptional {
		return 0
	}
	for end := min(i+limit, len(run.Headers)); i < end; i++ {
		e := &run.Headers[i]
		if e.TS < greatest || r.lateForTrailing(e.TS, e.Watermark) || due <= e.Watermark || run.ExtraAt(i) != &noExtra {
			break
		}
		greatest, due = e.TS, r.trailingExpiry(e.TS)
	}
	return i - run.Next
}

// takeRoutine moves past the panes of routine events that the store has, given the last of them.
func (t *trailingSchedule) takeRoutine(m *Machine, last *view.Header) {
	t.oldest, m.passed = m.shared.oldestNeeded(last.Watermark), view.Plus(last.TS, -m.shared.MaxLag)
	t.note(m, last, &noExtra)
	m.evict(t.floor())
}

func (t *trailingSchedule) add(m *Machine, run *Run, i int, _ *Facts) Verdict {
	r, e, extra := m.shared, &run.Headers[i], run.ExtraAt(i)
	ts := t.judgedAt(e, extra)
	if r.lateForTrailing(ts, e.Watermark) {
		return Late
	}
	e.TS = ts
	t.oldest = r.oldestNeeded(e.Watermark)
	if !m.storeOne(run, i, view.MinTime) {
		if m.evict(t.floor()); !m.storeOne(run, i, view.MinTime) {
			return KeyFull
		}
	}
	t.pending, t.asked, t.repeat = view.Pos{TS: ts, Seq: e.Seq}, extra.Asked, false
	t.note(m, e, extra)
	return Stored
}

// note moves the key's times on for an event that has been stored.
func (t *trailingSchedule) note(m *Machine, e *view.Header, extra *Extra) {
	t.wasGreatest, t.wasTrusted = t.greatest, t.trusted
	t.greatest = max(t.greatest, e.TS)
	if !extra.Untrusted || extra.Conditional && e.TS == max(t.trusted, e.Watermark) {
		t.trusted = max(t.trusted, e.TS)
	}
	m.reached = e.Stamp()
}

// judgedAt returns an event's time, unless it is to be held to a quota. Then it is no
// earlier than the key's latest, or it would also count in windows that have been approved.
// A time that is not trusted could dodge the quota, so the key's present stands in for it.
func (t *trailingSchedule) judgedAt(e *view.Header, extra *Extra) int64 {
	present := max(t.trusted, e.Watermark)
	switch {
	case !extra.Conditional:
		return e.TS
	case present == view.MinTime: // nothing has been trusted yet
		return max(e.TS, choose(extra.Untrusted, t.greatest, view.MinTime))
	case extra.Untrusted:
		return present
	}
	return max(e.TS, t.trusted)
}

// askAgain fires the window of a duplicate, which is not stored. If that would be
// late, it is the earliest window that the key still has whole.
func (t *trailingSchedule) askAgain(m *Machine, e *view.Header, extra *Extra) {
	ts := max(t.judgedAt(e, extra), view.Plus(e.Watermark, -m.shared.Lateness))
	t.pending, t.asked, t.repeat = view.Pos{TS: ts, Seq: e.Seq}, true, true
	m.reached = e.Stamp()
}

func (t *trailingSchedule) due(m *Machine) int64 {
	switch {
	case t.pending.Seq != 0:
		return view.MinTime
	case t.greatest == view.MinTime:
		return view.MaxTime
	}
	return m.shared.trailingExpiry(t.greatest)
}

func (t *trailingSchedule) next(m *Machine, at *Moment, p *Pane) bool {
	if t.pending.Seq == 0 {
		p.action, p.due = expireKey, t.due(m)
		return at.Reached(p.due)
	}
	describeTrailing(m.shared, p, t.pending)
	p.emits, p.Asked, p.Repeat = t.asked || !m.shared.AskedOnly, t.asked, t.repeat
	if t.repeat {
		p.empty, p.wanted = m.store.firstFrom(p.span.from.TS) > p.End, true
	}
	return true
}

func describeTrailing(r *shared, p *Pane, last view.Pos) {
	p.Start, p.End, p.Last, p.Arrival = last.TS-r.Length, last.TS, last.TS, last.Seq
	p.span = span{view.Pos{TS: p.Start + 1}, last.After()}
}

// upcoming describes the window of the key's latest event.
func (t *trailingSchedule) upcoming(m *Machine, p *Pane) bool {
	if t.greatest != view.MinTime {
		describeTrailing(m.shared, p, m.store.events().LastPos())
	}
	return t.greatest != view.MinTime
}

// retractor is a store that can give up the event that it was last given.
type retractor interface{ retract(at view.Pos) }

func (t *trailingSchedule) take(m *Machine, p *Pane, outcome Outcome) view.Pos {
	switch {
	case p.action == expireKey:
		t.greatest, t.trusted = view.MinTime, view.MinTime
	case outcome == Declined && !t.repeat:
		m.store.(retractor).retract(t.pending)
		t.greatest, t.trusted = t.wasGreatest, t.wasTrusted
	}
	t.pending.Seq = 0
	return t.floor()
}

func (t *trailingSchedule) floor() view.Pos {
	if t.greatest == view.MinTime && t.pending.Seq == 0 {
		return view.Ending
	}
	return view.Pos{TS: t.oldest}
}

func (t *trailingSchedule) encode(_ *Machine, w *wire.Writer, pages []uint64) []uint64 {
	w.Int(t.greatest)
	w.Int(t.trusted)
	w.Int(t.oldest)
	if w.Bool(t.pending.Seq != 0) {
		w.Pos(t.pending)
		w.Bool(t.asked)
		w.Bool(t.repeat)
	}
	return pages
}

func (t *trailingSchedule) decode(_ *Machine, r *wire.Reader) {
	t.greatest, t.trusted, t.oldest = r.Int(), r.Int(), r.Int()
	if r.Bool() {
		t.pending, t.asked, t.repeat = r.Pos(), r.Bool(), r.Bool()
	}
}

func (t *trailingSchedule) coherent(m *Machine) bool {
	return t.greatest <= view.MaxTime-m.shared.Margin()-m.shared.Lateness && (t.greatest == view.MinTime || m.store.len() > 0)
}
