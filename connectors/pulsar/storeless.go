package pulsar

import (
	"errors"
	"fmt"
	"slices"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/windowing"
)

// rebuilds reports whether a stream's successor has only the unacked messages to go on from.
func rebuilds(stream actors.Config, source api.Guarantee) bool {
	return stream.Store == nil && stream.Guarantee != api.AtMostOnce && source != api.AtMostOnce
}

const needsStore = "needs a Store, and so an Exclusive subscription: after a restart without one, "

// refuseTimers returns op with functions that call stop when they set a timer,
// since nothing shows beforehand that one will. Failing the attempt would not do:
// its events would become dead letters, and be acked.
func refuseTimers[K comparable, T, R any](op windowing.Op[K, T, R], stop func(error)) windowing.Op[K, T, R] {
	inner := plan.Op[K, T, R](op)
	return windowing.Op[K, T, R](plan.NewOp(inner.Spec(), func(spec any, durable bool) (*plan.Plan[K, T, R], error) {
		p, err := inner.With(spec).Compile(durable)
		if err == nil && p.Rules.Incremental {
			newFunction := p.Function
			p.Function = func(key K) api.Function[K, T, R] { return timerless[K, T, R]{newFunction(key), stop} }
		}
		return p, err
	}))
}

type timerless[K comparable, T, R any] struct {
	function api.Function[K, T, R]
	stop     func(error)
}

func (f timerless[K, T, R]) Process(w api.Window[K, T]) (R, error) {
	result, err := f.function.Process(w)
	if err != nil && !errors.Is(err, api.ErrSkip) {
		return result, err
	}
	changes := view.Context(w.Context()).Scope().Timers.Changes
	if i := slices.IndexFunc(changes, func(c view.TimerChange) bool { return c.At != view.MaxTime }); i >= 0 {
		f.stop(api.Permanent(fmt.Errorf("pulsar: timer %q %sit would never fire", changes[i].Name, needsStore)))
	}
	return result, err
}
