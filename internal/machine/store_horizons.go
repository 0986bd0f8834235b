package machine

import (
	"math/bits"
	"slices"

	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// A window of up to fewEvents is cheaper to fold than to slide. A key starts to use
// sliders only above someEvents, since they take memory that an answer must also load.
const fewEvents, someEvents = 6, 16

// horizonStore aggregates trailing windows of several lengths over one copy of the
// events, and subtracts nothing. It has three ways to a window's accumulator:
//
//   - A window of a few events is folded.
//   - The window of the key's latest event is kept up by a [slider], at amortised O(1) merges.
//   - Any other is merged from O(log n) blocks of a [blockIndex].
//
// Each way groups the events differently, and so rounds floats differently. The choice
// therefore depends only on the window's events and on what a checkpoint has of the
// sliders, never on what happens to be in memory or on where pages end.
type horizonStore[T, A, R any] struct {
	folder[T, A, R]
	// sliders has one for each length. It is empty until some window needs one.
	sliders []slider[A]
	// index is nil while the key has no use for it.
	index *blockIndex[A]
	// added counts the events that were stored and not taken out again, from any start.
	added int
	// evictedTo is a time before which no event is stored.
	evictedTo int64
	// counted is the store's part of the factory's count of accumulators.
	counted int
}

func (s *horizonStore[T, A, R]) add(run *Run, i int, anchor int64) bool {
	at := run.Headers[i].Pos
	switch {
	case s.history.Len() >= s.shared.MaxKeyEvents:
		return false
	case s.history.EndsBefore(at):
		s.append(at, run.Origin(i), &valuesOf[T](run)[i])
		return true
	}
	s.eventStore.add(run, i, anchor)
	s.added++
	for i := range s.sliders {
		s.sliders[i].disturb(at)
	}
	if s.index != nil {
		s.index.insert(at)
	}
	return true
}

// append stores an event that is after all others.
func (s *horizonStore[T, A, R]) append(at view.Pos, origin *view.Origin, value *T) {
	s.history.Append(at, origin, value)
	s.shared.events++
	s.added++
	if s.index != nil {
		s.index.push(at)
	}
}

// retract leaves the sliders alone, since they hold no event that a caller may yet decline.
func (s *horizonStore[T, A, R]) retract(at view.Pos) {
	switch {
	case s.index == nil:
	case at == s.history.LastPos():
		s.index.pop(at)
	default:
		s.index.remove(at)
	}
	s.added--
	s.eventStore.retract(at)
}

// answer writes the result of each length, for windows that end where the pane does.
func (s *horizonStore[T, A, R]) answer(p *Pane, lengths []int64, results []R) {
	s.adding.Seq = 0
	if p.action != peek && !p.Repeat && p.Arrival == s.history.LastPos().Seq {
		s.answerLatest(lengths, results, p.Asked)
	} else {
		for i, length := range lengths {
			results[i] = s.reducer.Result(s.sum(span{view.Pos{TS: p.End - length + 1}, p.span.to}))
		}
	}
	if p.action != peek {
		s.tendIndex()
	}
}

// tendIndex follows each answer, so that none has much to do for the index.
func (s *horizonStore[T, A, R]) tendIndex() {
	switch {
	case s.index == nil:
		if s.history.Len() > indexedEvents && len(s.sliders) > 0 {
			s.buildIndex()
		}
	case s.index.closed:
		s.sumClosedBlocks()
	}
}

// answerLatest is answer for the key's latest event, which is tentative if a caller may decline it.
func (s *horizonStore[T, A, R]) answerLatest(lengths []int64, results []R, tentative bool) {
	recent := s.history.Recent()
	latest := &recent[len(recent)-1]
	for i, length := range lengths {
		from := latest.TS - length + 1
		if i < len(s.sliders) && from <= s.sliders[i].pivot.TS {
			results[i] = s.slide(&s.sliders[i], from, latest, tentative)
		} else if few := s.fewSince(recent, from); few != nil {
			results[i] = s.reducer.Result(s.foldEntries(s.reducer.Zero(), few))
		} else {
			results[i] = s.startSliding(i, len(lengths), from, tentative)
		}
	}
}

// startSliding returns the result of the window from a time on, with a flip of slider i of n if that is worth it.
func (s *horizonStore[T, A, R]) startSliding(i, n int, from int64, tentative bool) R {
	if !s.worthSliding(from) {
		return s.reducer.Result(s.sum(span{view.Pos{TS: from}, view.Ending}))
	}
	s.sliders = slices.Grow(s.sliders, max(n-len(s.sliders), 0))
	for len(s.sliders) < n {
		s.addSlider(view.Beginning, view.Beginning)
	}
	s.flip(&s.sliders[i], from)
	recent := s.history.Recent()
	return s.slide(&s.sliders[i], from, &recent[len(recent)-1], tentative)
}

// few returns the size up to which a window is folded.
func (s *horizonStore[T, A, R]) few() int {
	if len(s.sliders) == 0 {
		return someEvents
	}
	return fewEvents
}

// fewSince returns the events from a time on if they are few and all among the recent ones, or else nil.
func (s *horizonStore[T, A, R]) fewSince(recent []view.Entry[T], from int64) []view.Entry[T] {
	first := len(recent) - 1
	for first > 0 && recent[first-1].TS >= from {
		if first--; len(recent)-first > s.few() {
			return nil
		}
	}
	if first == 0 && s.history.Paged() {
		return nil
	}
	return recent[first:]
}

// worthSliding reports whether the window from a time on has more than a few events, and the last
// of them arrived in the order of their times. If not, the next is likely to spoil a new front.
func (s *horizonStore[T, A, R]) worthSliding(from int64) bool {
	if s.history.FromEnd(s.few()+1).TS < from {
		return false
	}
	later := s.history.LastPos().Seq
	for n := 2; n <= fewEvents; n++ {
		earlier := s.history.FromEnd(n).Seq
		if earlier > later {
			return false
		}
		later = earlier
	}
	return true
}

func (s *horizonStore[T, A, R]) addSlider(pivot, summedTo view.Pos) {
	var w slider[A]
	w.reset(pivot, summedTo)
	s.sliders = append(s.sliders, w)
}

func (s *horizonStore[T, A, R]) recount() {
	n := 0
	if s.index != nil {
		n = s.index.blocks
	}
	for i := range s.sliders {
		n += cap(s.sliders[i].front) + 2
	}
	s.shared.accumulators += int64(n - s.counted)
	s.counted = n
}

// evict drops events in steps, since several cost hardly more than one. It rounds the
// floor down, so that a step is an eighth of the key's time at most, and about 16 events
// if it has many. A full key needs all the room that it can have.
func (s *horizonStore[T, A, R]) evict(floor view.Pos) {
	if floor == view.Ending {
		s.folder.evict(floor)
		s.sliders, s.index, s.evictedTo = nil, nil, view.MinTime
		s.recount()
		return
	}
	if n := s.history.Len(); n < s.shared.MaxKeyEvents {
		stepBits := bits.Len64(uint64(s.shared.Length+s.shared.Lateness)>>4) - bits.Len(uint(n)>>8)
		floor.TS &= -1 << max(stepBits, 0)
	}
	if floor.TS > s.evictedTo {
		s.dropBefore(floor)
	}
}

func (s *horizonStore[T, A, R]) dropBefore(floor view.Pos) {
	s.folder.evict(floor)
	s.evictedTo = floor.TS
	switch {
	case s.index == nil:
	case s.history.Len() < manyEvents/2:
		s.index = nil
		s.recount()
	default:
		s.index.evict(floor)
	}
}

func (s *horizonStore[T, A, R]) warm() int64 {
	sum := s.history.Warm()
	for i := range s.sliders {
		sum += s.sliders[i].warm()
	}
	return sum
}

// sample picks the middle of the longest front. A back would misstate accumulators that
// grow with their events, since it has two after a flip, or most of a large window.
func (s *horizonStore[T, A, R]) sample(visit Sampler) (room int) {
	var longest []frontEvent[A]
	for i := range s.sliders {
		if front := s.sliders[i].front; len(front) > len(longest) {
			longest = front
		}
	}
	if longest == nil || s.reducer.Whole {
		return 0
	}
	visit(&longest[(len(longest)-3)/2].acc, s.counted)
	return s.counted
}

func (s *horizonStore[T, A, R]) close() {
	s.eventStore.close()
	s.sliders, s.index = nil, nil
	s.recount()
}

func (s *horizonStore[T, A, R]) encode(w *wire.Writer, pages []uint64) []uint64 {
	w.Count(2 * len(s.sliders))
	for i := range s.sliders {
		w.Pos(s.sliders[i].pivot)
		w.Pos(s.sliders[i].summedTo)
	}
	return s.folder.encode(w, pages)
}

func (s *horizonStore[T, A, R]) decode(r *wire.Reader) {
	places := wire.GetList(r, r.Pos)
	r.Require(len(places)%2 == 0)
	s.folder.decode(r)
	for ; len(places) >= 2 && r.Err == nil; places = places[2:] {
		pivot, summedTo := places[0], places[1]
		r.Require(s.len() == 0 || !s.history.LastPos().Less(pivot) && !s.history.LastPos().After().Less(summedTo))
		s.addSlider(pivot, summedTo)
	}
}
