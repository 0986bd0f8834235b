package machine

import (
	"math"
	"math/bits"

	"github.com/oriel-stream/oriel/internal/paged"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// slicer finds the slice of time that an event is in.
type slicer struct {
	grid *Grid
	// from and to are the last slice that was worked out. The next event,
	// whatever its key, is likely to be in it too.
	from, to int64
	// width is that of every slice, and perWidth is 2^64 over it. They are 0
	// unless a slice can be found by arithmetic.
	width, perWidth uint64
}

func newSlicer(grid *Grid) slicer {
	s := slicer{grid: grid}
	if grid.even && grid.step > 0 {
		s.width = uint64(grid.step)
		s.perWidth = math.MaxUint64 / s.width
	}
	return s
}

func (s *slicer) startOf(t int64) int64 {
	if t < s.from || t >= s.to {
		s.from, s.to = s.grid.slice(t)
	}
	return s.from
}

// sliceStore keeps no events, only an accumulator for each slice of time that
// has any. On a grid, no window opens or fires inside a slice. A session has a
// slice for each part that it was merged from.
type sliceStore[T, A, R any] struct {
	slices  paged.Sequence[A]
	factory *sliceFactory[T, A, R]
	// stacks is nil until an overlapping window has fired.
	stacks *twoStacks[A]
}

// sliceFor returns the slice for an event, or else nil and where that would start.
func (s *sliceStore[T, A, R]) sliceFor(ts, anchor int64) (start int64, slice *view.Entry[A]) {
	switch f := s.factory; {
	case f.shared.Kind != Session:
		start = f.slicer.startOf(ts)
		return start, s.mutableFrom(start, start)
	case anchor != view.MinTime:
		return ts, s.mutableFrom(anchor, view.MaxTime)
	}
	return ts, nil
}

func (s *sliceStore[T, A, R]) add(run *Run, i int, anchor int64) bool {
	f, at, value := s.factory, run.Headers[i].Pos, valuesOf[T](run)[i]
	start, slice := s.sliceFor(at.TS, anchor)
	if slice == nil {
		created := view.Entry[A]{Pos: view.Pos{TS: start}, Value: f.Zero()}
		if !f.marksOnly {
			created.Value = f.include(created.Value, value, at)
		}
		s.slices.Insert(&created)
	} else if !f.marksOnly {
		slice.Value = f.include(slice.Value, value, at)
	}
	if t := s.stacks; t != nil && start < t.backTo {
		// The event is behind the watermark, in a slice that the stacks have taken in.
		if start < t.pivot {
			t.stale = true
		} else {
			t.back = f.include(t.back, value, at)
		}
	}
	return true
}

// mutableFrom returns the first slice from one time up to and including another, or nil.
func (s *sliceStore[T, A, R]) mutableFrom(from, to int64) *view.Entry[A] {
	if recent := s.slices.Recent(); len(recent) == 0 || recent[len(recent)-1].TS < from {
		return nil
	}
	if at := s.slices.Seek(view.Pos{TS: from}); s.slices.At(at).TS <= to {
		return s.slices.Mutable(at)
	}
	return nil
}

func (s *sliceStore[T, A, R]) addAll(run *Run, end int, anchor int64) {
	f, values := s.factory, valuesOf[T](run)[:end]
	switch {
	case f.Add != nil && f.slicer.width > 0:
		for run.Next < end {
			f.addToRecent(s.slices.Recent(), run, values)
			if run.Next < end {
				run.Next++
				s.add(run, run.Next-1, view.MinTime)
			}
		}
	case f.Add != nil && anchor != view.MinTime:
		slice := s.mutableFrom(anchor, view.MaxTime)
		for i := run.Next; i < len(values); i++ {
			run.Next = i + 1
			slice.Value = f.Add(slice.Value, values[i])
		}
	default:
		for run.Next < end {
			run.Next++
			s.add(run, run.Next-1, anchor)
		}
	}
}

// addToRecent adds a run's next events, up to the first whose slice is not where it would be if the
// latest slices had no gaps. Unlike a search, that has no branch for disorder to make unpredictable.
func (f *sliceFactory[T, A, R]) addToRecent(recent []view.Entry[A], run *Run, values []T) {
	if len(recent) == 0 {
		return
	}
	last := recent[len(recent)-1].TS + int64(f.slicer.width) - 1
	for i := uint(run.Next); i < uint(len(values)); i++ {
		ts := run.Headers[i].TS
		back, _ := bits.Mul64(uint64(last-ts), f.slicer.perWidth)
		guess := uint64(len(recent)) - 1 - back
		if guess >= uint64(len(recent)) || uint64(ts-recent[guess].TS) >= f.slicer.width {
			return
		}
		run.Next = int(i) + 1
		slice := &recent[guess]
		slice.Value = f.Add(slice.Value, values[i])
	}
}

func (s *sliceStore[T, A, R]) firstFrom(t int64) int64 {
	if slice := s.slices.Find(view.Pos{TS: t}); slice != nil {
		return slice.TS
	}
	return view.MaxTime
}

func (s *sliceStore[T, A, R]) reduce(p *Pane) (result R, ok bool) {
	f := s.factory
	switch {
	case p.empty:
		return f.Result(f.Zero()), true
	case p.unshown:
		acc, ok := p.state.acc.(*A)
		if !ok {
			return result, false
		}
		return f.Result(*acc), true
	case p.action == fireOnTime && f.shared.Overlaps():
		return f.Result(s.slide(p.span.from.TS, p.span.to.TS)), true
	case p.action != peek && f.shared.Kind == Session:
		s.fuse(p.span)
	}
	switch {
	case p.consumes:
		return f.Result(s.slices.Find(p.span.from).Value), true
	case f.Merge == nil:
		return f.Result(f.Clone(s.slices.Find(p.span.from).Value)), true
	}
	return f.Result(s.mergeSlices(f.Zero(), p.span)), true
}

func (s *sliceStore[T, A, R]) mergeSlices(acc A, part span) A {
	walk := s.slices.Between(part.from, part.to)
	for slices := s.slices.Next(&walk); len(slices) > 0; slices = s.slices.Next(&walk) {
		for i := range slices {
			acc = s.factory.Merge(acc, slices[i].Value)
		}
	}
	return acc
}

// fuse merges a session's slices into its first, so that it is done only once.
func (s *sliceStore[T, A, R]) fuse(session span) {
	for {
		first := s.slices.Seek(session.from)
		second := s.slices.Forward(first, 1)
		if second == s.slices.End() || !session.holds(s.slices.PosAt(second)) {
			return
		}
		into := s.slices.Mutable(first)
		into.Value = s.factory.Merge(into.Value, s.slices.At(second).Value)
		s.slices.Remove(second)
	}
}

func (s *sliceStore[T, A, R]) evict(floor view.Pos) {
	s.slices.DropBefore(floor)
	if floor == view.Ending && s.stacks != nil {
		s.stacks.reset()
	}
}

func (s *sliceStore[T, A, R]) events() history { return nil }

func (s *sliceStore[T, A, R]) len() int { return 0 }

func (s *sliceStore[T, A, R]) warm() int64 {
	if t := s.stacks; t != nil && len(t.front) > 0 {
		return s.slices.Warm() + t.front[len(t.front)-1].from.TS
	}
	return s.slices.Warm()
}

// sample picks some of each kind, since accumulators may grow with their events: the
// slices, the middle of the front, and the back.
func (s *sliceStore[T, A, R]) sample(sampler Sampler) (room int) {
	if s.factory.Whole {
		return 0
	}
	room = s.slices.Sample(func(acc *A, count int) { sampler.Visit(acc, count) })
	if t := s.stacks; t != nil {
		room += cap(t.front)
		sampler.Visit(&t.back, 1)
		if n := len(t.front); n > 0 {
			sampler.Visit(&t.front[n/2].acc, n)
		}
	}
	return room
}

func (s *sliceStore[T, A, R]) repage() { s.slices.Repage() }

func (s *sliceStore[T, A, R]) spill() { s.slices.Spill() }

func (s *sliceStore[T, A, R]) close() {
	s.slices.Close()
	if s.stacks != nil {
		s.factory.shared.accumulators -= int64(cap(s.stacks.front))
	}
}

func (s *sliceStore[T, A, R]) encode(w *wire.Writer, pages []uint64) []uint64 {
	if t := s.stacks; w.Bool(t != nil && t.pivot != view.MinTime) {
		w.Int(t.pivot)
		w.Int(t.backTo)
		wire.Put(w, s.factory.Codec, t.back)
	}
	s.slices.Seal()
	return s.slices.Encode(w, pages)
}

func (s *sliceStore[T, A, R]) decode(r *wire.Reader) {
	if r.Bool() {
		s.stacks = &twoStacks[A]{pivot: r.Int(), backTo: r.Int(), back: wire.Get(r, s.factory.Codec), stale: true}
	}
	s.slices.Decode(r)
}

// unshownAccumulator keeps a discarding window's unshown events in an accumulator.
type unshownAccumulator[T, A, R any] struct{ factory *sliceFactory[T, A, R] }

func (u unshownAccumulator[T, A, R]) note(state *paneState, run *Run, i int) {
	acc, had := state.acc.(*A)
	if !had {
		acc = new(u.factory.Zero())
	}
	*acc = u.factory.include(*acc, valuesOf[T](run)[i], run.Headers[i].Pos)
	if !had {
		state.acc = acc
		u.factory.shared.accumulators++
	}
}

func (u unshownAccumulator[T, A, R]) merge(into, from *paneState) {
	acc, hasOwn := into.acc.(*A)
	if other, ok := from.acc.(*A); ok && hasOwn {
		*acc = u.factory.Merge(*acc, *other)
		u.factory.shared.accumulators--
	} else if ok {
		into.acc = other
	}
}

func (u unshownAccumulator[T, A, R]) encode(w *wire.Writer, state *paneState) {
	if acc, ok := state.acc.(*A); w.Bool(ok) {
		wire.Put(w, u.factory.Codec, *acc)
	}
}

func (u unshownAccumulator[T, A, R]) decode(r *wire.Reader, state *paneState) {
	if r.Bool() {
		state.acc = new(wire.Get(r, u.factory.Codec))
	}
}
