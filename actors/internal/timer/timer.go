// Package timer has the actor that tells shards of time, and the clock that it reads.
package timer

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/internal/view"
)

// Env is what a timer works with.
type Env struct {
	Clock     *Steady
	TickEvery time.Duration
	// Self is the timer's own mailbox.
	Self   message.Mailbox
	Shards []message.Mailbox
	// Advance has ingress read the clock and post every batch that it still has. It
	// returns the stream's time, or false once that stands still for good.
	Advance func(tick bool) (message.Watermark, bool)
	// Patrol looks for functions that do not return. It comes with each tick, and
	// then as often for as long as it returns true.
	Patrol func(now int64) (again bool)
}

// Timer sends watermark and tick messages. It sleeps until the next deadline of
// a shard or of ingress, so a stream with nothing due costs nothing.
type Timer struct {
	env Env
	// deadlines has that of ingress, and then each shard's. All times are steady ones.
	deadlines            []int64
	nextTick, nextPatrol int64
	// armedAt is when the alarm rings, and disarm stops it.
	armedAt int64
	disarm  func() bool
}

// alarm says that the time that the timer was armed for has come.
type alarm struct{ at int64 }

// New returns a timer to spawn.
func New(env Env) *Timer {
	return &Timer{
		env: env, deadlines: slices.Repeat([]int64{view.MaxTime}, 1+len(env.Shards)),
		nextTick: view.MaxTime, nextPatrol: view.MaxTime, armedAt: view.MaxTime, disarm: func() bool { return false },
	}
}

// Receive implements [actor.Actor].
func (t *Timer) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case message.Deadline:
		t.deadlines[m.From-message.FromIngress] = m.At
	case message.WantTick:
		if t.nextTick == view.MaxTime {
			t.nextTick = view.Plus(t.env.Clock.Read().Steady, int64(t.env.TickEvery))
		}
	case message.Prompt:
		t.broadcast()
	case alarm:
		if m.at == t.armedAt {
			t.armedAt = view.MaxTime
			t.fireDue()
		}
	case message.Sync:
		close(m.Done)
	case *actor.Stopping, *actor.Stopped:
		t.disarm()
		return
	}
	t.arm()
}

func (t *Timer) fireDue() {
	now, patrolOnly := t.env.Clock.Read().Steady, t.nextPatrol < min(t.nextTick, slices.Min(t.deadlines))
	if now >= t.nextPatrol {
		t.patrol(now)
	}
	if !patrolOnly { // messages would only pile up at a shard that is blocked
		t.broadcast()
	}
}

func (t *Timer) patrol(now int64) {
	t.nextPatrol = view.MaxTime
	if t.env.Patrol(now) {
		t.nextPatrol = view.Plus(now, int64(t.env.TickEvery))
	}
}

// broadcast tells every shard the time, and forgets the deadlines that have come.
func (t *Timer) broadcast() {
	ticking := t.nextTick != view.MaxTime && t.env.Clock.Read().Steady >= t.nextTick
	watermark, running := t.env.Advance(ticking)
	moment := watermark.Moment
	var m any = &watermark
	if ticking {
		m, t.nextTick = &message.Tick{Moment: moment}, view.MaxTime
		t.patrol(moment.Clock)
	}
	for _, shard := range t.env.Shards {
		shard.PostUserMessage(m)
	}
	for i, at := range t.deadlines {
		if at <= moment.Clock || !running {
			t.deadlines[i] = view.MaxTime
		}
	}
}

// arm sets the alarm for the next deadline, unless it will ring before.
func (t *Timer) arm() {
	at := min(t.nextTick, t.nextPatrol, slices.Min(t.deadlines))
	if at >= t.armedAt {
		return
	}
	t.disarm()
	wait := max(view.Plus(at, -t.env.Clock.Read().Steady), 0)
	t.armedAt = at
	t.disarm = t.env.Clock.AfterFunc(time.Duration(wait), func() { t.env.Self.PostUserMessage(alarm{at}) })
}
