package machine

import (
	"slices"

	"github.com/oriel-stream/oriel/internal/deque"
	"github.com/oriel-stream/oriel/internal/view"
)

// alarms has the windows that wait for the clock, each at or before its
// deadline. An entry is stale unless its time is the window's queuedAt.
type alarms = deque.Heap[deque.Timed[*paneState]]

// triggerQueue is the windows of one key that have a triggered pane coming.
type triggerQueue struct {
	// fired is the windows whose trigger has fired, but not yet their pane.
	fired  deque.Deque[int64]
	alarms alarms
}

func (p *paneState) trigger(r *Rules) *Thresholds {
	trigger, spent := &r.Early, p.earlySpent
	if p.kept {
		trigger, spent = &r.Late, p.lateSpent
	}
	return choose(spent, &trigger.Spent, &trigger.Unspent)
}

func (p *paneState) deadline(r *Rules) int64 {
	if p.unshown == 0 {
		return view.MaxTime
	}
	return p.trigger(r).deadline(p.firstAt, p.lastAt)
}

// clockDue is no later than any window's deadline.
func (q *triggerQueue) clockDue() int64 {
	if q != nil && len(q.alarms) > 0 {
		return q.alarms[0].Due
	}
	return view.MaxTime
}

func (q *triggerQueue) setAlarm(p *paneState, deadline int64) {
	if deadline < p.queuedAt {
		p.queuedAt = deadline
		q.alarms.Push(deque.Timed[*paneState]{Due: deadline, Value: p})
	}
}

// resetAlarms leaves one alarm for each window that has a deadline. Such a
// window is never spilled.
func (t *timeWindows) resetAlarms(r *Rules) {
	t.triggers.alarms = alarms{}
	t.windows.InMemory(func(w *view.Entry[window]) {
		p := w.Value.state
		p.firing, p.queuedAt = w.TS, view.MaxTime
		t.triggers.setAlarm(p, p.deadline(r))
	})
}

// visit tells a window of an event, and asks the trigger that applies.
func (t *timeWindows) visit(m *Machine, firing int64, p *paneState, e *view.Header, clock int64) {
	p.unshown++
	if p.unshown == 1 {
		p.firstAt = clock
	}
	p.firing, p.lastAt, p.kept = firing, clock, firing <= e.Watermark
	if m.shared.reshaping {
		return
	}
	q := t.triggers
	if trigger := p.trigger(&m.shared.Rules); trigger.Count > 0 && int64(p.unshown) >= trigger.Count {
		q.fired.Push(firing)
		m.reached = e.Stamp()
	} else if trigger.timed() {
		q.setAlarm(p, trigger.deadline(p.firstAt, p.lastAt))
		if len(q.alarms) > 2*t.windows.Len()+16 { // a backfill drops windows long before their alarms
			t.resetAlarms(&m.shared.Rules)
		}
	}
}

// fireTimedTriggers fires those that are due. The watermark goes first, unless
// it is the clock too and the trigger is earlier.
func (t *timeWindows) fireTimedTriggers(m *Machine, at *Moment, watermarkDue int64) {
	q := t.triggers
	for due := q.clockDue(); q.fired.Len() == 0 && due != view.MaxTime; due = q.clockDue() {
		now, stamp := at.Clock, view.Pos{TS: at.Watermark, Seq: at.Arrivals}
		if m.shared.ByClock {
			now, stamp = min(due, at.Watermark, watermarkDue-1), view.Pos{TS: due}
		} else if watermarkDue <= at.Watermark || at.Draining {
			return
		}
		if due > now {
			return
		}
		q.fireAlarms(now, &m.shared.Rules)
		if q.fired.Len() > 0 && m.reached.Less(stamp) {
			m.reached = stamp
		}
	}
}

// fireAlarms fires, in the order of their ends, the windows whose deadline has come.
func (q *triggerQueue) fireAlarms(now int64, r *Rules) {
	for len(q.alarms) > 0 && q.clockDue() <= now {
		alarm := q.alarms.Pop()
		p := alarm.Value
		if alarm.Due != p.queuedAt {
			continue
		}
		p.queuedAt = view.MaxTime
		if deadline := p.deadline(r); deadline <= now {
			q.fired.Push(p.firing)
		} else {
			q.setAlarm(p, deadline)
		}
	}
	slices.Sort(q.fired.All())
}
