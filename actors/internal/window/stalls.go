package window

import (
	"sync/atomic"

	"github.com/oriel-stream/oriel/internal/deque"
	"github.com/oriel-stream/oriel/internal/view"
)

// wait is a window's wait for the end of one pane.
type wait struct {
	waiting bool
	stamp   view.Pos
	// started is set while a Blocking function has the pane. Otherwise the wait is a backoff until retryAt.
	started *atomic.Int64
	retryAt int64
}

// Stalls keeps count of a shard's windows that wait or hold events.
type Stalls struct {
	// Calls counts the panes that Blocking functions have, or are in line for.
	Calls int
	// Held counts the held events, Charged those that take a credit, and
	// inMemory those that are not spilled. Bytes is the memory of those.
	Held, Charged, inMemory int
	Bytes                   int64

	waits map[*wait]struct{}
	// byStamp has an entry for each wait, stale once that is over.
	byStamp deque.Agenda[*wait]
}

// Waiting returns how many windows wait.
func (s *Stalls) Waiting() int { return len(s.waits) }

func (s *Stalls) awaitReply(w *wait, stamp view.Pos, started *atomic.Int64) {
	s.Calls++
	*w = wait{waiting: true, stamp: stamp, started: started, retryAt: view.MaxTime}
	s.begin(w)
}

func (s *Stalls) backOff(w *wait, stamp view.Pos, retryAt int64) {
	*w = wait{waiting: true, stamp: stamp, retryAt: retryAt}
	s.begin(w)
}

func (s *Stalls) begin(w *wait) {
	if s.waits == nil {
		s.waits = map[*wait]struct{}{}
	}
	s.waits[w] = struct{}{}
	s.byStamp.Push(w.stamp.TS, w)
	if s.byStamp.Len() > 4*len(s.waits)+1024 {
		s.byStamp = deque.Agenda[*wait]{}
		for w := range s.waits {
			s.byStamp.Push(w.stamp.TS, w)
		}
	}
}

func (s *Stalls) wake(w *wait) {
	if w.started != nil {
		s.Calls--
	}
	w.waiting, w.started = false, nil
	delete(s.waits, w)
	if len(s.waits) == 0 {
		s.waits, s.byStamp = nil, deque.Agenda[*wait]{}
	}
}

// Limit holds a shard's progress back to before the earliest pane that is waited for.
func (s *Stalls) Limit(progress view.Pos) view.Pos {
	for s.byStamp.Len() > 0 && s.byStamp.Next() <= progress.TS {
		if first, at := s.byStamp.First(), s.byStamp.Next(); first.waiting && first.stamp.TS == at {
			return view.Pos{TS: view.Plus(at, -1)}
		}
		s.byStamp.Pop()
	}
	return progress
}

// Calling reports whether a Blocking function has a pane from up to a stamp.
func (s *Stalls) Calling(upTo view.Pos) bool {
	for w := range s.waits {
		if w.started != nil && !upTo.Less(w.stamp) {
			return true
		}
	}
	return false
}
