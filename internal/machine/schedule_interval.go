package machine

import (
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// intervalSchedule pairs each event, as it comes, with the stored events of the
// other side that are within the join's bounds. That costs one search, and a step
// for each pair. An event is dropped when no later one can be its partner.
type intervalSchedule[T any] struct {
	windowless
	store *joinStore[T]
	sides *[2]sideRules
	// newest is the event whose pairs are being published. Its Seq is 0 if there is none.
	newest view.Pos
	side   int
	// partner is the place from which its partners are yet to be published.
	partner view.Pos
	// own is that event, and others the other side's from that place to the end of
	// a page. They are good only while the store is located.
	own    *view.Entry[sided[T]]
	others []view.Entry[sided[T]]
	// judged is, for an outer side, the place before which events have been published if they had no partner.
	judged [2]view.Pos
	// expiry is the watermark's next step, and oldest the place of the first event, if known.
	expiry expiry
	oldest view.Pos
	known  bool
	// dropsFrom is the watermark of the last event of the latest run. An event that can match
	// nothing more does no harm, so an inner join drops once for a run, and not at each event.
	dropsFrom int64
}

// expiry is a step of the watermark: it judges the next event of an outer side, or drops events.
type expiry struct {
	due   int64
	side  int
	judge bool
}

// sideRules is a Pairing as the events of one side see it.
type sideRules struct {
	// A partner is from this long after the event, up to reach.
	from, reach int64
	// keeps is how long after its time an event is kept. That is until the watermark has
	// passed the event itself too, so that a later one with its time is known to be a tie.
	keeps int64
	outer bool
}

func (p *Pairing) bySide() [2]sideRules {
	return [2]sideRules{
		left:  {p.From, p.To, max(p.To, 0) + 1, p.Outer[left]},
		right: {-p.To, -p.From, max(-p.From, 0) + 1, p.Outer[right]},
	}
}

// addRoutine takes an inner join's events until one has a partner.
func (s *intervalSchedule[T]) addRoutine(m *Machine, run *Run) {
	if s.sides[left].outer || s.sides[right].outer || !run.Pending() {
		return
	}
	s.dropsFrom = run.Headers[len(run.Headers)-1].Watermark
	for s.newest.Seq == 0 && run.Pending() && s.add(m, run, run.Next, nil) == Stored {
		run.Next++
	}
}

func (s *intervalSchedule[T]) add(m *Machine, run *Run, i int, _ *Facts) Verdict {
	store, e, event := s.store, &run.Headers[i], &valuesOf[T](run)[i]
	if e.TS < e.Watermark {
		return Late
	}
	if store.full() {
		if s.drop(e.Watermark); store.full() {
			return KeyFull
		}
	}
	side := store.side(event)
	rules := &s.sides[side]
	s.newest, s.side, s.partner, m.reached = e.Pos, side, view.Pos{TS: e.TS + rules.from}, e.Stamp()
	s.own, s.others, store.located = store.insert(side, e.Pos, event), store.sides[1-side].From(s.partner), true
	s.known = s.known && !rules.outer && e.TS >= s.oldest.TS && e.TS+rules.keeps >= s.expiry.due
	s.passUnlessPaired()
	return Stored
}

// matches reports whether the newest event has another partner.
func (s *intervalSchedule[T]) matches() bool {
	return len(s.others) > 0 && s.others[0].TS <= s.newest.TS+s.sides[s.side].reach
}

// passUnlessPaired is done with the newest event if it has no pane left.
func (s *intervalSchedule[T]) passUnlessPaired() {
	if !s.matches() && !s.newest.Less(s.judged[s.side]) {
		s.newest.Seq, s.own, s.others = 0, nil, nil
	}
}

// look brings expiry and oldest up to date.
func (s *intervalSchedule[T]) look() {
	s.expiry, s.oldest, s.known = expiry{due: view.MaxTime}, view.Ending, true
	for side := range s.sides {
		rules, first := &s.sides[side], s.store.first(side)
		if first == nil {
			continue
		}
		if first.Less(s.oldest) {
			s.oldest = first.Pos
		}
		if rules.outer {
			if e := s.store.sides[side].Find(s.judged[side]); e != nil && e.TS+rules.reach+1 < s.expiry.due {
				s.expiry = expiry{e.TS + rules.reach + 1, side, true}
			}
		}
		if drop := first.TS + rules.keeps; drop < s.expiry.due {
			s.expiry = expiry{due: drop}
		}
	}
}

func (s *intervalSchedule[T]) due(*Machine) int64 {
	if s.newest.Seq != 0 {
		return view.MinTime
	}
	if !s.known {
		s.look()
	}
	return max(s.expiry.due, s.dropsFrom)
}

func (s *intervalSchedule[T]) next(m *Machine, at *Moment, p *Pane) bool {
	store := s.store
	if s.newest.Seq == 0 {
		if p.due = s.due(m); !at.Reached(p.due) {
			return false
		}
		if side := s.expiry.side; s.expiry.judge {
			s.describeAlone(p, side, store.sides[side].Find(s.judged[side]))
		} else {
			p.action, p.span.to.TS = dropWindow, max(at.Watermark, p.due)
		}
		return true
	}
	if !store.located {
		s.own, s.others, store.located = store.sides[s.side].Find(s.newest), store.sides[1-s.side].From(s.partner), true
	}
	if s.matches() {
		var pair [2]*view.Entry[sided[T]]
		pair[s.side], pair[1-s.side] = s.own, &s.others[0]
		store.describe(p, pair[left], pair[right])
		p.Start, p.End = min(pair[left].TS, pair[right].TS), max(pair[left].TS, pair[right].TS)
		p.Last = p.End
	} else if s.newest.Less(s.judged[s.side]) { // all its partners are before it, and the watermark has passed them
		s.describeAlone(p, s.side, s.own)
	}
	return true
}

// describeAlone makes p the pane of an event, unless it has had a partner.
func (s *intervalSchedule[T]) describeAlone(p *Pane, side int, e *view.Entry[sided[T]]) {
	if e.Value.paired {
		return
	}
	s.store.describe(p, choose(side == left, e, nil), choose(side == left, nil, e))
	rules := &s.sides[side]
	p.Start, p.End, p.Last = e.TS+rules.from, e.TS+rules.reach, e.TS+rules.reach
}

func (s *intervalSchedule[T]) take(_ *Machine, p *Pane, _ Outcome) view.Pos {
	switch side := s.expiry.side; {
	case s.newest.Seq != 0 && s.matches():
		s.takePair()
	case s.newest.Seq != 0:
		s.newest.Seq, s.own, s.others = 0, nil, nil
	case s.expiry.judge:
		s.judged[side], s.known = s.store.sides[side].Find(s.judged[side]).After(), false
	default:
		s.drop(p.span.to.TS)
	}
	return s.floor()
}

func (s *intervalSchedule[T]) takePair() {
	side, partner := s.side, &s.others[0]
	if s.sides[side].outer && !s.own.Value.paired {
		s.store.notePaired(side, s.newest)
	}
	if s.sides[1-side].outer && !partner.Value.paired {
		s.store.notePaired(1-side, partner.Pos)
	}
	s.partner, s.others = partner.After(), s.others[1:]
	if others := &s.store.sides[1-side]; len(s.others) == 0 && others.Paged() {
		s.others = others.From(s.partner)
	}
	s.passUnlessPaired()
}

// drop deletes the events that have been judged, and that no event from a watermark on can match.
func (s *intervalSchedule[T]) drop(watermark int64) {
	for side := range s.sides {
		kept := view.Pos{TS: view.Plus(watermark, 1-s.sides[side].keeps)}
		s.store.dropBefore(side, choose(s.sides[side].outer && s.judged[side].Less(kept), s.judged[side], kept))
	}
	if s.look(); s.oldest == view.Ending {
		s.judged, s.dropsFrom = [2]view.Pos{view.Beginning, view.Beginning}, view.MinTime
	}
}

func (s *intervalSchedule[T]) floor() view.Pos {
	if !s.known {
		s.look()
	}
	return s.oldest
}

func (s *intervalSchedule[T]) encode(_ *Machine, w *wire.Writer, pages []uint64) []uint64 {
	w.Pos(s.judged[left])
	w.Pos(s.judged[right])
	if w.Bool(s.newest.Seq != 0) {
		w.Pos(s.newest)
		w.Bool(s.side == right)
		w.Pos(s.partner)
	}
	return pages
}

func (s *intervalSchedule[T]) decode(_ *Machine, r *wire.Reader) {
	s.judged = [2]view.Pos{r.Pos(), r.Pos()}
	if r.Bool() {
		s.newest, s.side, s.partner = r.Pos(), choose(r.Bool(), right, left), r.Pos()
	}
}

func (s *intervalSchedule[T]) coherent(m *Machine) bool {
	return s.windowless.coherent(m) && (s.newest.Seq == 0 || s.store.sides[s.side].Find(s.newest) != nil)
}
