package machine

import (
	"unsafe"

	"github.com/oriel-stream/oriel/internal/paged"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// optional is the state that only some keys have. A key without any pays one nil
// check at each step, and a key that has some is not idle.
//
// Under KeyLag, the watermarks that a machine is given, on events and in moments,
// are the stream's less KeyLag. The key's schedule goes by the greater of that and
// the key's own. Due, and the stamps of panes, stay in the terms that were given,
// so the rest of the engine need not know of keys' watermarks.
type optional struct {
	// watermark is the key's greatest trusted time less MaxLag, or MinTime.
	watermark int64
	// cause is the stamp of the key's last event, which fires the panes that its own watermark makes due.
	cause  view.Pos
	timers *timers
	ids    *seenIDs
	fills  fills
	// reshaped is nil unless the key has not been idle since a reshape.
	reshaped *reshaped
}

// maxRoutine bounds how far ahead routineEnd looks, since a schedule may take fewer events than it is offered.
const maxRoutine = 256

func (m *Machine) ensureOptional() *optional {
	if m.optional == nil {
		m.optional = &optional{watermark: view.MinTime, cause: view.Beginning}
		m.shared.bytes += int64(unsafe.Sizeof(optional{}))
	}
	return m.optional
}

func (m *Machine) dropOptional() {
	if o := m.optional; o != nil {
		m.shared.bytes -= int64(unsafe.Sizeof(optional{}))
		o.dropTimers(m.shared)
		o.dropIDs(m.shared)
		m.optional = nil
	}
}

// StreamWatermark returns the stream's own watermark, for one that a machine was given.
func (r *Rules) StreamWatermark(given int64) int64 {
	if given == view.MinTime {
		return given
	}
	return view.Plus(given, r.KeyLag)
}

func (m *Machine) addWithOptional(run *Run, i int, facts *Facts) Verdict {
	r, o, e := m.shared, m.ensureOptional(), &run.Headers[i]
	given := e.Watermark
	e.Watermark = max(given, o.watermark) // a key keeps its own watermark through a reshape that removes KeyLag
	if r.KeyLag > 0 {
		o.watermark, o.cause = max(o.watermark, m.passed), view.Pos{TS: given, Seq: e.Seq}
	}
	if o.ids != nil && m.isDuplicate(facts.ID, given, e.Watermark) {
		if run.ExtraAt(i).Asked {
			m.schedule.(*trailingSchedule).askAgain(m, e, run.ExtraAt(i))
		}
		return Duplicate
	}
	verdict := m.schedule.add(m, run, i, facts)
	if facts.ID != "" && verdict <= Skipped {
		o.remember(r, facts.ID, e.Pos, verdict != Skipped)
	}
	return verdict
}

func (m *Machine) addRoutineWithOptional(run *Run) {
	r, o, first := m.shared, m.optional, run.Next
	if r.Dedupe || r.FillEmpty > 0 {
		return
	}
	if r.KeyLag > 0 {
		defer func() { // an event that a fold panics on has moved the watermark too
			for i := first; i < run.Next; i++ {
				e := &run.Headers[i]
				m.passed = e.TS - r.MaxLag
				o.watermark, o.cause = max(o.watermark, m.passed), e.Stamp()
			}
		}()
	}
	m.schedule.addRoutine(m, run)
}

// routineEnd is that of the machine, with the key's own watermark and its timers.
func (o *optional) routineEnd(r *shared, run *Run, limit int, from, due int64) int {
	own, timerDue := o.watermark, o.timers.due()
	headers := run.Headers[:min(limit, run.Next+maxRoutine)]
	for i := run.Next; i < len(headers); i++ {
		e := &headers[i]
		watermark := max(e.Watermark, own)
		if watermark >= due || e.Watermark >= timerDue || e.TS < max(from, watermark) || run.ExtraAt(i).Untrusted {
			return i
		}
		if r.KeyLag > 0 {
			own = max(own, e.TS-r.MaxLag)
		}
	}
	return len(headers)
}

// scheduleDue is when the schedule next has a step. That is now, if the key's own watermark has got there.
func (m *Machine) scheduleDue() int64 {
	due := m.schedule.due(m)
	return choose(due <= m.optional.watermark, view.MinTime, due)
}

func (m *Machine) dueWithOptional() int64 {
	if due := min(m.scheduleDue(), m.optional.timers.due()); due != view.MaxTime {
		return due
	}
	return m.forgetDue()
}

// forgetDue is the watermark from which a key with no windows or timers is as good as new, or MaxTime if it has some.
func (m *Machine) forgetDue() int64 {
	o := m.optional
	if m.schedule.floor() != view.Ending || m.hasTimers() {
		return view.MaxTime
	}
	return max(o.watermark, o.ids.due(m.shared))
}

// nextWithOptional is the schedule's next by the key's own watermark, with timers in their turn.
func (m *Machine) nextWithOptional(at *Moment, p *Pane) bool {
	o, own := m.optional, &m.shared.moment
	if o.timers != nil && o.timers.due() < m.scheduleDue() && m.nextWatermarkTimer(at, p) {
		return true
	}
	*own = *at
	own.Watermark = max(at.Watermark, o.watermark)
	if m.schedule.next(m, own, p) {
		p.silent = o.reshaped != nil && o.reshaped.silences(m.shared, p)
		if at.Draining && o.timers.due() < p.due && p.due > o.watermark {
			m.nextWatermarkTimer(at, p) // a drain has skipped the step that was due before
		}
		return true
	}
	if o.timers != nil && (m.nextWatermarkTimer(at, p) || m.nextClockTimer(at, p)) {
		return true
	}
	if at.Draining {
		o.dropTimers(m.shared)
	}
	if at.Reached(m.forgetDue()) {
		m.dropOptional()
		m.reader.clear()
		m.reached = view.Beginning
	}
	return false
}

// stampOf returns the stamp of a pane that is no timer's.
func (m *Machine) stampOf(p *Pane) view.Pos {
	if o := m.optional; o != nil && m.shared.KeyLag > 0 && p.reached.TS <= max(o.watermark, o.cause.TS) {
		return o.cause
	}
	return p.reached
}

func (m *Machine) finishOptional(p *Pane, outcome Outcome) {
	o := m.optional
	switch {
	case p.action == fireTimer:
		o.timers.remove(m.shared, o.timers.firing)
	case outcome == Declined && !p.Repeat && o.ids != nil:
		o.ids.forget(m.shared, view.Pos{TS: p.End, Seq: p.Arrival})
	}
}

func (o *optional) encode(m *Machine, w *wire.Writer, pages []uint64) []uint64 {
	w.Int(o.watermark)
	w.Pos(o.cause)
	wire.PutList(w, o.fills, func(f view.Bounds) { w.Int(f.Start); w.Int(f.End) })
	if w.Bool(m.hasTimers()) {
		o.timers.encode(w)
		m.reader.encode(w)
	}
	if w.Bool(o.reshaped != nil) {
		o.reshaped.encode(w)
	}
	if w.Bool(o.ids != nil) {
		o.ids.byPlace.Seal()
		pages = o.ids.byPlace.Encode(w, pages)
	}
	return pages
}

func (o *optional) decode(m *Machine, r *wire.Reader) {
	o.watermark, o.cause = r.Int(), r.Pos()
	before := view.MinTime
	o.fills = wire.GetList(r, func() view.Bounds {
		f := view.Bounds{Start: r.Int(), End: r.Int()}
		r.Require(before < f.Start && f.Start < f.End && f.End <= view.MaxTime-m.shared.Margin()/2)
		before = f.End
		return f
	})
	if r.Bool() {
		r.Require(m.shared.Incremental)
		o.timers = decodeTimers(m.shared, r)
		if m.reader == nil {
			m.reader = newReader()
		}
		m.reader.decode(r)
	}
	if r.Bool() {
		o.reshaped = decodeReshaped(r)
	}
	if r.Bool() {
		o.ids = &seenIDs{byPlace: paged.New(&m.shared.ids)}
		o.ids.byPlace.Decode(r)
	}
}
