package machine

import (
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// asOfSchedule publishes each left event, once the watermark has passed it, with
// the latest right event that is not after it. A right event is never late. It
// is dropped when it is too old, or a later one serves every left event to come.
type asOfSchedule[T any] struct {
	windowless
	store *joinStore[T]
}

func (s *asOfSchedule[T]) addRoutine(*Machine, *Run) {}

func (s *asOfSchedule[T]) add(_ *Machine, run *Run, i int, _ *Facts) Verdict {
	switch e := &run.Headers[i]; {
	case e.TS < e.Watermark && s.store.sideOf(run, i) == left:
		return Late
	case !s.store.add(run, i, view.MinTime):
		return KeyFull
	}
	return Stored
}

// step returns the watermark at which the first event of a side is next done with, and that side.
func (s *asOfSchedule[T]) step(r *Pairing) (due int64, side int) {
	due = view.MaxTime
	if first := s.store.first(right); first != nil {
		due, side = first.TS-r.From+1, right
		if second := s.store.sides[right].Find(first.After()); second != nil {
			due = min(due, second.TS)
		}
	}
	if first := s.store.first(left); first != nil && first.TS < due {
		return first.TS + 1, left
	}
	return due, side
}

func (s *asOfSchedule[T]) due(m *Machine) int64 {
	due, _ := s.step(&m.shared.Pairing)
	return due
}

func (s *asOfSchedule[T]) next(m *Machine, at *Moment, p *Pane) bool {
	r := &m.shared.Pairing
	due, side := s.step(r)
	if !at.Reached(due) {
		return false
	}
	if p.due = due; side == left {
		e := s.store.first(left)
		partner := s.store.lastBefore(&s.store.sides[right], view.Pos{TS: e.TS + 1})
		s.store.describe(p, e, choose(partner != nil && partner.TS >= e.TS+r.From, partner, nil))
		p.Start, p.End, p.Last = e.TS+r.From, e.TS, e.TS
	}
	return true
}

func (s *asOfSchedule[T]) take(m *Machine, _ *Pane, _ Outcome) view.Pos {
	_, side := s.step(&m.shared.Pairing)
	s.store.dropBefore(side, s.store.first(side).After())
	return s.floor()
}

func (s *asOfSchedule[T]) floor() view.Pos {
	floor := view.Ending
	for side := range s.store.sides {
		if first := s.store.first(side); first != nil && first.Less(floor) {
			floor = first.Pos
		}
	}
	return floor
}

func (s *asOfSchedule[T]) isProbe(run *Run, i int) bool { return s.store.sideOf(run, i) == left }

func (s *asOfSchedule[T]) probeFloor() view.Pos {
	if first := s.store.first(left); first != nil {
		return first.Pos
	}
	return view.Ending
}

// prober is a schedule with probes: events that are done with after their one
// result, however long earlier events are kept.
type prober interface {
	isProbe(run *Run, i int) bool
	probeFloor() view.Pos
}

// IsProbe reports whether an event is the left one of an as-of join.
func (m *Machine) IsProbe(run *Run, i int) bool {
	p, ok := m.schedule.(prober)
	return ok && p.isProbe(run, i)
}

// ProbeHorizon is Horizon for the probes of a machine that has some.
func (m *Machine) ProbeHorizon() view.Pos { return m.schedule.(prober).probeFloor() }

func (s *asOfSchedule[T]) encode(_ *Machine, _ *wire.Writer, pages []uint64) []uint64 { return pages }

func (s *asOfSchedule[T]) decode(*Machine, *wire.Reader) {}
