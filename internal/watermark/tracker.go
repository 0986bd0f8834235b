// Package watermark works out a stream's watermark from its inputs.
//
// Each input has a watermark of its own: its greatest trusted event time less
// the lag, or what it was advanced to by hand. The stream's is the least of
// those of the active inputs, and never goes back. An input that is idle or has
// ended is not active. When none is active but some may speak again, nothing
// holds the stream back: its watermark goes to the greatest of any input, and
// drifts on from there at the clock's pace.
//
// The package reads no clock and takes no lock. Its owner passes the time to
// [Tracker.SetClock], and calls that again at [Tracker.NextDeadline]. All times
// are nanoseconds. A call for an event or an input costs O(log inputs), amortised.
package watermark

import "github.com/oriel-stream/oriel/internal/view"

// Rules is what a spec says about the watermark. A duration of 0 turns its rule off.
type Rules struct {
	// ByClock is processing time: the watermark is the wall clock.
	ByClock                      bool
	MaxLag, IdleTimeout, MaxLeap int64
	// TrustFuture lets events that are ahead of the clock move the watermark.
	TrustFuture bool
	// Slack is how far behind the watermark an event may be, and yet need no special care.
	Slack int64
	// LatestOfAll makes every event count for [Tracker.Latest].
	LatestOfAll bool
}

// Now is a reading of the clock. Event times are compared with Wall. Waits are
// measured on Steady, which never goes back.
type Now struct{ Wall, Steady int64 }

// Tracker has the watermarks of a stream and its inputs.
type Tracker struct {
	rules Rules
	now   Now
	// trustedUpTo is the greatest event time that is not ahead of the clock.
	trustedUpTo int64
	// current is the stream's watermark, highest the greatest of any input, and
	// latest the greatest time of an event that was not behind current.
	current, highest, latest int64
	// active has the active inputs by watermark.
	active queue
	// timeouts has inputs by a time no later than their next change of idleness.
	timeouts queue
	// onTrial has the inputs that have sent only events ahead of the clock, oldest first.
	onTrial []*Input
	inputs  []*Input
	open    int
	// While drifting, the watermark moves on from driftBase, since driftStart.
	drifting              bool
	driftBase, driftStart int64
}

// Input is one input's progress. [Tracker.Add] makes it usable.
type Input struct {
	// covered is a time up to which an event changes nothing.
	covered int64
	state   State
	// Manual means that events do not move the input's watermark.
	Manual bool
	// Lag is added to the rules' MaxLag.
	Lag   int64
	index int
	ended bool
	trial
	silence
}

// New returns a tracker with no inputs and no watermark.
func New(rules Rules, now Now) *Tracker {
	rules.TrustFuture = rules.TrustFuture || rules.ByClock
	t := &Tracker{rules: rules, current: view.MinTime, highest: view.MinTime, latest: view.MinTime}
	t.note(now)
	return t
}

func (t *Tracker) note(now Now) {
	t.now, t.trustedUpTo = now, view.MaxTime
	if !t.rules.TrustFuture {
		t.trustedUpTo = view.Plus(now.Wall, MaxAhead)
	}
}

// Add starts to track an input, which must not be copied afterwards. group may be nil.
func (t *Tracker) Add(in *Input, group *Group) {
	in.covered, in.state = view.MinTime, State{Watermark: view.MinTime, Greatest: view.MinTime}
	in.index = len(t.inputs)
	t.inputs = append(t.inputs, in)
	t.open++
	if group == nil {
		group = new(Group)
	}
	t.active.set(in, view.MinTime)
	t.Join(in, group)
}

// Index is the input's place in the order of adding, from 0.
func (in *Input) Index() int { return in.index }

// Watermark returns the input's own watermark, or view.MinTime.
func (in *Input) Watermark() int64 { return in.state.Watermark }

// Ended reports whether the input has ended.
func (in *Input) Ended() bool { return in.ended }

// Current returns the stream's watermark, or view.MinTime.
func (t *Tracker) Current() int64 { return t.current }

// Latest returns the greatest time, trusted or not, of an event that was not behind the watermark, slack aside.
func (t *Tracker) Latest() int64 { return t.latest }

// Highest returns the greatest watermark of any input.
func (t *Tracker) Highest() int64 { return t.highest }

// Slowest returns the active input that is furthest behind, or nil.
func (t *Tracker) Slowest() *Input {
	if t.active.len == 0 {
		return nil
	}
	return t.inputs[t.active.first().index]
}

// Advance notes that an input has no more events before to, and reports whether that is news.
func (t *Tracker) Advance(in *Input, to int64) bool {
	if to <= in.state.Watermark {
		return false
	}
	heldBack := in.state.Watermark <= t.current
	in.state.Watermark, t.highest = to, max(t.highest, to)
	if t.active.raise(in, to); heldBack {
		t.settle()
	}
	return true
}

func (t *Tracker) settle() {
	if t.active.len > 0 {
		t.current = max(t.current, t.active.first().key)
	}
}

// End takes an input out of the minimum for good, and reports whether all have ended.
func (t *Tracker) End(in *Input) (allEnded bool) {
	if !in.ended {
		in.ended = true
		t.open--
		t.timeouts.remove(in)
		t.deactivate(in, t.now.Steady)
	}
	return t.open == 0
}

// Open returns how many inputs have not ended.
func (t *Tracker) Open() int { return t.open }

// deactivate takes an input out of the minimum, as of a steady time.
func (t *Tracker) deactivate(in *Input, at int64) {
	t.active.remove(in)
	t.settle()
	if t.active.len > 0 || t.open == 0 || t.drifting || t.rules.ByClock {
		return
	}
	t.current = max(t.current, t.highest)
	t.drifting, t.driftBase, t.driftStart = t.current != view.MinTime, t.current, at
}

// SetClock does what the passing of time does to the watermark.
func (t *Tracker) SetClock(now Now) {
	t.note(now)
	if t.rules.ByClock {
		t.current = max(t.current, now.Wall)
		return
	}
	t.endTrials()
	t.expireTimeouts()
	t.driftTo(now.Steady)
}

func (t *Tracker) driftTo(steady int64) {
	if t.drifting {
		t.current = max(t.current, view.Plus(t.driftBase, steady-t.driftStart))
	}
}

// Moving reports whether the clock alone moves the watermark.
func (t *Tracker) Moving() bool { return t.rules.ByClock || t.drifting }

// NextDeadline returns the steady time at which SetClock next has more to do
// than drift, or view.MaxTime.
func (t *Tracker) NextDeadline() int64 {
	at := t.nextTimeout()
	if len(t.onTrial) > 0 {
		at = min(at, t.onTrial[0].trialEnds)
	}
	return at
}

// ReachedAt returns the steady time at which the clock alone takes the
// watermark to target, or view.MaxTime.
func (t *Tracker) ReachedAt(target int64) int64 {
	from, since := t.driftBase, t.driftStart
	if t.rules.ByClock {
		from, since = t.now.Wall, t.now.Steady
	}
	switch {
	case target == view.MaxTime || !t.Moving():
		return view.MaxTime
	case target <= max(from, t.current):
		return since
	case target-from < 0: // the distance overflows
		return view.MaxTime
	}
	return view.Plus(since, target-from)
}
