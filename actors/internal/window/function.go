package window

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/actors/internal/mailbox"
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/supervisor"
)

// restart is how an actor asks for its restart, once its failure has been recorded.
var restart = &supervisor.Crash{Cause: errors.New("oriel: user code failed"), Restartable: true}

// Call is the message that carries an activation to a function actor, and then
// its reply. A Blocking function's reply goes to the shard, which passes it to the window.
type Call[K comparable] struct {
	Key        K
	activation Activation[K]
	pane       machine.Pane
	scope      scopeMaker
	// instance is the key's function, or nil if it has yet to be made.
	instance any
	// replyTo is nil if the window reads the reply as the post returns.
	replyTo message.Mailbox
	// started is the steady time at which a Blocking function got its turn, or 0.
	started atomic.Int64

	skipped bool
	failure error
}

// scopeMaker has what a function's context needs, but for its key.
type scopeMaker struct {
	ctx            context.Context
	host           *view.Host
	shard, attempt int
	state          map[string][]byte
	watermark      int64
	hasTimers      bool
}

// NewScope runs when the function first asks for its context.
func (c *Call[K]) NewScope() *view.Scope {
	m := &c.scope
	scope := &view.Scope{Ctx: m.ctx, Host: m.host, Key: c.Key, Shard: m.shard, Attempt: m.attempt, State: m.state, Watermark: m.watermark}
	if m.hasTimers {
		scope.Timers = &view.Timers{Firing: c.pane.Timer, Fired: c.pane.Timing == uint8(api.Timer)}
	}
	return scope
}

// function is the actor that runs user code. A shard's keys share one, unless
// they are Blocking. Each key's instance comes and goes with its calls.
type function[K comparable] struct{ shared *Shared[K] }

type blockingFunction struct {
	mailbox *mailbox.Queued
	pid     *actor.PID
}

func (f function[K]) Receive(ctx actor.Context) {
	c, ok := ctx.Message().(*Call[K])
	if !ok {
		return
	}
	var err error
	if f.shared.Policy.Timeout > 0 {
		err = f.processInTime(c)
	} else {
		err = f.process(c)
	}
	c.failure = err
	if err != nil {
		c.instance = nil
	}
	if c.replyTo != nil {
		c.replyTo.PostUserMessage(c)
	}
	if err != nil {
		panic(restart)
	}
}

func (f function[K]) processInTime(c *Call[K]) error {
	timeout := f.shared.Policy.Timeout
	ctx, cancel := context.WithTimeout(f.shared.Ctx, timeout)
	defer cancel()
	c.scope.ctx = ctx
	if err := f.process(c); err != nil || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("the function ran for more than %s: %w", timeout, ctx.Err())
}

func (f function[K]) process(c *Call[K]) (err error) {
	defer fault.Catch(&err)
	if c.replyTo != nil {
		if err := f.shared.Ctx.Err(); err != nil {
			return err // it was waiting its turn when the stream stopped
		}
		c.started.Store(f.shared.Clock.Read().Steady)
		defer func(began time.Time) { f.shared.Activations.Observe(time.Since(began), 1) }(time.Now())
	}
	err = c.activation.Process(&c.instance)
	c.skipped = err != nil && errors.Is(err, api.ErrSkip)
	switch scope, _, _ := c.activation.Effects(); {
	case scope != nil && scope.Err != nil:
		return scope.Err
	case c.skipped:
		return nil
	}
	return err
}
