package machine

import (
	"github.com/oriel-stream/oriel/internal/paged"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// eventStore keeps a key's events.
type eventStore[T any] struct {
	history paged.Sequence[T]
	shared  *shared
}

// claimsIn implements claims.
func (s *eventStore[T]) claimsIn(part span, yield func(ts, claimed int64) bool) {
	gapOf, _ := s.shared.gapOf.(func(T) int64)
	walk := s.history.Between(part.from, part.to)
	for entries := s.history.Next(&walk); len(entries) > 0; entries = s.history.Next(&walk) {
		for i := range entries {
			gap := s.shared.Length
			if gapOf != nil {
				gap = gapOf(entries[i].Value)
			}
			if !yield(entries[i].TS, entries[i].TS+gap) {
				return
			}
		}
	}
}

func (s *eventStore[T]) retract(at view.Pos) {
	s.history.Remove(s.history.Seek(at))
	s.shared.events--
}

func (s *eventStore[T]) len() int { return s.history.Len() }

func (s *eventStore[T]) add(run *Run, i int, _ int64) bool {
	if s.history.Len() >= s.shared.MaxKeyEvents {
		return false
	}
	s.history.Insert(&view.Entry[T]{Pos: run.Headers[i].Pos, Origin: run.Origin(i), Value: valuesOf[T](run)[i]})
	s.shared.events++
	return true
}

func (s *eventStore[T]) addAll(run *Run, end int, _ int64) {
	from, shared := run.Next, s.shared
	end = from + max(min(end-from, shared.MaxKeyEvents-s.history.Len()), 0)
	var origins []*view.Origin
	if len(run.Metadata) > 0 {
		origins = appendOrigins(shared.origins[:0], run.Metadata[from:end])
		shared.origins = origins
	}
	s.history.InsertAll(run.Headers[from:end], valuesOf[T](run)[from:end], origins)
	shared.events += int64(end - from)
	run.Next = end
}

func (s *eventStore[T]) firstFrom(t int64) int64 {
	if e := s.history.Find(view.Pos{TS: t}); e != nil {
		return e.TS
	}
	return view.MaxTime
}

func (s *eventStore[T]) views(m *Machine, p *Pane, v *view.Views[T]) {
	events := &s.history
	v.Pages, v.Err = events, nil
	v.All.Reset()
	v.New.Reset()
	v.Expired.Reset()
	if r := m.reader; r != nil && r.movesOnTo(p) && !events.PosAt(events.Begin()).Less(r.shown.from) {
		s.slide(r, p.span, v)
	} else {
		m.compare(p, &v.All, &v.New, &v.Expired)
	}
	p.size = v.All.Len
}

// slide is the usual case of views, where the previous pane is the first events
// of the history. It walks over events that the function is about to read, which
// beats searching.
func (s *eventStore[T]) slide(r *reader, now span, v *view.Views[T]) {
	events := &s.history
	oldFrom, oldTo := events.Begin(), events.End()
	oldTo.Index -= events.Len() - r.shownLen
	if oldTo.Index < 0 {
		oldTo = events.Seek(r.shown.to)
	}
	var from, expiredTo, newFrom view.Cursor
	if now.from.Less(r.shown.to) {
		from = events.SeekFrom(oldFrom, now.from)
		expiredTo, newFrom = from, oldTo
	} else {
		from = events.SeekFrom(oldTo, now.from)
		expiredTo, newFrom = oldTo, from
	}
	to := events.SeekFrom(newFrom, now.to)
	v.Expired.Len, v.New.Len = events.Distance(oldFrom, expiredTo), events.Distance(newFrom, to)
	v.All.Len = r.shownLen + v.New.Len - v.Expired.Len
	v.Expired.Add(oldFrom, expiredTo)
	v.New.Add(newFrom, to)
	v.All.Add(from, to)
}

// appendBetween appends copies of the events in a span.
func (s *eventStore[T]) appendBetween(to []view.Entry[T], part span) []view.Entry[T] {
	walk := s.history.Between(part.from, part.to)
	for entries := s.history.Next(&walk); len(entries) > 0; entries = s.history.Next(&walk) {
		to = append(to, entries...)
	}
	return to
}

func (s *eventStore[T]) evict(floor view.Pos) { s.shared.events -= int64(s.history.DropBefore(floor)) }

func (s *eventStore[T]) events() history { return &s.history }

func (s *eventStore[T]) warm() int64 { return s.history.Warm() }

func (s *eventStore[T]) sample(Sampler) (room int) { return 0 }

func (s *eventStore[T]) spill() { s.history.Spill() }

func (s *eventStore[T]) close() {
	s.shared.events -= int64(s.history.Len())
	s.history.Close()
}

func (s *eventStore[T]) encode(w *wire.Writer, pages []uint64) []uint64 {
	return s.history.Encode(w, pages)
}

func (s *eventStore[T]) decode(r *wire.Reader) {
	s.history.Decode(r)
	s.shared.events += int64(s.history.Len())
}

// unshownPlaces remembers a discarding window's unshown events by their places.
type unshownPlaces struct{ shared *shared }

func (u unshownPlaces) note(state *paneState, run *Run, i int) {
	state.places = append(state.places, run.Headers[i].Pos)
	u.shared.places++
}

func (unshownPlaces) merge(into, from *paneState) { into.places = joined(into.places, from.places) }

func (unshownPlaces) encode(w *wire.Writer, state *paneState) { wire.PutList(w, state.places, w.Pos) }

func (unshownPlaces) decode(r *wire.Reader, state *paneState) { state.places = wire.GetList(r, r.Pos) }
