package machine

import (
	"math/bits"

	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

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
		s.append(run, i, 1)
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

// append stores up to n events from index i on, which are in order and after all
// others. It stops at the end of a page, and returns how many it stored.
func (s *horizonStore[T, A, R]) append(run *Run, i, n int) int {
	entries := s.history.Extend(n)
	headers, values := run.Headers[i:][:len(entries)], valuesOf[T](run)[i:][:len(entries)]
	for k := range entries {
		e := &entries[k]
		e.Pos, e.Origin = headers[k].Pos, run.Origin(i+k)
		e.Value = values[k]
		if s.history.Filled(e); s.index != nil {
			s.index.push(e.Pos)
		}
	}
	s.shared.events += int64(len(entries))
	s.added += len(entries)
	return len(entries)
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
		s.answerLatest(1, lengths, results, p.Asked)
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

// appendPivots appends what is saved of the sliders: two places for each.
func (s *horizonStore[T, A, R]) appendPivots(places []view.Pos) []view.Pos {
	for i := range s.sliders {
		places = append(places, s.sliders[i].pivot, s.sliders[i].summedTo)
	}
	return places
}

// setPivots replaces the sliders with those that appendPivots described.
func (s *horizonStore[T, A, R]) setPivots(places []view.Pos) {
	s.sliders = make([]slider[A], len(places)/2)
	for i := range s.sliders {
		s.sliders[i].reset(places[2*i], places[2*i+1])
	}
	s.recount()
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
func (s *horizonStore[T, A, R]) sample(sampler Sampler) (room int) {
	var longest []frontEvent[A]
	for i := range s.sliders {
		if front := s.sliders[i].front; len(front) > len(longest) {
			longest = front
		}
	}
	if longest == nil || s.reducer.Whole {
		return 0
	}
	sampler.Visit(&longest[(len(longest)-3)/2].acc, s.counted)
	return s.counted
}

func (s *horizonStore[T, A, R]) close() {
	s.eventStore.close()
	s.sliders, s.index = nil, nil
	s.recount()
}

func (s *horizonStore[T, A, R]) encode(w *wire.Writer, pages []uint64) []uint64 {
	var room [8]view.Pos
	wire.PutList(w, s.appendPivots(room[:0]), w.Pos)
	return s.folder.encode(w, pages)
}

func (s *horizonStore[T, A, R]) decode(r *wire.Reader) {
	places := wire.GetList(r, r.Pos)
	r.Require(len(places)%2 == 0)
	s.folder.decode(r)
	for i := 0; i+1 < len(places) && s.len() > 0; i += 2 {
		r.Require(!s.history.LastPos().Less(places[i]) && !s.history.LastPos().After().Less(places[i+1]))
	}
	s.setPivots(places)
}
