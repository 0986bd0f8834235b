package machine

import (
	"time"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/paged"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// Former is the job whose checkpoint is being reshaped.
type Former struct {
	// Rules has what decoding needs. Triggers and KeyTTL are not known.
	Rules     Rules
	SameShape bool
	// Reduces is true for a fold or an aggregate, Merges for an aggregate, and
	// Slices if that kept accumulators and no events.
	Reduces, Merges, Slices bool
	// AccumulatorCodec, unless it is nil, is the api.Codec that reads those as the new aggregate's.
	// Grown is true if that has parts which they lack.
	AccumulatorCodec any
	Grown            bool
	// WholeBefore is the time from which earlier reshapes have left its windows whole.
	WholeBefore int64
}

// Refusal returns why a former job's state cannot serve these rules, or "". watermark is the saved one.
func (f *Former) Refusal(r *Rules, merges bool, watermark int64) string {
	old := &f.Rules
	switch {
	case old.Kind == Join || r.Kind == Join:
		return "a join cannot be reshaped"
	case r.Discard && (old.refires() || f.Slices && r.refires()):
		return "discarding panes show each event once, and the checkpoint does not say which events the new windows have shown"
	case r.Kind.HasCount() && r.Kind != old.Kind:
		return "the new windows depend on how many events each key has had, which the checkpoint does not say"
	case r.Kind.CountSlide() && old.Slide%r.Slide != 0:
		return "the checkpoint does not say how many events each key has had, so the new slide must divide the old"
	case r.GapByEvent && !f.SameShape:
		return "an event that was dropped may have claimed any stretch of time"
	case !f.Slices || f.SameShape:
		return ""
	case !merges:
		return "a fold's accumulators cannot be merged into other windows"
	case old.Kind == Session && r.Kind == Session && !old.GapByEvent && r.Length >= old.Length:
		return ""
	case old.Kind.OnGrid() && r.Kind.OnGrid() && old.Grid.hasBoundariesOf(&r.Grid, watermark):
		return ""
	}
	return "it holds accumulators and no events, and not every new window begins and ends where one of those does"
}

// hasBoundariesOf tries enough of another grid's windows around a time to meet any clock change.
func (g *Grid) hasBoundariesOf(other *Grid, around int64) bool {
	const windows, near = 10_000, int64(200 * 365 * 24 * time.Hour)
	firing := other.after(min(max(around, -near/2), near/2))
	for i := 0; i < windows && firing < near; i++ {
		for _, boundary := range []int64{other.opening(firing), firing} {
			if from, _ := g.slice(boundary); from != boundary {
				return false
			}
		}
		firing = other.following(firing)
	}
	return true
}

// WholeFrom returns the time from which a window under new rules lacks nothing
// that the former job has dropped by a moment, or never had, whatever its key.
func (f *Former) WholeFrom(r *Rules, at Moment) int64 {
	return max(f.inherit(r, f.WholeBefore), f.keptFrom(r, at))
}

// inherit turns the time from which the former job's windows were whole into that for new rules.
func (f *Former) inherit(r *Rules, wholeFrom int64) int64 {
	if wholeFrom == view.MinTime {
		return wholeFrom
	}
	had := choose(f.Rules.Kind == Session, f.Rules.leastPause()-1, 0) // a session's has a margin already
	return view.Plus(wholeFrom, max(0, f.margin(r)-had))
}

// keptFrom is WholeFrom for what the former job has dropped itself.
func (f *Former) keptFrom(r *Rules, at Moment) int64 {
	old, from := &f.Rules, view.Plus(at.Watermark, -f.Rules.Lateness)
	switch {
	case old.Kind.OnGrid() && old.Grid.step > old.Grid.span && !f.SameShape: // it kept nothing between its windows
		from = view.Plus(max(at.Watermark, at.Latest), 1)
	case from < view.MinTime+old.Margin():
		return view.MinTime
	case old.Kind.OnGrid():
		from = old.Grid.opening(old.Grid.after(min(from, view.MaxTime-old.Margin())))
	case old.Kind == Trailing || old.Kind == DurationByCount && r.Kind == DurationByCount:
		from -= old.Length - 1
	case old.Kind == Session && !f.SameShape:
		from -= old.leastPause() - 1
	}
	return view.Plus(from, f.margin(r))
}

// leastPause is how long before a session's start the last event of the session before it is, at least.
func (r *Rules) leastPause() int64 { return choose(r.GapByEvent || r.MaxSession > 0, 1, r.Length) }

// margin is how far after a dropped event a window can start, and yet have been changed by it.
func (f *Former) margin(r *Rules) int64 {
	return choose(r.Kind == Session && !f.SameShape, r.Length-1, 0)
}

// Widen takes a span of the former job's windows, and returns one that also has
// the windows under new rules that their events could have changed.
func (f *Former) Widen(r *Rules, span view.Bounds) view.Bounds {
	old, first, last := &f.Rules, span.Start, span.End
	switch {
	case f.SameShape:
		return span
	case old.Kind.OnGrid():
		first, last = first+old.Grid.shift, last-1+old.Grid.shift
	case old.Kind == Session:
		last -= old.leastPause()
	}
	first, last = max(first, view.MinTime+r.Margin()), min(last, view.MaxTime-r.Margin())
	start, end := first-1, last
	if grid := &r.Grid; r.Kind.OnGrid() {
		start, end = grid.opening(grid.after(first))-grid.shift, grid.last(last)-grid.shift
	} else if r.Kind == Session {
		start, end = first, last+r.Length
	}
	return view.Bounds{Start: min(start, span.Start), End: max(end, span.End)}
}

// formerStore is a store that can hand its contents to a machine with other rules.
type formerStore interface {
	// moveTo calls add for each event or accumulator, in order. While it does, the
	// other machine's store takes that for the event at index i.
	moveTo(old, m *Machine, add func(run *Run, i int, gap int64))
}

// FormerMachines returns a supply of machines that decode a former job's keys, for [Machine.Reshape].
func FormerMachines[T, R any](f *Former, factory Factory[T, R], storage Storage[T]) func() Machine {
	if f.Slices {
		return factory.(interface {
			formerMachines(*Former, paged.Pager) func() Machine
		}).formerMachines(f, storage.Pager)
	}
	events := newEventFactory[T, R](f.Rules, storage)
	return func() Machine {
		own := new(events.newStore())
		return events.shared.newMachineWith(&formerEvents{store: own, former: f, each: func(visit eventVisitor) { eachEvent(own, visit) }})
	}
}

// formerEvents reads what any store of events has written.
type formerEvents struct {
	store
	former   *Former
	poisoned poisoned
	each     func(eventVisitor)
}

// eventVisitor is given a run of one event, and the gap of its session.
type eventVisitor func(run *Run, gap int64)

func (s *formerEvents) decode(r *wire.Reader) {
	switch {
	case s.former.Merges && s.former.Rules.Kind == Trailing:
		wire.GetList(r, r.Pos)
	case s.former.Reduces:
		r.Pos()
	}
	if s.former.Reduces {
		s.poisoned.decode(r)
	}
	s.store.decode(r)
}

func (s *formerEvents) moveTo(_, m *Machine, add func(*Run, int, int64)) {
	s.each(func(run *Run, gap int64) {
		// A poisoned event was a dead letter. Only windows of a count need its place.
		if !s.poisoned[run.Headers[0].Pos] || m.shared.Kind.HasCount() {
			add(run, 0, gap)
		}
	})
}

func eachEvent[T any](s *eventStore[T], visit eventVisitor) {
	gapOf, _ := s.shared.gapOf.(func(T) int64)
	events, walk := NewEvents[T](), s.history.Between(view.Beginning, view.Ending)
	for entries := s.history.Next(&walk); len(entries) > 0; entries = s.history.Next(&walk) {
		for _, e := range entries {
			events.Headers = append(events.Headers[:0], view.Header{Pos: e.Pos, Watermark: view.MinTime})
			events.Values, events.Metadata = append(events.Values[:0], e.Value), append(events.Metadata[:0], MetadataOf(e.Origin))
			var gap int64
			if gapOf != nil {
				gap = gapOf(e.Value)
			}
			visit(&events.Run, gap)
		}
	}
}

func (f *sliceFactory[T, A, R]) formerMachines(former *Former, pager paged.Pager) func() Machine {
	reducer := f.Reducer
	if codec, ok := former.AccumulatorCodec.(api.Codec[A]); ok {
		reducer.Codec = codec
	}
	return NewSliceFactory(former.Rules, pager, reducer).New
}

func (s *sliceStore[T, A, R]) moveTo(old, m *Machine, add func(*Run, int, int64)) {
	var acc A
	into := m.store.(*sliceStore[T, A, R])
	m.store = adopter{into, func(ts, anchor int64) { into.adopt(acc, ts, anchor) }}
	defer func() { m.store = into }()
	run, walk := &Run{Headers: make([]view.Header, 1)}, s.slices.Between(view.Beginning, view.Ending)
	for slices := s.slices.Next(&walk); len(slices) > 0; slices = s.slices.Next(&walk) {
		for _, slice := range slices {
			start, gap := slice.TS, int64(0)
			if old.shared.Kind == Session { // the slice stands for its whole session
				session := old.schedule.tracked().windows.Find(view.Pos{TS: start + 1})
				start = session.Value.opening
				gap = session.TS - start + m.shared.Length - old.shared.Length
			}
			run.Headers[0], acc = view.Header{Pos: view.Pos{TS: start}, Watermark: view.MinTime}, slice.Value
			add(run, 0, gap)
		}
	}
}

// adopt stores an accumulator where an event with its time would go.
func (s *sliceStore[T, A, R]) adopt(acc A, ts, anchor int64) {
	if start, slice := s.sliceFor(ts, anchor); slice == nil {
		s.slices.Insert(&view.Entry[A]{Pos: view.Pos{TS: start}, Value: acc})
	} else {
		slice.Value = s.factory.Merge(slice.Value, acc)
	}
}

// adopter is a store that calls adopt where it would add an event. It takes no type
// parameters, since each method of store would then be compiled again for each type of event.
type adopter struct {
	store
	adopt func(ts, anchor int64)
}

func (a adopter) add(run *Run, i int, anchor int64) bool {
	a.adopt(run.Headers[i].TS, anchor)
	return true
}
