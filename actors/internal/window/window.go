// Package window has the actors of one key: its window, and its function.
//
// A window takes its key's events in order of arrival. Before each, it fires the
// panes that the event's watermark makes due, so it does not matter when events
// reach it or how many come in one message. A fold or aggregate runs in the
// window. A pane for a function goes to a function actor as a [Call], and the
// window commits the pane only when that has succeeded or been given up on.
//
// # Failure
//
// A function that fails puts the cause in its reply, and then panics so that its
// supervisor restarts it, without its instance. The window starts a backoff, and
// afterwards sends the same pane to a fresh instance. After the last attempt the
// pane is a dead letter. A fold or aggregate that panics is not tried again, since
// its accumulator may be half changed: the window makes a dead letter of the event
// or pane, has itself restarted with its state, and goes on where it was. Only a
// series, which can be undone, is first taken again event by event.
//
// While a window waits, for a backoff or a Blocking function, it holds its later
// events. stall.go says how those are bounded.
package window

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/actors/internal/mailbox"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// Delivery is the message from a shard to a window: the key's events, which may
// be none, and the moment that follows them. The window runs on the shard's
// goroutine, so the message carries its reply too, and is used again.
type Delivery struct {
	Events *machine.Run
	Now    machine.Moment
	// Quota is how many panes the window may fire. If more are due it holds the
	// events that come after them, and goes on at its next message.
	Quota int

	// Done is false if the window was restarted, and needs the message again.
	Done bool
	// Due is the watermark, and ClockDue the clock time, at which the window next has work.
	Due, ClockDue int64
	// Idle is true if the window holds nothing.
	Idle bool

	// adding is the events that are being stored, from an index on, and reducing
	// is true while a pane is. They say what a panic interrupted.
	adding     *machine.Run
	addingFrom int
	reducing   bool
	// before is the moment just before an event, and facts is about that event. As variables they would be allocated.
	before machine.Moment
	facts  machine.Facts
}

// Peek asks a window for its next on-time pane as it stands.
type Peek struct {
	// Window points to a [machine.Preview].
	Window any
	Found  bool
	Err    error
}

// Window is the actor of one key. Its machine holds the key's events, eviction
// and trigger state.
type Window[K comparable] struct {
	mailbox mailbox.Inline
	env     *Env[K]
	machine machine.Machine
	key     K
	extras  *extras
}

// extras is what only some streams' windows need.
type extras struct {
	// stall is nil unless the window waits for its function, or holds events.
	stall *stall
	// acks is those of stored events, and duplicateAcks those that must not come before one of these.
	acks, duplicateAcks pendingAcks
	// probeAcks is those of an as-of join's left events, which need not wait for an older right one.
	probeAcks pendingAcks
	function  *blockingFunction
	// request has the caller that waits for a pane that outlasted its message, if any.
	request *machine.Extra
}

func (w *Window[K]) ensureExtras() *extras {
	if w.extras == nil {
		w.extras = new(extras)
	}
	return w.extras
}

// Post hands the window a [*Delivery], a [*Peek], or the reply to a [*Call].
func (w *Window[K]) Post(message any) { w.mailbox.PostUserMessage(message) }

// Warm reads the memory that a delivery will, and returns a sum of no meaning.
func (w *Window[K]) Warm() int64 { return w.mailbox.Warm() + w.machine.Warm() }

// Assign gives an idle window to a key. A spawn costs as much as many events, so
// the windows of retired keys serve new ones.
func (w *Window[K]) Assign(key K) { w.key = key }

// Stop stops the window and its function.
func (w *Window[K]) Stop() {
	if w.extras != nil && w.extras.function != nil {
		w.env.parent.StopChild(w.extras.function.pid)
	}
	w.mailbox.Stop()
}

// Receive implements [actor.Actor].
func (w *Window[K]) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case *Delivery:
		w.deliver(m)
	case *Call[K]:
		w.env.Stalls.wake(&w.stall().wait)
		w.settle(m)
	case *Peek:
		defer fault.Catch(&m.Err)
		m.Found = w.env.Operator.Peek(&w.machine, m.Window)
	case *actor.Stopped:
		if _, calling := w.Waiting(); !calling { // a Blocking function may still be reading the events of an aborted stream
			w.machine.Close()
		}
	}
}

func (w *Window[K]) deliver(d *Delivery) {
	defer w.recoverReducer(d)
	free := w.stall() == nil || w.resume(d)
	if free && w.take(d.Events, d) {
		if due := w.machine.Due(); due <= d.Now.Watermark || d.Now.Draining || w.machine.Timed() {
			w.fire(&d.Now, d)
		}
	} else {
		w.hold(d)
	}
	if env := w.env; env.request != nil {
		w.ensureExtras().request, env.request = env.request, nil
	}
	if w.stall() != nil {
		w.replyStalled(d)
	} else {
		w.reply(d)
	}
}

func (w *Window[K]) reply(d *Delivery) {
	d.Done, d.Due, d.ClockDue = true, w.machine.Due(), view.MaxTime
	d.Idle = d.Due == view.MaxTime && w.machine.Idle()
	if w.machine.Timed() {
		d.ClockDue = w.machine.ClockDue()
	}
}

// take stores events in order, each after all that was due before it. It reports
// false if it had to stop short.
func (w *Window[K]) take(events *machine.Run, d *Delivery) bool {
	for firedBefore := -1; events.Pending(); {
		if w.env.series != nil {
			w.fireRoutine(events, d)
		}
		d.adding, d.addingFrom = events, events.Next
		w.machine.AddRoutine(events)
		d.adding = nil
		if events.Next > d.addingFrom {
			w.accept(events, d.addingFrom, events.Next)
		}
		if !events.Pending() {
			break
		}
		if e := &events.Headers[events.Next]; events.Next != firedBefore && w.machine.Due() <= e.Watermark {
			d.before = machine.Moment{Watermark: e.Watermark, Clock: d.Now.Clock, Arrivals: e.Seq - 1}
			if !w.fire(&d.before, d) {
				return false
			}
			firedBefore = events.Next // it may be routine now
		} else {
			w.add(events, d)
		}
	}
	return true
}

// fire fires the panes that are due at a moment. It reports false if it had to stop short.
func (w *Window[K]) fire(at *machine.Moment, d *Delivery) bool {
	env := w.env
	pane := &env.call.pane
	if at.Draining && env.Drained != nil {
		env.Drained.Note(w.key, w.machine.Abandoned(at))
	}
	for {
		if d.Quota <= 0 || !env.Running() {
			return false
		}
		if !w.machine.Next(at, pane) {
			break
		}
		d.Quota--
		if env.Drained != nil {
			w.markPane(pane)
		}
		if env.reduces {
			w.reduce(pane, d)
		} else if !w.activate() {
			return false
		}
		if !at.Draining && !w.machine.Timed() && w.machine.Due() > at.Watermark {
			break
		}
	}
	if w.extras != nil {
		w.releaseAcks()
	}
	return true
}

// releaseAcks sends, after the results so far, the acks of the events that no later pane can hold.
func (w *Window[K]) releaseAcks() {
	x, acks := w.extras, w.env.acks[:0]
	if !x.probeAcks.empty() {
		acks = x.probeAcks.popBefore(w.machine.ProbeHorizon(), acks)
	}
	if !x.acks.empty() || !x.duplicateAcks.empty() {
		horizon := w.machine.Horizon()
		acks = x.duplicateAcks.popBefore(horizon, x.acks.popBefore(horizon, acks))
	}
	w.env.acks = acks
	w.env.Out.Ack(acks...)
}

// markPane says whether a drain or a reshape has dropped events of the pane's
// window, and notes the windows that a drain drops now.
func (w *Window[K]) markPane(pane *machine.Pane) {
	drained := w.env.Drained
	if drained.MayMark() {
		pane.Partial = w.machine.LacksHistory(pane, drained.History.WholeFrom)
		drained.Mark(w.key, &pane.Pane)
	}
	if pane.Forced && pane.Timing != uint8(api.Release) {
		drained.Note(w.key, view.Bounds{Start: pane.Start, End: pane.End})
	}
}
