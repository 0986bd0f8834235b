package machine

import (
	"slices"

	"github.com/oriel-stream/oriel/internal/view"
)

// frontEvents is the most events that a slider's front holds.
const frontEvents = 128

// slider keeps up one length's window of a key's latest event, on two stacks.
//
// A pivot cuts the window in two. Each event before it has the merge of itself and all
// later ones up to the pivot: that is the front. The events from the pivot on share one
// accumulator, the back. An answer is one merge of each. When the window's start
// passes the pivot, the slider flips: it takes a later pivot, and builds both again.
//
// The pivot is never more than frontEvents into the window, so no flip has to fold a
// large one. The back of such a window begins as a sum of blocks, whose O(log n)
// merges are shared by all the answers that the front serves.
//
// Only pivot and summedTo are saved. They fix how the events are grouped, so a
// restored key builds the very same accumulators.
type slider[A any] struct {
	// pivot is the place of an event. Its Seq is 0 if there is none.
	pivot view.Pos
	// summedTo is where the back's sum ends. Later events are added to it one by one.
	// Its Seq is 0 if the back is to be summed afresh.
	summedTo view.Pos

	// front is empty, or has the events from the time start on, and then the pivot with
	// an empty accumulator. top is the first of them in the last window.
	front []frontEvent[A]
	start int64
	top   int

	// back, if hasBack, lacks only the events that came since the store had added seen.
	back    A
	hasBack bool
	seen    int
}

// frontEvent is an event's time, and the accumulator of all from it up to the pivot.
type frontEvent[A any] struct {
	ts  int64
	acc A
}

// reaches reports whether the window from a time on holds the pivot.
func (w *slider[A]) reaches(from int64) bool { return from <= w.pivot.TS && w.pivot.Seq != 0 }

// disturb gives up what an event that is out of order makes wrong. In a large
// window that is nearly always only the back, which is cheap to sum again.
func (w *slider[A]) disturb(at view.Pos) {
	w.summedTo, w.hasBack = view.Pos{}, false
	if at.Less(w.pivot) {
		w.pivot = view.Pos{}
	}
}

// seek returns the accumulator of the front's events from a time on.
func (w *slider[A]) seek(from int64) A {
	front, top := w.front, w.top
	for top > 0 && front[top-1].ts >= from { // the last event was declined, and this one is earlier
		top--
	}
	for front[top].ts < from {
		top++
	}
	w.top = top
	return front[top].acc
}

// slide returns a new accumulator of the window from a time on, which holds the pivot.
// If the latest event is tentative, it stays out of the back, so that it can be taken out again.
func (s *horizonStore[T, A, R]) slide(w *slider[A], from int64, latest *view.Entry[T], tentative bool) A {
	if !w.hasBack || w.seen != s.added-1 || len(w.front) == 0 || from < w.start {
		s.catchUp(w, from)
	}
	reducer := s.reducer
	if tentative {
		acc := s.include(reducer.Merge(reducer.Zero(), w.back), latest)
		return reducer.Merge(acc, w.seek(from))
	}
	w.hasBack = false // until Add has returned, since it may panic half way through a change
	w.back = s.include(w.back, latest)
	w.hasBack, w.seen = true, s.added
	return reducer.Merge(reducer.Merge(reducer.Zero(), w.back), w.seek(from))
}

// catchUp gives a slider all events from a time on but the latest.
func (s *horizonStore[T, A, R]) catchUp(w *slider[A], from int64) {
	events := &s.history
	if len(w.front) == 0 || from < w.start {
		if start := (view.Pos{TS: from}); s.placeInto(start, frontEvents).Less(w.pivot) {
			s.flip(w, from) // the window has stepped back by more than a front holds
		} else {
			s.buildFront(w, from, events.Seek(start))
		}
	}
	if !w.hasBack || w.seen == s.added { // the second if the pane is tried again
		s.buildBack(w)
	}
	unseen, recent := s.added-w.seen, events.Recent()
	w.hasBack = false
	if unseen <= len(recent) {
		w.back = s.foldEntries(w.back, recent[len(recent)-unseen:len(recent)-1])
	} else {
		w.back = s.fold(w.back, span{events.FromEnd(unseen), events.LastPos()})
	}
	w.hasBack, w.seen = true, s.added-1
}

// flip takes a new pivot in the window from a time on, which has more than one event.
// That is never the latest event, which may yet be taken out.
func (s *horizonStore[T, A, R]) flip(w *slider[A], from int64) {
	events := &s.history
	first := events.Seek(view.Pos{TS: from})
	w.front, w.hasBack = w.front[:0], false
	if events.Forward(first, frontEvents+2) != events.End() {
		w.pivot, w.summedTo = events.PosAt(events.Forward(first, frontEvents)), view.Pos{}
	} else { // the back has nothing to sum
		w.pivot = events.FromEnd(2)
		w.summedTo = w.pivot
		w.back = s.reducer.Zero()
		w.hasBack, w.seen = true, s.added-2
	}
	s.buildFront(w, from, first)
}

// buildFront stacks the events from a time up to the pivot. first is the first of them.
func (s *horizonStore[T, A, R]) buildFront(w *slider[A], from int64, first view.Cursor) {
	events, zero, merge := &s.history, s.reducer.Zero, s.reducer.Merge
	w.front = w.front[:0] // until user code has run without a panic
	front, walk := w.front, events.Onward(first, w.pivot)
	for entries := events.Next(&walk); len(entries) > 0; entries = events.Next(&walk) {
		front = slices.Grow(front, len(entries)+1)
		for i := range entries {
			front = append(front, frontEvent[A]{entries[i].TS, s.include(zero(), &entries[i])})
		}
	}
	for i := len(front) - 1; i > 0; i-- {
		front[i-1].acc = merge(front[i-1].acc, front[i].acc)
	}
	w.front, w.start, w.top = append(front, frontEvent[A]{w.pivot.TS, zero()}), from, 0
	s.recount()
}

// buildBack starts the back with the sum of the events from the pivot up to summedTo.
func (s *horizonStore[T, A, R]) buildBack(w *slider[A]) {
	events := &s.history
	if w.summedTo.Seq == 0 {
		w.summedTo = events.FromEnd(2).After()
	}
	w.back = s.sum(span{w.pivot, w.summedTo})
	w.hasBack, w.seen = true, s.added-events.Distance(events.Seek(w.summedTo), events.End())
}
