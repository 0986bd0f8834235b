package machine

import (
	"cmp"
	"slices"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/paged"
	"github.com/oriel-stream/oriel/internal/view"
)

// window is a time window in a sequence, whose place is its firing point.
type window struct {
	opening int64
	// state is nil if the window can fire only once.
	state *paneState
}

// paneState is what a window that can fire again remembers.
type paneState struct {
	panes   int
	unshown int
	// firstAt and lastAt are when the first and latest unshown events came.
	firstAt, lastAt int64
	// firing is the window's place, and queuedAt the time of its live alarm, or MaxTime.
	firing, queuedAt      int64
	kept                  bool
	earlySpent, lateSpent bool
	// published is the panes that an accumulating session's next one replaces,
	// in any order.
	published []view.Bounds
	// A discarding window has its unshown events by place, or in an accumulator.
	places []view.Pos
	acc    any
}

func newPaneState() *paneState { return &paneState{queuedAt: view.MaxTime} }

// absorb takes in the state of a session that merges with p's and is later.
func (p *paneState) absorb(part *paneState) {
	if p.unshown == 0 {
		p.firstAt = part.firstAt
	} else if part.unshown > 0 {
		p.firstAt = min(p.firstAt, part.firstAt)
	}
	p.panes += part.panes
	p.unshown += part.unshown
	p.earlySpent = p.earlySpent || part.earlySpent
	p.lateSpent = p.lateSpent || part.lateSpent
	p.published = joined(p.published, part.published)
	part.unshown = 0 // so that its alarm finds nothing due
}

// joined joins two lists by copying the shorter, so that merging is never quadratic.
func joined[E any](a, b []E) []E {
	if len(a) < len(b) {
		a, b = b, a
	}
	return append(a, b...)
}

// timeWindows is what grids and sessions share: windows that are open, then
// kept, then dropped, and their triggers. Those before the schedule's next
// firing are the kept ones.
type timeWindows struct {
	windows paged.Sequence[window]
	// triggers is nil unless a window can fire more than once.
	triggers *triggerQueue
}

func newTimeWindows(s *shared) timeWindows {
	t := timeWindows{windows: paged.New(&s.windows)}
	if s.refires() {
		t.triggers = new(triggerQueue)
	}
	return t
}

func (t *timeWindows) first() *view.Entry[window] { return t.windows.At(t.windows.Begin()) }

func (t *timeWindows) earliestOpening() int64 {
	if t.windows.Len() == 0 {
		return view.MaxTime
	}
	return t.first().Value.opening
}

// state returns the state of the window that fires at a point, for reading, or nil.
func (t *timeWindows) state(firing int64) *paneState {
	if w := t.windows.Find(view.Pos{TS: firing}); w != nil && w.TS == firing {
		return w.Value.state
	}
	return nil
}

// mutableState is state for changing it.
func (t *timeWindows) mutableState(firing int64) *paneState {
	if at := t.windows.Seek(view.Pos{TS: firing}); at != t.windows.End() && t.windows.At(at).TS == firing {
		return t.windows.Mutable(at).Value.state
	}
	return nil
}

// dropDue is the watermark that drops the oldest kept window.
func (t *timeWindows) dropDue(r *shared, nextFiring int64) int64 {
	if t.windows.Len() > 0 && t.first().TS < nextFiring {
		return t.first().TS + r.Lateness
	}
	return view.MaxTime
}

// due is the schedule's, if its windows can fire more than once.
func (t *timeWindows) due(r *shared, nextFiring int64) int64 {
	due := min(nextFiring, t.dropDue(r, nextFiring))
	switch {
	case t.triggers.fired.Len() > 0:
		return view.MinTime
	case r.ByClock:
		return min(due, t.triggers.clockDue())
	}
	return due
}

// nextRefiring finds the steps that come before the next on-time pane: a
// triggered pane, or the drop of a kept window.
func (t *timeWindows) nextRefiring(m *Machine, nextFiring int64, at *Moment, p *Pane) bool {
	drop := t.dropDue(m.shared, nextFiring)
	t.fireTimedTriggers(m, at, min(drop, nextFiring))
	var w *view.Entry[window]
	switch {
	case t.triggers.fired.Len() > 0:
		p.action, w = fireTriggered, t.windows.Find(view.Pos{TS: *t.triggers.fired.Front()})
	case drop <= nextFiring && at.Reached(drop):
		p.action, p.due, w = dropWindow, drop, t.first()
	default:
		return false
	}
	m.shared.describe(p, w.Value.opening, w.TS)
	m.shared.describeState(p, w.Value.state)
	p.emits = w.Value.state.unshown > 0
	p.Timing = uint8(choose(w.Value.state.kept, api.Late, api.Early))
	return true
}

// describe makes p a pane of a time window.
func (r *Rules) describe(p *Pane, opening, firing int64) {
	p.emits, p.span.from.TS, p.span.to.TS = true, opening, firing
	p.consumes = p.action == fireOnTime && r.Lateness == 0 && !r.Overlaps()
	p.Start, p.End, p.Last = opening-r.Grid.shift, firing-r.Grid.shift, firing-1
}

// describeState adds what the window remembers, if anything.
func (r *Rules) describeState(p *Pane, state *paneState) {
	if state == nil {
		return
	}
	slices.SortFunc(state.published, func(a, b view.Bounds) int { return cmp.Compare(a.Start, b.Start) })
	p.state, p.Index, p.Replaces = state, state.panes, state.published
	if r.Discard {
		p.unshown, p.emits = true, state.unshown > 0
	}
}

// record notes a step in its window's state.
func (t *timeWindows) record(r *shared, p *Pane, outcome Outcome) {
	var state *paneState
	// A window that is only dropped leaves its page as it was saved.
	if p.state != nil && (p.emits || p.action != dropWindow) {
		state = t.mutableState(p.span.to.TS) // a checkpoint may have saved its page since Next
	}
	if state != nil && p.emits {
		r.countUnshown(state, -1)
		state.panes++
		state.unshown, state.firstAt, state.lastAt, state.places, state.acc = 0, 0, 0, nil, nil
		if outcome == Published && r.Kind == Session && !r.Discard {
			state.published = []view.Bounds{{Start: p.Start, End: p.End}}
		}
	}
	switch {
	case p.action == fireTriggered:
		t.triggers.fired.Pop()
		*choose(state.kept, &state.lateSpent, &state.earlySpent) = true
	case p.action == dropWindow || r.Lateness == 0:
		t.windows.DropBefore(p.span.to.After())
		if t.triggers != nil && t.windows.Len() == 0 {
			t.triggers.alarms = alarms{}
		}
	case state != nil:
		state.kept = true
	}
}
