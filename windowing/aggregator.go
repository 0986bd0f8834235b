package windowing

import (
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/footprint"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/validate"
	"github.com/oriel-stream/oriel/internal/view"
)

// Aggregator reduces events of type T, through an accumulator A, to a result R.
// Package aggregate has the common ones.
//
// Merge must be associative and commutative, with Zero as its identity, and
// Add must not depend on the order of events. Nothing is ever subtracted.
type Aggregator[T, A, R any] struct {
	// Zero returns a new, empty accumulator.
	Zero func() A
	// Add returns acc with the event in it. It may change acc in place.
	Add func(acc A, event T) A
	// AddOrdered replaces Add for aggregators that need to know which of two
	// events comes first. Exactly one of the two must be set.
	AddOrdered func(acc A, event T, at Place) A
	// Merge returns into with from's events in it. It may change into in
	// place, but must not change from or share memory with it.
	Merge func(into, from A) A
	// Result turns an accumulator into a value. The accumulator is its own to
	// change or keep.
	Result func(acc A) R
	// Codec stores accumulators in checkpoints. The default is that of package
	// codec, with which a field that a checkpoint lacks starts as Zero gives it.
	Codec api.Codec[A]
	// Name says what the accumulators hold, as in "Max" or "List(Min, Max)". A
	// checkpoint of them records it, and is refused by a stream whose aggregator
	// has another name. Package aggregate sets it. The default is "custom".
	Name string
	// Err is set by a constructor that was given bad arguments; Spawn reports it.
	Err error
}

// Place is where an event stands among its key's events.
type Place struct {
	// UnixNano is the event's time.
	UnixNano int64
	// Arrival breaks ties, and counts from 1.
	Arrival uint64
}

// Before reports whether p comes before other.
func (p Place) Before(other Place) bool {
	return p.UnixNano < other.UnixNano || p.UnixNano == other.UnixNano && p.Arrival < other.Arrival
}

// reducer checks the aggregator, and returns it as machines use it.
func (agg *Aggregator[T, A, R]) reducer(problems *validate.Problems) machine.Reducer[T, A, R] {
	problems.When(agg.Err != nil, "Aggregator", "is not usable: %v", agg.Err)
	if agg.Err == nil {
		problems.When(agg.Zero == nil, "Aggregator.Zero", "is nil")
		problems.When((agg.Add == nil) == (agg.AddOrdered == nil), "Aggregator", "needs exactly one of Add and AddOrdered")
		problems.When(agg.Merge == nil, "Aggregator.Merge", "is nil")
		problems.When(agg.Result == nil, "Aggregator.Result", "is nil")
	}
	r := machine.Reducer[T, A, R]{Zero: agg.Zero, Add: agg.Add, Merge: agg.Merge, Result: agg.Result, Codec: agg.Codec, Whole: footprint.Whole[A]()}
	if add := agg.AddOrdered; add != nil {
		r.AddOrdered = func(acc A, event T, at view.Pos) A { return add(acc, event, Place{at.TS, at.Seq}) }
	}
	return r
}
