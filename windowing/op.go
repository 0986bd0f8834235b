package windowing

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/huandu/go-clone"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/view"
)

// Op is a spec with a function: all that a stream computes. It turns events of
// type T, keyed by K, into results of type R. It holds no state, so one Op can
// be spawned many times. Its mistakes are reported by Validate and by Spawn.
type Op[K comparable, T, R any] plan.Op[K, T, R]

// Spec returns the operator's spec.
func (op Op[K, T, R]) Spec() Spec[K, T] {
	spec, _ := plan.Op[K, T, R](op).Spec().(Spec[K, T])
	spec.Inputs = slices.Clone(spec.Inputs)
	return spec
}

// With returns the same function over another spec.
func (op Op[K, T, R]) With(spec Spec[K, T]) Op[K, T, R] {
	return Op[K, T, R](plan.Op[K, T, R](op).With(spec))
}

// Validate returns one error that names every bad field, or nil.
func (op Op[K, T, R]) Validate() error {
	_, err := plan.Op[K, T, R](op).Compile(false)
	return err
}

// Process gives each key a function of its own, which can work incrementally:
// it sees every pane with what is new and what expired, empty panes and
// releases included. newFunction is called for a key's first activation, and
// again after each failure or restore, perhaps on several goroutines at once.
func Process[K comparable, T, R any, F api.Function[K, T, R]](spec Spec[K, T], newFunction func(key K) F) Op[K, T, R] {
	return newOp(spec, func(c *compiler[K, T, R]) {
		c.problems.When(newFunction == nil, "the function", "is nil")
		c.plan.Rules.Incremental = true
		callFunction(c, func(instance *any, a *view.Activation[K, T]) (R, error) {
			if *instance == nil {
				*instance = newFunction(a.Key)
			}
			function, _ := (*instance).(F) // a nil one fails as a call to it would
			return function.Process(api.Window[K, T](view.WindowOf(a)))
		})
	})
}

// Records calls f on each pane that has events. f reads the whole window,
// through AllRecords or All; it keeps nothing between calls, so every window is
// Fresh, with New equal to All and nothing Expired. For a running total, use
// [Process]. f may run for several keys at once.
func Records[K comparable, T, R any](spec Spec[K, T], f func(w api.Window[K, T]) (R, error)) Op[K, T, R] {
	return newOp(spec, func(c *compiler[K, T, R]) {
		c.problems.When(f == nil, "the function", "is nil")
		callFunction(c, func(_ *any, a *view.Activation[K, T]) (R, error) { return f(api.Window[K, T](view.WindowOf(a))) })
	})
}

// Values calls f with the events of each pane that has any. The slice is f's
// to keep. f may run for several keys at once.
func Values[K comparable, T, R any](spec Spec[K, T], f func(events []T) (R, error)) Op[K, T, R] {
	if f == nil {
		return Records[K, T, R](spec, nil)
	}
	return Records(spec, func(w api.Window[K, T]) (R, error) { return f(gather(w.Len(), w.All())) })
}

func gather[T any](n int, events iter.Seq[T]) []T { return slices.AppendSeq(make([]T, 0, n), events) }

// Collect publishes the events of each pane that has any.
func Collect[K comparable, T any](spec Spec[K, T]) Op[K, T, []T] {
	return Values(spec, func(events []T) ([]T, error) { return events, nil })
}

// Fold publishes each pane's events folded into zero(). add may change its
// accumulator in place, and must not rely on the order of out-of-order events.
//
// On tumbling and calendar windows, and on sessions in processing time, events
// are folded as they come. Elsewhere they are stored, and folded again for each
// pane; [Aggregate] avoids that.
func Fold[K comparable, T, A any](spec Spec[K, T], zero func() A, add func(acc A, event T) A) Op[K, T, A] {
	return FoldWith(spec, Folder[T, A]{Zero: zero, Add: add})
}

// Folder is the functions of a [Fold], with its options.
type Folder[T, A any] struct {
	// Zero returns a new, empty accumulator.
	Zero func() A
	// Add returns acc with the event in it.
	Add func(acc A, event T) A
	// Clone copies an accumulator that is published while folding goes on. The
	// default copies it deeply, by reflection.
	Clone func(acc A) A
	// Codec stores accumulators in checkpoints. The default is that of package
	// codec, with which a field that a checkpoint lacks starts as Zero gives it.
	Codec api.Codec[A]
}

// FoldWith is [Fold] with options.
func FoldWith[K comparable, T, A any](spec Spec[K, T], folder Folder[T, A]) Op[K, T, A] {
	r := machine.Reducer[T, A, A]{
		Zero: folder.Zero, Add: folder.Add, Clone: folder.Clone, Codec: folder.Codec, Result: func(acc A) A { return acc },
	}
	if r.Clone == nil {
		r.Clone = func(acc A) A { copied, _ := clone.Slowly(acc).(A); return copied }
	}
	return newOp(spec, func(c *compiler[K, T, A]) {
		c.problems.When(r.Zero == nil, "the fold's zero", "is nil")
		c.problems.When(r.Add == nil, "the fold's add", "is nil")
		rules := &c.plan.Rules
		mayMerge := rules.Kind == machine.Session && !rules.ByClock
		reduce(c, r, rules.NeedsEvents() || rules.Overlaps() || mayMerge)
	})
}

// Aggregate publishes each pane's events reduced by agg. On tumbling, sliding and
// calendar windows, and sessions with no MaxLength, it stores no events, only an accumulator
// for each slice of time. A slide costs amortised O(1) merges, however long the window.
func Aggregate[K comparable, T, A, R any](spec Spec[K, T], agg Aggregator[T, A, R]) Op[K, T, R] {
	return newOp(spec, func(c *compiler[K, T, R]) {
		r, p := agg.reducer(&c.problems), c.plan
		if agg.Err != nil {
			return
		}
		if p.Rules.Kind == machine.Trailing {
			trail(c, r, []int64{p.Rules.Length}, func(values, results []R) { copy(values, results) })
			return
		}
		reduce(c, r, p.Rules.NeedsEvents())
		if !p.StoresEvents { // stored events suit any aggregate
			p.Identity["aggregate"] = cmp.Or(agg.Name, "custom")
		}
		if whole, ok := agg.Codec.(combination[A]); ok {
			p.FormerAccumulators = func(name string) (any, bool) { return whole.Former(name) }
		}
	})
}

// combination is the codec of an aggregator that package aggregate has made of others.
type combination[A any] interface {
	// Former returns a codec that reads the accumulators of an aggregator which has
	// some of the same parts, or nil. grown is true if that lacks others.
	Former(name string) (codec api.Codec[A], grown bool)
}

// Horizons gives one aggregate over several lengths of a [Trailing] window: a
// result for each, in order. No length may be more than the shape's. The key keeps
// one copy of its events. For each length, an answer costs amortised O(1) merges if
// its event is the key's latest, and otherwise O(log n).
func Horizons[K comparable, T, A, R any](spec Spec[K, T], agg Aggregator[T, A, R], lengths ...time.Duration) Op[K, T, []R] {
	nanos := make([]int64, len(lengths))
	for i, length := range lengths {
		nanos[i] = int64(length)
	}
	return newOp(spec, func(c *compiler[K, T, []R]) {
		checkHorizons(&c.problems, &c.plan.Rules, nanos)
		trail(c, agg.reducer(&c.problems), nanos, machine.Lists[R]())
	})
}
