// Package operator is the part of a shard that knows the types of events and
// results. It does for windows what [window.Operator] asks, and decides nothing.
package operator

import (
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/actors/internal/state"
	"github.com/oriel-stream/oriel/actors/internal/window"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/view"
)

// operator is for its shard's goroutine.
type operator[K comparable, T, R any] struct {
	machine.Supply
	plan    *plan.Plan[K, T, R]
	factory machine.Factory[T, R]
	storage machine.Storage[T]
	out     *message.Outbox[K, R]
}

// New returns a shard's operator. pager is nil without a store. size returns how
// many bytes an event points to, and is nil without a memory budget.
func New[K comparable, T, R any](p *plan.Plan[K, T, R], out *message.Outbox[K, R], pager *state.Pager, size func(*T) int64) window.Operator[K] {
	o := &operator[K, T, R]{plan: p, out: out, storage: machine.Storage[T]{Codec: p.EventCodec}}
	if size != nil {
		o.storage.Measure = func(e *view.Entry[T]) int64 { return size(&e.Value) + originBytes(e.Origin) }
	}
	if p.Gap != nil {
		o.storage.Gap = o.storedGap
	}
	if pager != nil {
		o.storage.Pager = pager
	}
	o.factory = p.NewFactory(o.storage)
	o.Supply = o.factory
	return o
}

func originBytes(origin *view.Origin) int64 { return new(machine.MetadataOf(origin)).Bytes() }

func (o *operator[K, T, R]) Blame(m *machine.Machine) (view.Entry[any], bool) {
	culprit, ok := o.factory.Blame(m)
	return boxed(&culprit), ok
}

func (o *operator[K, T, R]) Peek(m *machine.Machine, preview any) (found bool) {
	*preview.(*machine.Preview[T, R]), found = o.factory.Peek(m)
	return found
}

func (o *operator[K, T, R]) FormerMachines(former *machine.Former) (_ func() machine.Machine, err error) {
	storage := o.storage
	if !former.Slices && storage.Codec == nil {
		storage.Codec, err = o.plan.DefaultEventCodec()
	}
	return machine.FormerMachines(former, o.factory, storage), err
}
