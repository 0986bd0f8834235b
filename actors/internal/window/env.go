package window

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/actors/internal/mailbox"
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/actors/internal/reopen"
	"github.com/oriel-stream/oriel/actors/internal/state"
	"github.com/oriel-stream/oriel/actors/internal/timer"
	"github.com/oriel-stream/oriel/actors/internal/watch"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/supervisor"
)

// Shared is what all windows and functions of a run have in common. None of it changes.
type Shared[K comparable] struct {
	Common
	Hooks[K]
	// KeyCodec is nil without a store.
	KeyCodec api.Codec[K]
}

// Common is the part of that which needs no types.
type Common struct {
	*plan.Settings
	// Reduces is true if machines work out their panes' values, and there is no function.
	Reduces bool
	// Ctx ends when the run fails or is over.
	Ctx    context.Context
	Policy supervisor.Policy
	Host   *view.Host
	Clock  *timer.Steady
	// Log is rate-limited.
	Log           zerolog.Logger
	RecordMetrics func([]view.Metric)
	Activations   *watch.Histogram
	// Limiter is nil unless functions are Blocking.
	Limiter *mailbox.Limiter
	// Buffer is the stream's number of credits.
	Buffer int
}

// Env is what the windows of one shard work with. It is for the shard's goroutine.
type Env[K comparable] struct {
	*Shared[K]
	Operator Operator[K]
	Out      Outbox
	// Drained is nil without a store.
	Drained  *reopen.Ledger[K]
	Counters message.Counters
	States   state.Contexts[K]
	Stalls   Stalls
	Watch    *watch.Shard
	// OnFail gets the error that stops the stream.
	OnFail func(error)

	// reduces and byClock are copies, which save each pane a load. inspects is true if the spec has a use for Inspect.
	reduces, byClock, inspects bool
	sampler                    watch.Sampler
	// series is nil unless the operator has one, and there is a sink.
	series Series[K]
	// reshape is nil unless the keys are those of a former job.
	reshape *reshape
	// failed is true once OnFail has been called, or the shard is stopping.
	failed bool
	index  int
	pager  *state.Pager
	// failing is the keys that have used up their attempts.
	failing map[K]struct{}

	shard    actor.Context
	parent   *mailbox.Parent
	windows  *mailbox.Role
	function mailbox.Inline
	// call serves all activations but those of Blocking functions.
	call Call[K]
	acks []func()
	// request has the caller that waits for the pane in hand, until that must wait past the message.
	request *machine.Extra
}

// NewEnv returns the environment of a shard's windows. pager is nil without a store.
func NewEnv[K comparable](shared *Shared[K], index int, operator Operator[K], out Outbox, pager *state.Pager) *Env[K] {
	rules := &shared.Rules
	e := &Env[K]{
		Shared: shared, Operator: operator, Out: out, index: index, pager: pager, failing: map[K]struct{}{},
		reduces: shared.Reduces, byClock: rules.ByClock, inspects: rules.GapByEvent || rules.Dedupe,
	}
	if pager != nil {
		e.States.TrackChanges()
		e.Drained = &reopen.Ledger[K]{Aligned: rules.Kind.OnGrid(), Lateness: rules.Reach()}
	}
	e.renew()
	return e
}

// renew replaces the scratch space that all panes share, so that nothing of the last one stays in memory.
func (e *Env[K]) renew() {
	e.acks, e.call = nil, Call[K]{}
	if e.prepare(&e.call); !e.Rules.AskedOnly {
		e.series = e.Operator.Series()
	}
}

func (e *Env[K]) prepare(c *Call[K]) {
	c.activation = e.Operator.NewActivation(&c.pane, c)
	c.scope = scopeMaker{ctx: e.Ctx, host: e.Host, shard: e.index, hasTimers: e.Rules.Incremental}
}

// Strategy returns the supervisor of windows and functions.
func (e *Env[K]) Strategy() actor.SupervisorStrategy {
	return supervisor.KeyStrategy(func(cause error) { e.Fail(fault.OfActor(cause)) })
}

// Start spawns the actors that all of a shard's keys share.
func (e *Env[K]) Start(shard actor.Context, parent *mailbox.Parent) {
	nursery := mailbox.SpawnNursery(shard, e.Strategy())
	e.shard, e.parent, e.windows = shard, parent, nursery.Role("window")
	if !e.reduces && e.Limiter == nil {
		nursery.Role("function").Spawn(function[K]{e.Shared}, &e.function)
	}
}

// Stop stops what Start spawned, and makes Running false.
func (e *Env[K]) Stop() {
	e.failed = true
	if e.windows != nil && !e.reduces && e.Limiter == nil {
		e.function.Stop()
	}
}

// Spawn returns a new, idle window.
func (e *Env[K]) Spawn() *Window[K] {
	w := &Window[K]{env: e, machine: e.Operator.New()}
	e.windows.Spawn(w, &w.mailbox)
	return w
}

// Running reports whether there is any point in further work.
func (e *Env[K]) Running() bool { return !e.failed && e.Ctx.Err() == nil }

// Fail stops the stream. Only the first call counts.
func (e *Env[K]) Fail(err error) {
	if !e.failed {
		e.failed = true
		e.OnFail(err)
	}
}

// Trim frees the memory that is kept for reuse, or only because it was last used.
func (e *Env[K]) Trim() {
	e.Operator.Trim()
	e.renew()
}
