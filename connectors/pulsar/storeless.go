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
			process := p.Process
			p.Process = func(instance *any, a *view.Activation[K, T]) (R, error) {
				result, err := process(instance, a)
				if a.Scope != nil && (err == nil || errors.Is(err, api.ErrSkip)) {
					stopAtTimer(a.Scope.Timers.Changes, stop)
				}
				return result, err
			}
		}
		return p, err
	}))
}

func stopAtTimer(changes []view.TimerChange, stop func(error)) {
	if i := slices.IndexFunc(changes, func(c view.TimerChange) bool { return c.At != view.MaxTime }); i >= 0 {
		stop(api.Permanent(fmt.Errorf("pulsar: timer %q %sit would never fire", changes[i].Name, needsStore)))
	}
}
