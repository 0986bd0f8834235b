package machine

import "github.com/oriel-stream/oriel/internal/view"

// Moment is the stream's time, as far as a key may act on it.
type Moment struct {
	Watermark, Clock int64
	// Arrivals is the number of the last event admitted.
	Arrivals uint64
	// Draining is true once the input has ended. Latest is then the greatest
	// time of any accepted event.
	Draining bool
	Latest   int64
}

// Before returns the moment with the watermark and arrivals of just before an event.
func (at Moment) Before(e *view.Header) Moment {
	at.Watermark, at.Arrivals = e.Watermark, e.Seq-1
	return at
}

// Reached reports whether a step that waits for the watermark due can be taken.
func (at *Moment) Reached(due int64) bool {
	return due != view.MaxTime && (due <= at.Watermark || at.Draining)
}

// Verdict is what became of an event.
type Verdict uint8

// The verdicts. The first four count as accepted.
const (
	Stored Verdict = iota
	PartlyLate
	Skipped
	Duplicate
	Late
	KeyFull
)

// Facts is what the owner has worked out about an event that it adds.
type Facts struct {
	// Clock is when the event came, for timed triggers.
	Clock int64
	// Gap is that of its session, and ID what tells its duplicates, if the spec has those.
	Gap int64
	ID  string
}

// Outcome is how a pane ended.
type Outcome uint8

// The outcomes of a pane.
const (
	Published Outcome = iota
	Unpublished
	Failed
	// Declined also takes the event that fired a trailing pane out again.
	Declined
)

// Pane is the next thing that a schedule does. Most such steps fire a pane, and
// only those are returned by Next.
type Pane struct {
	view.Pane
	// due is the watermark that calls for the step, or MinTime if it is owed already.
	due int64
	// reached is the pane's Stamp by the key's own watermark.
	reached view.Pos
	action  action
	emits   bool
	// empty is true if the pane has no events, and wanted if every function form gets it even so.
	empty, wanted bool
	// silent is true if the pane only counts as published, since it is from before a reshape.
	silent bool
	// consumes is true if no later pane will hold the pane's events.
	consumes bool
	// Asked is true if the pane's result is for the caller that sent its event, and
	// Repeat if that event was a duplicate.
	Asked, Repeat bool
	// span is the pane's events, unless they are the unshown ones of state.
	span    span
	unshown bool
	state   *paneState
	// size is how many events the pane has. Views works it out.
	size int
}

type action uint8

const (
	fireOnTime action = iota
	fireTriggered
	dropWindow
	expireKey
	cutSession
	release
	fireTimer
	peek
)

// span is the places from one up to but not including another.
type span struct{ from, to view.Pos }

func timeSpan(from, to int64) span { return span{view.Pos{TS: from}, view.Pos{TS: to}} }

func (s span) holds(p view.Pos) bool { return !p.Less(s.from) && p.Less(s.to) }
