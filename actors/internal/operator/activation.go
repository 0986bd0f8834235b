package operator

import (
	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/actors/internal/window"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

type activation[K comparable, T, R any] struct {
	operator *operator[K, T, R]
	pane     *machine.Pane
	shown    view.Activation[K, T]
	value    R
	// result is where an answer is put together. As a variable it would be allocated.
	result *api.Result[K, R]
}

func (o *operator[K, T, R]) NewActivation(pane *machine.Pane, scoper view.Scoper) window.Activation[K] {
	return &activation[K, T, R]{operator: o, pane: pane, shown: view.Activation[K, T]{Pane: &pane.Pane, Zone: o.plan.Zone, Scoper: scoper}}
}

func (a *activation[K, T, R]) Reduce(m *machine.Machine) bool {
	return a.operator.factory.Reduce(m, a.pane, &a.value)
}

func (a *activation[K, T, R]) Show(key K, m *machine.Machine) {
	a.shown.Key, a.shown.Scope, a.shown.Fresh = key, nil, m.Fresh()
	a.operator.factory.Views(m, a.pane, &a.shown.Views)
}

func (a *activation[K, T, R]) Process(instance *any) (err error) {
	a.value, err = a.operator.plan.Process(instance, &a.shown)
	return err
}

func (a *activation[K, T, R]) Effects() (scope *view.Scope, events int, readErr error) {
	return a.shown.Scope, a.shown.All.Len, a.shown.Err
}

func (a *activation[K, T, R]) Entries() (all []view.Entry[any]) {
	reader := a.shown.Read(&a.shown.All)
	for entries := reader.Next(); len(entries) > 0; entries = reader.Next() {
		for i := range entries {
			all = append(all, boxed(&entries[i]))
		}
	}
	return all
}

func (a *activation[K, T, R]) Publish(key K) { a.operator.out.Publish(key, &a.pane.Pane, &a.value) }

func (a *activation[K, T, R]) Answer(key K, asked machine.Request) (stored bool) {
	if a.result == nil {
		a.result = new(api.Result[K, R])
	}
	a.operator.out.Describe(a.result, key, &a.pane.Pane, &a.value)
	return answer(asked.(*message.Request[K, R]), a.result, a.pane.Repeat)
}

func answer[K comparable, R any](request *message.Request[K, R], result *api.Result[K, R], duplicate bool) (stored bool) {
	var err error
	if stored = duplicate || request.Accept == nil; !stored {
		err = fault.Guard(func() error { stored = request.Decide(result.Value); return nil })
	}
	request.Answer(result, stored, err)
	*result = api.Result[K, R]{}
	return stored
}

type series[K comparable, R any] struct {
	machines machine.Series[R]
	out      *message.Outbox[K, R]
	values   []R
}

func (o *operator[K, T, R]) Series() window.Series[K] {
	if machines, ok := o.factory.(machine.Series[R]); ok {
		return &series[K, R]{machines: machines, out: o.out}
	}
	return nil
}

func (s *series[K, R]) Reduce(m *machine.Machine, run *machine.Run, limit int) {
	if len(s.values) < limit {
		s.values = make([]R, 2*limit)
	}
	s.machines.ReduceRoutine(m, run, s.values[:limit])
}

func (s *series[K, R]) Publish(key K, first *view.Pane, events []view.Header, from int) {
	values := s.values[from:][:len(events)]
	s.out.PublishSeries(key, first, events, values)
	clear(values)
}
