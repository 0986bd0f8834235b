package machine

import (
	"math"
	"slices"

	"github.com/oriel-stream/oriel/internal/paged"
	"github.com/oriel-stream/oriel/internal/view"
)

// A front holds all of a window of up to minFront events. Of a larger one it
// holds one part in frontShare, but at least minFront events and at most maxFront.
const minFront, maxFront, frontShare = 128, 2048, 16

// slider keeps up one length's window of a key's latest event, on two stacks.
//
// A pivot cuts the window in two. Each event before it has the merge of itself and all
// later ones up to the pivot: that is the front. The events from the pivot on share one
// accumulator, the back. An answer is one merge of each. When the window's start
// passes the pivot, the slider flips: it takes a later pivot, and builds both again.
//
// The pivot is never more than maxFront events into the window, so no flip has to fold a
// large one. The back of such a window begins as a sum of blocks, whose O(log n)
// merges are shared by all the answers that the front serves.
//
// Only pivot and summedTo are saved. They fix how the events are grouped, so a
// restored key builds the very same accumulators.
type slider[A any] struct {
	// pivot is the place of an event, or view.Beginning if there is none.
	pivot view.Pos
	// summedTo is where the back's sum ends, after which events are added to it one
	// by one. It is view.Beginning if the back is to be summed afresh.
	summedTo view.Pos

	// front has the events from the time start on, then the pivot with an empty
	// accumulator, and then two entries of padding for slide to look at. top is the
	// first event in the last window, which began at the time from. Both times are
	// view.MaxTime if the front has yet to be built.
	front       []frontEvent[A]
	top         int
	start, from int64

	// back lacks only the events that came since the store had added seen, unless that is noBack.
	back A
	seen int
}

// noBack is the seen of a back that has yet to be built, or that Add is changing and may panic on.
const noBack = math.MinInt

// frontEvent is an event's time, and the accumulator of all from it up to the pivot.
type frontEvent[A any] struct {
	ts  int64
	acc A
}

// reset sets what is saved of a slider, and leaves its stacks to be built.
func (w *slider[A]) reset(pivot, summedTo view.Pos) {
	w.pivot, w.summedTo = pivot, summedTo
	w.start, w.from, w.seen = view.MaxTime, view.MaxTime, noBack
}

// disturb gives up what an event that is out of order makes wrong. In a large
// window that is nearly always only the back, which is cheap to sum again.
func (w *slider[A]) disturb(at view.Pos) {
	w.summedTo, w.seen = view.Beginning, noBack
	if at.Less(w.pivot) {
		w.pivot = view.Beginning
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// warm reads the part of the front that the next few answers will.
func (w *slider[A]) warm() (sum int64) {
	for i := w.top; i < min(w.top+16, len(w.front)); i += 2 {
		sum += w.front[i].ts
	}
	return sum
}

// slide answers events for as long as their windows hold the pivot. A tentative
// event stays out of the back, so that it can be taken out again.
func (s *horizonStore[T, A, R]) slide(w *slider[A], l *latest[T, R]) {
	if l.from() > w.pivot.TS {
		return
	}
	if l.from() < w.from {
		s.rewindFront(w, l)
	}
	if w.seen != s.addedBefore(l) {
		s.catchUpBack(w, l)
	}
	add, back := s.adder(), w.back
	if l.tentative {
		back = s.reducer.copyOf(back)
	} else {
		w.seen = noBack // until user code has run without a panic
	}
	for ; l.next < len(l.page); l.next++ {
		e := &l.page[l.next]
		from := e.TS - l.reach
		if from > w.pivot.TS {
			break
		}
		// How many events leave is as good as random, so the first steps take no branch.
		front, top := w.front, w.top
		next := front[top : top+3]
		top += oneIf(next[0].ts < from) + oneIf(next[1].ts < from) + oneIf(next[2].ts < from)
		for front[top].ts < from {
			top++
		}
		w.top, w.from = top, from
		start := &front[top].acc
		back = s.include(add, back, e)
		acc := back
		if !s.reducer.Whole {
			acc = s.reducer.copyOf(acc)
		}
		l.answer(l.next, s.reducer.Result(s.reducer.Merge(acc, *start)))
	}
	if !l.tentative {
		w.back, w.seen = back, s.addedBefore(l)
	}
}

// flip takes a new pivot in the next event's window, which has more than one event.
// That is never the event itself, which may yet be taken out.
func (s *horizonStore[T, A, R]) flip(w *slider[A], l *latest[T, R]) {
	events, later := &s.history, l.later()
	first := events.SeekBack(later, l.from())
	size := events.Distance(first, events.Forward(first, frontShare*maxFront+later)) - later
	inFront := size - 2
	if inFront > minFront {
		inFront = max(size/frontShare, minFront)
		w.reset(events.PosAt(events.Forward(first, inFront)), view.Beginning)
	} else { // the front takes all but two events, which leaves nothing to sum
		pivot := events.FromEnd(later + 2)
		w.reset(pivot, pivot)
		w.back = s.reducer.Zero()
		w.seen = s.addedBefore(l) - 1
	}
	s.buildFront(w, l.from(), first, inFront)
}

// rewindFront makes the front reach back to the next event's window. It is needed after a
// restore or a panic, and when a window begins before that of an event which was declined.
func (s *horizonStore[T, A, R]) rewindFront(w *slider[A], l *latest[T, R]) {
	switch start := (view.Pos{TS: l.from()}); {
	case w.start <= start.TS:
		w.top = 0
	case s.placeInto(start, maxFront).Less(w.pivot): // no front holds so many
		s.flip(w, l)
	default:
		first := s.history.Seek(start)
		s.buildFront(w, start.TS, first, s.history.Distance(first, s.history.Seek(w.pivot)))
	}
}

// buildFront stacks the events from a time up to the pivot, given the first of them and their number.
func (s *horizonStore[T, A, R]) buildFront(w *slider[A], from int64, first view.Cursor, n int) {
	events := &s.history
	w.start, w.from = view.MaxTime, view.MaxTime // until user code has run without a panic
	var room [maxFront/paged.PageSize + 2][]view.Entry[T]
	pages, walk := room[:0], paged.Onward(first)
	for left := n; left > 0; left -= len(pages[len(pages)-1]) {
		entries := events.Next(&walk)
		pages = append(pages, entries[:min(left, len(entries))])
	}
	front, padding := slices.Grow(w.front[:0], n+3)[:n+3], frontEvent[A]{ts: view.MaxTime}
	front[n], front[n+1], front[n+2] = frontEvent[A]{w.pivot.TS, s.reducer.Zero()}, padding, padding
	for i := len(pages) - 1; i >= 0; i-- {
		n -= len(pages[i])
		s.stack(front[n:], pages[i])
	}
	w.front = front
	w.top, w.start, w.from = 0, from, from
	s.recount()
}

// stack fills the start of a front with some events, given the entry that follows theirs.
func (s *horizonStore[T, A, R]) stack(front []frontEvent[A], events []view.Entry[T]) {
	add, acc := s.adder(), front[len(events)].acc
	for i := len(events) - 1; i >= 0; i-- {
		if !s.reducer.Whole {
			acc = s.reducer.copyOf(acc)
		}
		to := &front[i]
		to.ts = events[i].TS
		acc = s.include(add, acc, &events[i])
		to.acc = acc
	}
}

// addedBefore returns what s.added would be without the next event and those after it.
func (s *horizonStore[T, A, R]) addedBefore(l *latest[T, R]) int { return s.added - l.later() - 1 }

// catchUpBack makes the back hold the events from the pivot up to, but not including, the next one.
func (s *horizonStore[T, A, R]) catchUpBack(w *slider[A], l *latest[T, R]) {
	events, later := &s.history, l.later()
	earlier := s.addedBefore(l)
	if w.seen == noBack || w.seen > earlier { // it has the event already if the pane is being tried again
		if w.summedTo == view.Beginning {
			w.summedTo = events.FromEnd(later + 2).After()
		}
		w.back = s.sum(span{w.pivot, w.summedTo})
		w.seen = s.added - events.Distance(events.Seek(w.summedTo), events.End())
	}
	unseen := earlier - w.seen
	w.seen = noBack
	if unseen <= l.next {
		w.back = s.foldEntries(w.back, l.page[l.next-unseen:l.next])
	} else {
		w.back = s.fold(w.back, span{events.FromEnd(later + 1 + unseen), l.page[l.next].Pos})
	}
	w.seen = earlier
}
