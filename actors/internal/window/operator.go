package window

import (
	"context"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// Operator is all that a shard's windows do with the values of events and results. Generic
// code is compiled again for each type of event, in the user's package. So windows know only
// the type of their key, and package operator, which is small, has the rest.
type Operator[K comparable] interface {
	machine.Supply
	Events
	// NewActivation returns an activation that works on whichever pane has last been written to pane.
	NewActivation(pane *machine.Pane, scoper view.Scoper) Activation[K]
	// Series is nil unless machines can answer many events at once.
	Series() Series[K]
	// Blame and Peek are those of a [machine.Factory]. preview points to a [machine.Preview].
	Blame(m *machine.Machine) (view.Entry[any], bool)
	Peek(m *machine.Machine, preview any) bool
	// FormerMachines returns a supply of machines that decode a former job's keys.
	FormerMachines(former *machine.Former) (func() machine.Machine, error)
}

// Events works on the values in runs.
type Events interface {
	NewRun() *machine.Run
	// Inspect runs the spec's functions that only an event's window has use for.
	Inspect(run *machine.Run, i int, facts *machine.Facts) error
	// Value returns a copy of an event, for a hook. Input returns its input, which a join's events travel without.
	Value(run *machine.Run, i int) any
	Input(run *machine.Run, i int) *view.Origin
	// Measure returns the memory of some events, and under a budget, of what they point to.
	Measure(run *machine.Run, i, end int) int64
	// Encode writes an event as a list of one entry.
	Encode(w *wire.Writer, run *machine.Run, i int)
	// Decode reads such a list, and appends its value to a run.
	Decode(r *wire.Reader, run *machine.Run) (view.Pos, *view.Origin)
	// AppendBlank appends a zero value, for a write of state, which has a place among events.
	AppendBlank(run *machine.Run)
}

// Activation is the events and the value of one pane at a time.
type Activation[K comparable] interface {
	// Reduce works the value out, and reports whether there is one. It runs user code.
	Reduce(m *machine.Machine) bool
	// Show finds the pane's events in a key's machine.
	Show(key K, m *machine.Machine)
	// Process gives those to the key's function, which it first makes if instance holds nil, and keeps the value.
	Process(instance *any) error
	// Effects returns the function's context if it has used that, the pane's number of events, and any failure to read them.
	Effects() (scope *view.Scope, events int, readErr error)
	// Entries returns copies of the events that were shown.
	Entries() []view.Entry[any]
	// Publish gives the value to the outbox, and Answer to a caller, who may decline its event unless that is a duplicate.
	Publish(key K)
	Answer(key K, request machine.Request) (stored bool)
}

// Series is a [machine.Series] that keeps the values.
type Series[K comparable] interface {
	// Reduce takes some of a run's next events, up to a limit.
	Reduce(m *machine.Machine, run *machine.Run, limit int)
	// Publish gives the outbox the values of some of those, which begin at an index and have panes like the first's.
	Publish(key K, first *view.Pane, events []view.Header, from int)
}

// Hooks is the spec's, for events whose values are boxed. Any may be nil.
type Hooks[K comparable] struct {
	OnLate, OnRejected func(context.Context, *message.Rejected, api.Mover) error
	OnDeadLetter       func(context.Context, api.Failure[K], []view.Entry[any]) error
	OnFailure          func(context.Context, api.Failure[K]) error
}

// Outbox is a [message.Outbox], less the results, which come from the operator.
type Outbox interface {
	Call(name string, run func(context.Context) error)
	Ack(acks ...func())
	Pass(*message.Barrier)
	Fail(error)
	SetProgress(message.Progress)
	Flush(announce bool)
	AllowOverdraft(items int)
	Overdrawn() bool
	Waiting() bool
	Trim()
}
