package machine

import (
	"slices"

	"github.com/oriel-stream/oriel/internal/view"
)

// A window of up to fewEvents is cheaper to fold than to slide. So are all of a key's, while the
// longest has someEvents at most, since sliders take memory that an answer must also load.
const fewEvents, someEvents = 6, 16

// latest is a key's last events, while one length's window of each is worked out.
// Each gets the answer that it would if the later ones had yet to come.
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
			case s.worthSliding(&l):
				s.flip(s.slider(i, len(lengths)), &l)
			default:
				l.answer(l.next, s.reducer.Result(s.sum(span{view.Pos{TS: l.from()}, l.page[l.next].After()})))
				l.next++
			}
		}
	}
}

// foldFew answers events for as long as the page shows that their windows are to be folded.
func (s *horizonStore[T, A, R]) foldFew(l *latest[T, R]) {
	page, add, paged := l.page, s.adder(), s.history.Paged()
	for ; l.next < len(page); l.next++ {
		first := l.next
		from := page[first].TS - l.reach
		if mayExceed(page[:first], paged, fewEvents, from) && mayExceed(page[:first], paged, someEvents, page[first].TS-s.shared.Length+1) {
			return
		}
		for first > 0 && page[first-1].TS >= from {
			first--
		}
		window, acc := page[first:l.next+1], s.reducer.Zero()
		for i := range window {
			acc = s.include(add, acc, &window[i])
		}
		l.answer(l.next, s.reducer.Result(acc))
	}
}

// mayExceed reports whether an event's window from a time on may have more than n events,
// given those before it in its page, and whether there are earlier pages.
func mayExceed[T any](before []view.Entry[T], paged bool, n int, from int64) bool {
	if len(before) >= n {
		return before[len(before)-n].TS >= from
	}
	return paged && (len(before) == 0 || before[0].TS >= from)
}

// worthSliding reports whether the next window is too large to fold, and its last events arrived
// in the order of their times. If they did not, the next event is likely to spoil a new front.
func (s *horizonStore[T, A, R]) worthSliding(l *latest[T, R]) bool {
	if s.history.FromEnd(l.later()+fewEvents+1).TS < l.from() || s.history.FromEnd(l.later()+someEvents+1).TS <= l.page[l.next].TS-s.shared.Length {
		return false
	}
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

// slider returns that of length i of n. A key has all or none.
func (s *horizonStore[T, A, R]) slider(i, n int) *slider[A] {
	if len(s.sliders) < n {
		s.setPivots(append(s.appendPivots(nil), slices.Repeat([]view.Pos{view.Beginning}, 2*(n-len(s.sliders)))...))
	}
	return &s.sliders[i]
}
