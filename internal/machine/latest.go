package machine

import (
	"slices"

	"github.com/oriel-stream/oriel/internal/view"
)

// A window of up to fewEvents is cheaper to fold than to slide. So are all of a key's, while the
// longest has someEvents at most, since sliders take memory that an answer must also load.
const fewEvents, someEvents = 6, 16

// latest is a key's last events, while one length's window of each is worked out.
// Each gets the answer that it would if the later ones had yet to come. The store's
// ways to an answer each take as many events as they can, and move next past them.
type latest[T, R any] struct {
	// page is the history's last, and next the index there of the event to answer.
	page []view.Entry[T]
	next int
	// reach is how long before its event a window begins.
	reach int64
	// results has a place for each event, stride apart. That of page[i] is base + i*stride.
	results      []R
	base, stride int
	// tentative is true if there is one event, and a caller may yet decline it.
	tentative bool
}

func (l *latest[T, R]) pending() bool { return l.next < len(l.page) }

// from returns the least time in the next event's window.
func (l *latest[T, R]) from() int64 { return l.page[l.next].TS - l.reach }

// later returns how many events the key has after the next one.
func (l *latest[T, R]) later() int { return len(l.page) - 1 - l.next }

// answer gives the event at an index its result.
func (l *latest[T, R]) answer(i int, result R) { l.results[l.base+i*l.stride] = result }

// answerLatest writes the results of the key's last n events, which are in one page: those of
// the first for each length, then those of the second, and so on. It works through one
// length at a time, since most events then take the same way as the one before.
func (s *horizonStore[T, A, R]) answerLatest(n int, lengths []int64, results []R, tentative bool) {
	var l latest[T, R]
	l.page, l.results, l.stride, l.tentative = s.history.Recent(), results, len(lengths), tentative
	for i, length := range lengths {
		l.next, l.reach = len(l.page)-n, length-1
		for l.base = i - l.next*l.stride; l.pending(); {
			if i < len(s.sliders) {
				s.slide(&s.sliders[i], &l)
			}
			switch s.foldFew(&l); {
			case !l.pending():
			case s.arrivedInOrder(&l):
				s.flip(s.slider(i, len(lengths)), &l)
			default:
				l.answer(l.next, s.reducer.Result(s.sum(span{view.Pos{TS: l.from()}, l.page[l.next].After()})))
				l.next++
			}
		}
	}
}

// foldFew answers events for as long as their windows are small enough to fold. It goes
// back from each event, which finds the window's start with no search of its own.
func (s *horizonStore[T, A, R]) foldFew(l *latest[T, R]) {
	for add := s.adder(); l.pending() && !s.tooLargeToFold(l); l.next++ {
		acc, from, i := s.reducer.Zero(), l.from(), l.next
		for ; i >= 0 && l.page[i].TS >= from; i-- {
			acc = s.include(add, acc, &l.page[i])
		}
		if i < 0 && s.history.Paged() {
			acc = s.foldEarlierPages(acc, from)
		}
		l.answer(l.next, s.reducer.Result(acc))
	}
}

// foldEarlierPages goes on back from the start of the last page, to a time.
func (s *horizonStore[T, A, R]) foldEarlierPages(acc A, from int64) A {
	events := &s.history
	for c := (view.Cursor{Page: events.End().Page}); c != events.Begin(); {
		c = events.Back(c)
		e := events.At(c)
		if e.TS < from {
			break
		}
		acc = s.include(s.adder(), acc, e)
	}
	return acc
}

// tooLargeToFold reports whether the next window has more than fewEvents, and the key's longest more than someEvents.
func (s *horizonStore[T, A, R]) tooLargeToFold(l *latest[T, R]) bool {
	var few, some int64 // the times of the events that are so many before the next
	if l.next >= someEvents {
		few, some = l.page[l.next-fewEvents].TS, l.page[l.next-someEvents].TS
	} else {
		few, some = s.history.FromEnd(l.later()+1+fewEvents).TS, s.history.FromEnd(l.later()+1+someEvents).TS
	}
	return few >= l.from() && some > l.page[l.next].TS-s.shared.Length
}

// arrivedInOrder reports whether the last events of the next window arrived in the order
// of their times. If they did not, the event after it is likely to spoil a new front.
func (s *horizonStore[T, A, R]) arrivedInOrder(l *latest[T, R]) bool {
	later := l.page[l.next].Seq
	for n := 2; n <= fewEvents; n++ {
		earlier := s.history.FromEnd(l.later() + n).Seq
		if earlier > later {
			return false
		}
		later = earlier
	}
	return true
}

// slider returns the slider of the length with index i. The first call makes one for each of the n lengths.
func (s *horizonStore[T, A, R]) slider(i, n int) *slider[A] {
	if len(s.sliders) < n {
		s.setPivots(append(s.appendPivots(nil), slices.Repeat([]view.Pos{view.Beginning}, 2*(n-len(s.sliders)))...))
	}
	return &s.sliders[i]
}
