package window

import (
	"fmt"
	"time"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/actors/internal/watch"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/view"
)

// A window holds the events that it cannot take yet. Each takes one of the
// stream's credits, so a function that is merely slow slows the senders down.
//
// But then one function that hangs would stop every key. So a window that has
// waited for one pane for stuckAfter is stuck, and holds up to Buffer events
// without credits. Past that limit they spill to the store. With no store, those
// behind a function that is still running go to OnRejected. Any others take
// credits again, since nothing else keeps them safe.
//
// Those limits count events, however large. So a memory budget spills held events too.
const (
	stuckAfter = watch.StuckAfter
	// warnAfter is when a function is named in the log, even if few events wait for it.
	warnAfter = watch.WarnAfter
	// stuckKeys is for how many stuck keys at their limit a shard has room.
	stuckKeys = 8
)

var errStuck = fmt.Errorf("%w: its key's function has not returned, and Config.Buffer events wait for it", api.ErrFull)

// stall is the state of a window that waits for its function, or holds events.
type stall struct {
	wait
	heldEvents
	// charged is how many credits the held events take.
	charged int
	// The rest is about the pane in hand. since is when it was first seen to be under way, or 0.
	failures      int
	since         int64
	stuck, warned bool
}

func (w *Window[K]) nextPane() {
	s := w.stall()
	if s.stuck {
		w.env.Watch.Clear(w.key)
	}
	s.failures, s.since, s.stuck, s.warned = 0, 0, false, false
}

func (w *Window[K]) stall() *stall {
	if w.extras == nil {
		return nil
	}
	return w.extras.stall
}

func (w *Window[K]) ensureStall() *stall {
	if w.stall() == nil {
		w.ensureExtras().stall = new(stall)
	}
	return w.extras.stall
}

// endStall also frees the extras, if it was only the stall that needed them.
func (w *Window[K]) endStall() {
	x := w.extras
	if x.stall = nil; x.function == nil && x.request == nil && x.acks.empty() && x.duplicateAcks.empty() && x.probeAcks.empty() {
		w.extras = nil
	}
}

// Waiting reports whether the window waits for a backoff, a function or its turn to
// answer a caller. calling is true if it is a function, which may be reading its events.
func (w *Window[K]) Waiting() (waiting, calling bool) {
	return w.stall() != nil || w.extras != nil && w.extras.request != nil, w.stall() != nil && w.stall().started != nil
}

// Describe fills in what the window knows of its key's state.
func (w *Window[K]) Describe(key *message.KeyState[K]) {
	key.Events = w.machine.Len()
	if s := w.stall(); s != nil {
		key.Held, key.Running, key.Backoff = s.counted.events, s.started != nil, s.waiting && s.started == nil
		if s.waiting {
			key.ClockDue = s.retryAt
		}
	}
}

// resume takes the held events, unless the window waits. It reports whether none are left.
func (w *Window[K]) resume(d *Delivery) bool {
	s, env := w.stall(), w.env
	if s.waiting {
		if s.retryAt > d.Now.Clock {
			return false
		}
		env.Stalls.wake(&s.wait)
		d.Quota = max(d.Quota, 1)
	}
	defer w.recount()
	for s.refill(env.pager, env.Operator) {
		if !w.take(s.front, d) {
			return false
		}
	}
	return true
}

// recount brings the shard's counts up to date with the window's held events.
func (w *Window[K]) recount() {
	s, all := w.stall(), &w.env.Stalls
	before := s.count(w.env.Operator)
	all.Held += s.counted.events - before.events
	all.inMemory += s.counted.inMemory - before.inMemory
	all.Bytes += s.counted.bytes - before.bytes
	w.charge(min(s.charged, s.counted.events))
}

// SpillHeld moves the held events to the store, and reports whether they were worth it.
// They keep their credits, so senders still slow to the function's pace.
func (w *Window[K]) SpillHeld() bool {
	const minBytes = 1 << 10
	if w.stall() == nil || w.stall().counted.bytes <= minBytes {
		return false
	}
	w.stall().spillAll(w.env.pager, w.env.Operator)
	w.recount()
	return true
}

func (w *Window[K]) charge(credits int) {
	w.env.Stalls.Charged += credits - w.stall().charged
	w.stall().charged = credits
}

// allowance returns how many more events a stuck key may hold in memory without credits.
func (w *Window[K]) allowance() int {
	s, env := w.stall(), w.env
	own, all := s.counted.inMemory-s.charged, env.Stalls.inMemory-env.Stalls.Charged
	return max(min(env.Buffer-own, stuckKeys*env.Buffer-all), 0)
}

// hold keeps the events of a delivery that the window could not take.
func (w *Window[K]) hold(d *Delivery) {
	events, env := d.Events, w.env
	if !events.Pending() || !env.Running() {
		events.Next = len(events.Headers)
		return
	}
	s := w.ensureStall()
	end, free := len(events.Headers), 0
	if s.stuck {
		free = min(w.allowance(), end-events.Next)
	}
	over := s.stuck && events.Next+free < end
	if over && env.pager == nil && s.started != nil && env.OnRejected != nil {
		end = min(end, events.Next+max(env.Buffer-s.counted.events, 0))
	}
	s.push(events, events.Next, end, over && env.pager != nil, env.Operator)
	charged := s.charged + end - events.Next - free
	for i := end; i < len(events.Headers); i++ {
		if events.ExtraAt(i).Writes == nil {
			env.dropAt(events, i, errStuck)
		} else {
			s.push(events, i, i+1, false, env.Operator)
			charged++
		}
	}
	events.Next = len(events.Headers)
	if s.stuck && env.pager != nil {
		s.spill(env.pager, env.Operator)
		charged = 0
	}
	w.charge(charged)
	w.recount()
}

// replyStalled is reply for a window that has a stall.
func (w *Window[K]) replyStalled(d *Delivery) {
	s := w.stall()
	if !s.waiting {
		w.releaseAcks() // a Blocking function's pane is committed outside fire
		if s.counted.events == 0 && s.failures == 0 {
			w.endStall()
		}
		w.reply(d)
		d.Idle = d.Idle && w.stall() == nil
		if w.stall() != nil && !w.env.Running() {
			d.Due = view.MaxTime
		}
		return
	}
	d.Done, d.Idle, d.Due, d.ClockDue = true, false, view.MaxTime, min(s.retryAt, w.checkStuck(d.Now.Clock))
}

// checkStuck notices that a waiting window is stuck, and returns when to look again.
func (w *Window[K]) checkStuck(now int64) int64 {
	s := w.stall()
	if s.since == 0 {
		s.since = now
		if s.started != nil {
			s.since = s.started.Load()
		}
	}
	switch {
	case s.since == 0: // the function has yet to get its turn
		return view.Plus(now, stuckAfter)
	case now < view.Plus(s.since, stuckAfter):
		return view.Plus(s.since, stuckAfter)
	case !s.stuck:
		s.stuck = true
		w.env.Watch.Note(watch.Stuck{Key: w.key, Since: s.since, Backoff: s.started == nil})
		w.charge(max(s.charged-w.allowance(), 0))
		if w.env.pager != nil {
			w.charge(0)
		}
	}
	if s.warned || s.started == nil {
		return view.MaxTime // each failed attempt has its own warning
	}
	if now < view.Plus(s.since, warnAfter) && 2*s.counted.events < w.env.Buffer {
		return view.Plus(s.since, warnAfter)
	}
	s.warned = true
	w.env.Log.Warn().Interface("key", w.key).Dur("running_for", time.Duration(now-s.since)).Int("waiting_events", s.counted.events).
		Msg("function has not returned")
	return view.MaxTime
}
