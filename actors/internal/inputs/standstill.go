package inputs

import (
	"time"

	"github.com/oriel-stream/oriel/internal/view"
)

// An input is named when it has held the watermark still for holdsBackAfter while
// others have moved on, and again each remindAfter.
const holdsBackAfter, remindAfter = int64(time.Minute), int64(5 * time.Minute)

// standstill is the watermarks of the stream and of its foremost input, when the first last moved.
type standstill struct {
	watermark, highest int64
	since, warnAt      int64
}

// HoldingBack returns the input that is behind the others, if one is. still is how long it has held
// the watermark back, if it is time to say so, and otherwise 0. paused is true if the others wait for it.
func (s *Set) HoldingBack(now int64, paused bool) (behind *Input, still time.Duration) {
	was, marks, slowest := &s.standstill, s.marks, s.marks.Slowest()
	if was.watermark != marks.Current() || was.since == 0 {
		*was = standstill{marks.Current(), marks.Highest(), now, view.Plus(now, holdsBackAfter)}
	}
	if slowest == nil || marks.Highest() <= was.watermark {
		return nil, 0
	}
	if now >= was.warnAt && (marks.Highest() != was.highest || paused) {
		was.warnAt, still = view.Plus(now, remindAfter), time.Duration(now-was.since)
	}
	return s.All[slowest.Index()], still
}
