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
	"github.com/oriel-stream/oriel/internal/paged"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/supervisor"
)

// Shared is what all windows and functions of a run have in common. None of it changes.
type Shared[K comparable, T, R any] struct {
	Common
	Plan *plan.Plan[K, T, R]
	// Measure returns how many bytes an event points to. It is nil without a memory budget.
	Measure func(*view.Entry[T]) int64
}

// Common is the part of that which needs no types.
type Common struct {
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
type Env[K comparable, T, R any] struct {
	*Shared[K, T, R]
	Factory machine.Factory[T, R]
	Out     *message.Outbox[K, R]
	// Drained is nil without a store.
	Drained  *reopen.Ledger[K]
	Counters message.Counters
	States   state.Contexts[K]
	Stalls   Stalls
	Watch    *watch.Shard
	// OnFail gets the error that stops the stream.
	OnFail func(error)

	reduces, byClock bool
	storage          machine.Storage[T]
	sampler          watch.Sampler
	// series is Factory again, if that can answer many events at once, and there is a sink. values is room for the answers.
	series machine.Series[R]
	values []R
	// reshape is nil unless the keys are those of a former job.
	reshape *reshape
	// failed is true once OnFail has been called, or the shard is stopping.
	failed bool
	index  int
	pager  Pager
	// failing is the keys that have used up their attempts.
	failing map[K]struct{}

	shard    actor.Context
	parent   *mailbox.Parent
	windows  *mailbox.Role
	function mailbox.Inline
	// call serves all activations but those of Blocking functions.
	call   Call[K, T, R]
	acks   []func()
	result api.Result[K, R]
	// request is the caller that waits for the pane in hand, until that must wait past the message.
	request machine.Request
}

// Pager is where windows keep what is not in memory.
type Pager interface {
	paged.Pager
	// Flush must come between saving a page and loading it.
	Flush()
}

// NewEnv returns the environment of a shard's windows. pager is nil without a store.
func NewEnv[K comparable, T, R any](shared *Shared[K, T, R], index int, out *message.Outbox[K, R], pager Pager) *Env[K, T, R] {
	p := shared.Plan
	e := &Env[K, T, R]{
		Shared: shared, Out: out, index: index, pager: pager, failing: map[K]struct{}{},
		reduces: p.Function == nil, byClock: p.Rules.ByClock,
	}
	e.storage = machine.Storage[T]{Codec: p.EventCodec, Measure: shared.Measure}
	if p.Gap != nil {
		e.storage.Gap = e.storedGap
	}
	if pager != nil {
		e.storage.Pager = pager
		e.States.TrackChanges()
		e.Drained = &reopen.Ledger[K]{Aligned: p.Rules.Kind.OnGrid(), Lateness: p.Rules.Reach()}
	}
	e.Factory = p.NewFactory(e.storage)
	if !p.Rules.AskedOnly {
		e.series, _ = e.Factory.(machine.Series[R])
	}
	e.prepare(&e.call)
	return e
}

func (e *Env[K, T, R]) prepare(c *Call[K, T, R]) {
	c.Pane, c.Zone, c.Scoper = &c.pane.Pane, e.Plan.Zone, c
	c.scope = scopeMaker{ctx: e.Ctx, host: e.Host, shard: e.index, hasTimers: e.Plan.Rules.Incremental}
}

// Strategy returns the supervisor of windows and functions.
func (e *Env[K, T, R]) Strategy() actor.SupervisorStrategy {
	return supervisor.KeyStrategy(func(cause error) { e.Fail(fault.OfActor(cause)) })
}

// Start spawns the actors that all of a shard's keys share.
func (e *Env[K, T, R]) Start(shard actor.Context, parent *mailbox.Parent) {
	nursery := mailbox.SpawnNursery(shard, e.Strategy())
	e.shard, e.parent, e.windows = shard, parent, nursery.Role("window")
	if !e.reduces && e.Limiter == nil {
		nursery.Role("function").Spawn(function[K, T, R]{e.Shared}, &e.function)
	}
}

// Stop stops what Start spawned, and makes Running false.
func (e *Env[K, T, R]) Stop() {
	e.failed = true
	if e.windows != nil && !e.reduces && e.Limiter == nil {
		e.function.Stop()
	}
}

// Spawn returns a new, idle window.
func (e *Env[K, T, R]) Spawn() *Window[K, T, R] {
	w := &Window[K, T, R]{env: e, machine: e.Factory.New()}
	e.windows.Spawn(w, &w.mailbox)
	return w
}

// Running reports whether there is any point in further work.
func (e *Env[K, T, R]) Running() bool { return !e.failed && e.Ctx.Err() == nil }

// Fail stops the stream. Only the first call counts.
func (e *Env[K, T, R]) Fail(err error) {
	if !e.failed {
		e.failed = true
		e.OnFail(err)
	}
}

// Trim frees the memory that is kept for reuse, or only because it was last used.
func (e *Env[K, T, R]) Trim() {
	e.Factory.Trim()
	e.acks, e.values, e.call = nil, nil, Call[K, T, R]{}
	e.prepare(&e.call)
}
