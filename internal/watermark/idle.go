package watermark

import (
	"slices"

	"github.com/oriel-stream/oriel/internal/view"
)

// An input goes idle when it has been silent for Rules.IdleTimeout. Time during
// which it could not speak is not silence: that is while the input is held, or
// its group is paused.
//
// In a group that Confirms, silence only makes an input overdue. The owner asks
// the source about each input that Silent returns, and calls Confirm if nothing
// is unread. The input is then idle for one IdleTimeout, so an outage that
// begins later makes it active again, because confirmations stop coming.

// Group is the inputs that one source reads. The zero Group is ready for use.
type Group struct {
	// Confirms means that an input is idle only while the source confirms it.
	Confirms bool
	members  []*Input
	pauses   stopwatch
	// parked is the members whose timeout came up during the present pause.
	parked []*Input
}

// silence is an input's state of idleness.
type silence struct {
	group *Group
	holds stopwatch
	// Time during both a hold and a pause is excused once. overlap adds up such
	// time, and pausedAtHold is what the group's stopwatch read as the hold began.
	overlap, pausedAtHold int64
	// heard is when the input last spoke, and excused what its two stopwatches read then.
	heard, excused int64
	// turns counts the times that it was heard.
	turns         uint64
	idle, overdue bool
}

// stopwatch adds up the time during which it has been started more often than stopped.
type stopwatch struct {
	running      int
	since, total int64
}

func (s *stopwatch) start(now int64) {
	s.total, s.since = s.read(now), now
	s.running++
}

func (s *stopwatch) stop(now int64) {
	s.total, s.since = s.read(now), now
	s.running--
}

func (s *stopwatch) read(now int64) int64 {
	if s.running == 0 {
		return s.total
	}
	return s.total + now - s.since
}

func (in *Input) excusedAt(now int64) int64 {
	paused := in.pausedAtHold
	if in.holds.running == 0 {
		paused = in.group.pauses.read(now)
	}
	return in.holds.read(now) + paused - in.overlap
}

// Idle reports whether the input is idle.
func (in *Input) Idle() bool { return in.idle }

// Join moves an input to a group, which counts as hearing from it.
func (t *Tracker) Join(in *Input, group *Group) {
	in.group, group.members = group, append(group.members, in)
	in.pausedAtHold = group.pauses.read(t.now.Steady)
	t.Hear(in)
}

// Members returns the inputs of a group.
func (g *Group) Members() []*Input {
	return slices.DeleteFunc(slices.Clone(g.members), func(in *Input) bool { return in.group != g })
}

// Hear notes that an input has spoken, at the time of the last SetClock.
func (t *Tracker) Hear(in *Input) {
	if t.rules.IdleTimeout == 0 {
		return
	}
	in.heard, in.excused, in.overdue = t.now.Steady, in.excusedAt(t.now.Steady), false
	in.turns++
	t.activate(in)
	t.watch(in)
}

func (t *Tracker) activate(in *Input) {
	if !in.idle {
		return
	}
	in.idle = false
	t.timeouts.remove(in)
	if !in.ended {
		t.drifting = false
		t.active.set(in, in.state.Watermark)
		t.settle()
	}
}

// watch makes sure that an input that can time out is queued to.
func (t *Tracker) watch(in *Input) {
	if !t.timeouts.has(in) && !in.idle && !in.overdue && !in.ended && t.rules.IdleTimeout > 0 {
		t.timeouts.set(in, t.timeoutOf(in))
	}
}

func (t *Tracker) timeoutOf(in *Input) int64 {
	return view.Plus(in.heard, t.rules.IdleTimeout+in.excusedAt(t.now.Steady)-in.excused)
}

// Hold stops an input's silence from counting, until a matching Release.
func (t *Tracker) Hold(in *Input) {
	if in.holds.running == 0 {
		in.pausedAtHold = in.group.pauses.read(t.now.Steady)
	}
	in.holds.start(t.now.Steady)
}

// Release ends a Hold.
func (t *Tracker) Release(in *Input) {
	in.holds.stop(t.now.Steady)
	if in.holds.running == 0 {
		in.overlap += in.group.pauses.read(t.now.Steady) - in.pausedAtHold
	}
	t.watch(in)
}

// Pause is Hold for all of a group, until a matching Resume.
func (t *Tracker) Pause(group *Group) { group.pauses.start(t.now.Steady) }

// Resume ends a Pause.
func (t *Tracker) Resume(group *Group) {
	group.pauses.stop(t.now.Steady)
	if group.pauses.running > 0 {
		return
	}
	for _, in := range group.parked {
		t.watch(in)
	}
	group.parked = nil
}

// nextTimeout brings the first key up to date, since hearing an input does not.
func (t *Tracker) nextTimeout() int64 {
	for t.timeouts.len > 0 {
		first := t.timeouts.first()
		in := t.inputs[first.index]
		if in.idle || in.stopped() || first.key >= t.timeoutOf(in) {
			return first.key
		}
		t.timeouts.set(in, t.timeoutOf(in))
	}
	return view.MaxTime
}

func (in *Input) stopped() bool { return in.holds.running > 0 || in.group.pauses.running > 0 }

func (t *Tracker) expireTimeouts() {
	for at := t.nextTimeout(); at <= t.now.Steady && t.timeouts.len > 0; at = t.nextTimeout() {
		in := t.inputs[t.timeouts.first().index]
		t.timeouts.remove(in)
		switch {
		case in.idle: // its confirmation has run out
			t.driftTo(at)
			t.activate(in)
		case in.holds.running > 0: // Release queues it again
		case in.group.pauses.running > 0:
			in.group.parked = append(in.group.parked, in)
		case in.group.Confirms:
			in.overdue = true
		default:
			in.idle = true
			t.deactivate(in, at)
		}
	}
}

// Question is an input that its source is being asked about.
type Question struct {
	Input *Input
	turns uint64
}

// Silent returns a question for each input of the group that is idle, or waits to be confirmed so.
func (t *Tracker) Silent(group *Group) (questions []Question) {
	for _, in := range group.members {
		if in.group == group && in.overdue && !in.ended {
			questions = append(questions, Question{in, in.turns})
		}
	}
	return questions
}

// Confirm notes that the input had nothing unread when it was asked. It does
// nothing if the input has spoken since.
func (t *Tracker) Confirm(q Question) {
	in := q.Input
	if in.turns != q.turns || in.ended {
		return
	}
	t.timeouts.set(in, view.Plus(t.now.Steady, t.rules.IdleTimeout))
	if !in.idle {
		in.idle = true
		t.deactivate(in, t.now.Steady)
	}
}

// Deny notes that the input has something unread, or that its source cannot tell.
func (t *Tracker) Deny(q Question) { t.activate(q.Input) }
