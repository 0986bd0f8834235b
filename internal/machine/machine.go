// Package machine is the windows of one key, as a state machine with no
// goroutine, clock or I/O of its own.
//
// A [Machine] joins three parts. Its schedule knows where windows end and when
// they fire. Its store holds the key's history: events, or accumulators. Its
// reader is what an incremental function has been shown of that history. Only
// the stores know the types of events and results, so the rest is compiled once.
// What only some keys have, such as timers, is in optional.go.
//
// The owner supplies time. Before and after it adds an event, it does all that
// is due: [Machine.Next] describes a pane, [Factory] gives the pane's events or
// value, and [Machine.Commit] moves past it. Nothing changes between Next and
// Commit, so a failed pane is tried again by calling Next again. A [Series] takes
// those steps for many events at once.
package machine

import (
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/view"
)

// Machine is the one path by which every shape fires, evicts and releases. A
// failure to read a spilled page is a panic with a [view.Fault].
type Machine struct {
	shared   *shared
	schedule schedule
	store    store
	// reader is nil until an incremental function has had a pane.
	reader *reader
	// optional is nil unless the key has use for it.
	optional *optional
	// reached is the stamp of the last step, or of the event that set one off.
	reached view.Pos
	// passed is the watermark that follows from the last event that Add was given.
	passed int64
}

// Add judges the run's next event against its watermark, and stores it.
func (m *Machine) Add(run *Run, facts *Facts) Verdict {
	i := run.Next
	run.Next++
	m.passed = view.MinTime
	if !run.ExtraAt(i).Untrusted {
		m.passed = view.Plus(run.Headers[i].TS, -m.shared.MaxLag)
	}
	if m.optional != nil || m.shared.needsOptional {
		return m.addWithOptional(run, i, facts)
	}
	return m.schedule.add(m, run, i, facts)
}

// AddRoutine is Add for as many of the run's next events as are plainly stored,
// with nothing due before them. That may be none.
func (m *Machine) AddRoutine(run *Run) {
	switch {
	case m.releasing():
	case m.optional != nil:
		m.addRoutineWithOptional(run)
	default:
		m.schedule.addRoutine(m, run)
	}
}

// routineEnd returns the index after the run's next events, up to a limit, that come
// before the watermark reaches due, and are neither behind their watermark nor before from.
func (m *Machine) routineEnd(run *Run, limit int, from, due int64) int {
	headers := run.Headers[:min(limit, len(run.Headers))]
	if m.optional != nil {
		return m.optional.routineEnd(m.shared, run, len(headers), from, due)
	}
	for i := run.Next; i < len(headers); i++ {
		if h := &headers[i]; h.Watermark >= due || h.TS < max(from, h.Watermark) {
			return i
		}
	}
	return len(headers)
}

// storeOne stores an event that may lie inside the pane that was last shown.
func (m *Machine) storeOne(run *Run, i int, anchor int64) bool {
	stored := m.store.add(run, i, anchor)
	if stored && m.reader != nil {
		m.reader.noteStored(run.Headers[i].Pos)
	}
	return stored
}

// unshownFrom returns the least time from which no event can lie inside the pane
// that was last shown. It is never view.MinTime, which no event has.
func (m *Machine) unshownFrom() int64 {
	if m.reader == nil {
		return view.MinTime + 1
	}
	return m.reader.shown.to.TS + 1
}

func (m *Machine) releasing() bool { return m.reader != nil && m.reader.releasing }

// Due is the watermark at which Next has work, or view.MaxTime.
func (m *Machine) Due() int64 {
	switch {
	case m.releasing():
		return view.MinTime
	case m.optional != nil:
		return m.dueWithOptional()
	}
	return m.schedule.due(m)
}

// Timed reports whether the clock may make something due, in event time.
func (m *Machine) Timed() bool {
	return m.shared.timed || m.optional != nil && m.optional.timers != nil && len(m.optional.timers.byClock) > 0
}

// ClockDue is Due for the clock, in event time.
func (m *Machine) ClockDue() int64 {
	due := view.MaxTime
	if m.shared.timed && !m.shared.ByClock {
		due = m.schedule.tracked().triggers.clockDue()
	}
	if m.optional != nil && m.optional.timers != nil {
		due = min(due, m.optional.timers.byClock.due())
	}
	return due
}

// Next reports whether a pane is due, and describes it in p.
func (m *Machine) Next(at *Moment, p *Pane) bool {
	for {
		*p = Pane{}
		p.due = view.MinTime
		switch {
		case m.releasing():
			p.action, p.emits, p.empty = release, true, true
			p.Start, p.End, p.Timing = m.reader.owed.Start, m.reader.owed.End, uint8(api.Release)
		case m.optional != nil:
			if !m.nextWithOptional(at, p) {
				return false
			}
		case !m.schedule.next(m, at, p):
			return false
		}
		p.reached = view.Pos{TS: p.due}
		if p.due <= m.reached.TS {
			p.reached = m.reached
		}
		if !p.emits || p.silent || p.empty && !p.wanted && !m.shared.Incremental {
			m.finish(p, choose(p.silent, Published, Unpublished))
			continue
		}
		if p.action != fireTimer {
			p.Stamp = m.stampOf(p)
		}
		p.Forced = at.Draining && p.Stamp.TS > at.Watermark
		p.Final = p.action == dropWindow || p.action == fireOnTime && (!m.shared.keeps() || p.Forced)
		return true
	}
}

// Watermark returns the stream's watermark as a pane's function sees it.
func (m *Machine) Watermark(p *Pane) int64 {
	watermark := m.shared.StreamWatermark(m.timeOf(p))
	if p.Stamp.Seq != 0 {
		return max(watermark, m.passed)
	}
	return watermark
}

// timeOf returns the time of a pane's stamp or, for a flush that no watermark would have fired, of its end.
func (m *Machine) timeOf(p *Pane) int64 {
	return choose(p.Stamp.TS == view.MaxTime, p.End-m.shared.KeyLag, p.Stamp.TS)
}

// Commit moves past the pane that Next described.
func (m *Machine) Commit(p *Pane, outcome Outcome) {
	switch {
	case !m.shared.Incremental:
	case outcome == Failed && p.action == fireTimer:
		m.Forget()
	case outcome == Failed:
		m.reader.clear()
	default:
		if m.reader == nil {
			m.reader = newReader()
		}
		m.reader.show(p)
		if p.Timing == uint8(api.Early) {
			m.reader.endAt(m.store.events().LastPos())
		}
	}
	m.finish(p, outcome)
}

func (m *Machine) finish(p *Pane, outcome Outcome) {
	m.reached = p.reached
	r := m.reader
	var floor view.Pos
	switch p.action {
	case release:
		r.owing, floor = false, m.schedule.floor()
	case fireTimer:
		floor = m.schedule.floor()
	default:
		floor = m.schedule.take(m, p, outcome)
	}
	if m.optional != nil {
		m.finishOptional(p, outcome)
	}
	if r != nil {
		// Sessions do not overlap, so no later pane reports a dropped one's events.
		// Nor may one come for long, if only asked events fire.
		r.releasing = r.owing && (floor == view.Ending ||
			m.shared.Kind == Session && r.owed.End <= floor.TS || m.shared.AskedOnly && r.owed.End < floor.TS)
	}
	if floor == view.Ending && !m.releasing() && !m.hasTimers() {
		// Whether the key is retired now depends on timing, so its next
		// function is fresh either way.
		r.clear()
		m.reached = view.Beginning
	}
	m.evict(floor)
}

// evict drops the events before floor, except those that the function has yet to see expire.
func (m *Machine) evict(floor view.Pos) {
	if r := m.reader; r != nil && r.shown.from.Less(floor) {
		floor = r.shown.from
	}
	m.store.evict(floor)
}

// Fresh reports whether the next pane is the first that its function sees.
func (m *Machine) Fresh() bool { return m.reader == nil || !m.reader.known }

// Forget notes that the function was replaced by a fresh one.
func (m *Machine) Forget() {
	if m.reader != nil {
		m.reader.known, m.reader.function = false, nil
	}
}

// Function returns what KeepFunction was last given, or nil if the next pane needs a fresh one.
func (m *Machine) Function() any {
	if m.reader == nil {
		return nil
	}
	return m.reader.function
}

// KeepFunction, after a Commit, keeps the function that has had the pane, if it is to have the next.
func (m *Machine) KeepFunction(function any) {
	if !m.Fresh() {
		m.reader.function = function
	}
}

// Horizon is the place before which no stored event can be in another pane.
func (m *Machine) Horizon() view.Pos { return m.schedule.floor() }

// Idle reports whether the machine is as good as new.
func (m *Machine) Idle() bool {
	return m.optional == nil && !m.releasing() && m.schedule.floor() == view.Ending
}

// Warm reads the memory that adding and firing begin with, and returns a sum of no meaning.
func (m *Machine) Warm() int64 {
	sum := m.store.warm() + m.schedule.warm()
	if m.reader != nil {
		sum += m.reader.shown.to.TS
	}
	if m.optional != nil {
		sum += m.optional.watermark
	}
	return sum
}

// Len is how many events are stored.
func (m *Machine) Len() int { return m.store.len() }

// Abandoned returns the span of time in which a drain at a moment makes the key
// forget events, or windows that have fired, with no forced pane to show for it.
func (m *Machine) Abandoned(at *Moment) (lost view.Bounds) {
	r, floor := m.shared, m.schedule.floor()
	own := view.MinTime
	if m.optional != nil {
		own = m.optional.watermark
	}
	switch {
	case r.Kind == Trailing || r.Kind == DurationByCount:
		if events := m.store.events(); events.Seek(floor) != events.End() {
			lost = view.Bounds{Start: events.PosAt(events.Seek(floor)).TS - 1, End: events.LastPos().TS}
		}
	case r.Kind == Join:
		if floor != view.Ending {
			lost = view.Bounds{Start: floor.TS - r.Length - 1, End: at.Latest + r.Length + 1}
		}
	case r.Kind.HasCount():
	case own > at.Watermark:
		start := view.Plus(at.Watermark, -r.Margin()-r.Lateness)
		lost = view.Bounds{Start: max(min(start, floor.TS-1), view.MinTime+1), End: own}
	case r.keeps():
		// The floor of a window that is closed on the right is just after its start.
		lost = view.Bounds{Start: view.Plus(floor.TS, -1), End: at.Watermark}
	}
	return lost
}

func choose[V any](first bool, a, b V) V {
	if first {
		return a
	}
	return b
}
