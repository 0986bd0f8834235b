package window

import (
	"context"
	"time"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/actors/internal/mailbox"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// maxFailingKeys bounds the keys that a shard remembers as having used up their attempts.
const maxFailingKeys = 1 << 16

// activate sends the pane that the machine has just described to the function.
// It reports false if the window must now wait.
func (w *Window[K]) activate() bool {
	env := w.env
	c := &env.call
	if env.Limiter != nil {
		c = new(Call[K])
		env.prepare(c)
		c.pane, c.replyTo = env.call.pane, env.parent
	}
	c.Key, c.instance, c.scope.attempt, c.scope.state = w.key, w.machine.Function(), 1, env.States.Of(w.key)
	c.scope.watermark = w.machine.Watermark(&c.pane)
	if w.stall() != nil {
		c.scope.attempt += w.stall().failures
	}
	c.activation.Show(w.key, &w.machine)
	if c.replyTo == nil {
		if env.sampler.Picks() {
			began := time.Now()
			env.function.PostUserMessage(c)
			env.sampler.Observe(env.Activations, began)
		} else {
			env.function.PostUserMessage(c)
		}
		return w.settle(c)
	}
	env.Stalls.awaitReply(&w.ensureStall().wait, c.pane.Stamp, &c.started)
	w.blockingFunction().mailbox.PostUserMessage(c)
	return false
}

// blockingFunction returns the key's own function actor, which starts on first
// use. It fails on a goroutine of its own, so its parent must be the shard.
func (w *Window[K]) blockingFunction() *blockingFunction {
	env, extras := w.env, w.ensureExtras()
	if extras.function == nil {
		box := mailbox.NewQueued(env.Limiter)
		extras.function = &blockingFunction{box, env.shard.SpawnPrefix(mailbox.Props(function[K]{env.Shared}, box), "function")}
	}
	return extras.function
}

// settle acts on the function's reply, and reports whether the pane is done with.
func (w *Window[K]) settle(c *Call[K]) bool {
	env, outcome := w.env, machine.Published
	scope, events, readErr := c.activation.Effects()
	switch {
	case readErr != nil:
		env.Fail(fault.Engine{Err: readErr})
		return false
	case c.failure != nil:
		if !w.giveUpOrBackOff(c) {
			return false
		}
		outcome = machine.Failed
	default:
		if scope != nil {
			w.applyEffects(&c.pane, scope)
		}
		if len(env.failing) > 0 && events > 0 {
			delete(env.failing, w.key)
		}
		switch {
		case c.skipped || c.pane.Timing == uint8(api.Release):
			w.refuse(&c.pane, api.ErrSkip)
			outcome = machine.Unpublished
		case c.pane.Asked:
			outcome = w.answer(c)
		default:
			c.activation.Publish(w.key)
		}
	}
	w.machine.Commit(&c.pane, outcome)
	w.machine.KeepFunction(c.instance)
	if w.stall() != nil {
		w.nextPane()
	}
	return true
}

// giveUpOrBackOff follows a failed attempt, and reports whether it was the last.
//
// A key that has used up its attempts is likely to fail again, and its events
// would pile up behind each backoff. So it gets one attempt for each pane, until
// one that has events succeeds.
func (w *Window[K]) giveUpOrBackOff(c *Call[K]) (gaveUp bool) {
	env, attempt := w.env, c.scope.attempt
	if !env.Running() {
		return false // the attempt was cut short, which is no fault of the function
	}
	failure := env.noteFailure(w.key, &c.pane.Pane, attempt, c.failure)
	wait, again := env.Policy.Next(attempt, c.failure)
	if _, failing := env.failing[w.key]; again && !failing {
		w.machine.Forget()
		stall := w.ensureStall()
		stall.failures = attempt
		env.Stalls.backOff(&stall.wait, c.pane.Stamp, view.Plus(env.Clock.Read().Steady, int64(wait)))
		return false
	}
	if !api.IsPermanent(c.failure) {
		env.noteFailing(w.key)
	}
	var records []view.Entry[any]
	if env.OnDeadLetter != nil {
		records = c.activation.Entries()
	}
	if _, _, readErr := c.activation.Effects(); readErr != nil {
		env.Fail(fault.Engine{Err: readErr})
		return false
	}
	w.refuse(&c.pane, &failure)
	env.giveUp(failure, records)
	return true
}

func (e *Env[K]) noteFailing(key K) {
	if len(e.failing) >= maxFailingKeys {
		for forgotten := range e.failing {
			delete(e.failing, forgotten)
			break
		}
	}
	e.failing[key] = struct{}{}
}

// applyEffects carries out what a successful attempt did through its context.
func (w *Window[K]) applyEffects(pane *machine.Pane, scope *view.Scope) {
	e := w.env
	if len(scope.Writes) > 0 {
		e.States.Write(w.key, scope.Writes)
	}
	if scope.Timers != nil && len(scope.Timers.Changes) > 0 {
		w.machine.ChangeTimers(pane, scope.Timers.Changes, e.Clock.Read().Steady)
	}
	for _, p := range scope.Published {
		output := e.Host.Outputs[p.Output]
		e.Out.Call("output "+p.Output, func(ctx context.Context) error { return output.Write(ctx, p.Value) })
	}
	if len(scope.Metrics) > 0 {
		e.RecordMetrics(scope.Metrics)
	}
}
