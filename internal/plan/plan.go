// Package plan is the seam between package windowing, which says what a window
// means, and package actors, which runs it. It keeps both out of the public API.
package plan

import (
	"context"
	"reflect"
	"time"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/validate"
	"github.com/oriel-stream/oriel/internal/view"
)

// Op is the underlying type of windowing.Op.
type Op[K comparable, T, R any] struct {
	spec    any
	compile func(spec any, durable bool) (*Plan[K, T, R], error)
}

// NewOp pairs a spec with the way to compile it.
func NewOp[K comparable, T, R any](spec any, compile func(any, bool) (*Plan[K, T, R], error)) Op[K, T, R] {
	return Op[K, T, R]{spec, compile}
}

// Spec returns the operator's windowing.Spec.
func (o Op[K, T, R]) Spec() any { return o.spec }

// With returns the operator with another spec.
func (o Op[K, T, R]) With(spec any) Op[K, T, R] { return Op[K, T, R]{spec, o.compile} }

// Compile checks the operator, and its codecs too if it is to be durable.
func (o Op[K, T, R]) Compile(durable bool) (*Plan[K, T, R], error) {
	if o.compile == nil {
		var problems validate.Problems
		problems.When(true, "the operator", "is the zero Op; make one with a function of package windowing")
		return nil, problems
	}
	return o.compile(o.spec, durable)
}

// MaxDuration bounds every duration.
const MaxDuration = 50 * 365 * 24 * time.Hour

// Input is one declared input.
type Input struct {
	Name string
	// Source is nil, or an api.Source of the plan's events.
	Source any
	Manual bool
	// Lag is added to the spec's MaxLag.
	Lag int64
	// Right is true for an input of a join's right side. A source names only inputs of its own side.
	Right bool
}

// SourceIdentity returns what is equal for the inputs that share a source, or nil if none
// can. Only a pointer has an identity, and pointers to empty values may all be equal.
func SourceIdentity(source any) any {
	if t := reflect.TypeOf(source); t.Kind() == reflect.Pointer && t.Elem().Size() > 0 {
		return source
	}
	return nil
}

// Settings is the part of a plan that needs no types, so that the code that uses
// it is compiled only once. Its fields mean what those of windowing.Spec do.
type Settings struct {
	Rules      machine.Rules
	RecordTime bool
	// Inputs has one input at least.
	Inputs                                  []Input
	MaxLag, IdleTimeout, MaxFuture, MaxLeap int64
	MaxDrift                                int64
	TrustFuture                             bool
	// OutputLag is how far the time of a result may be behind the watermark that its window goes by.
	OutputLag int64
	// MinTS and MaxTS bound the times whose windows fit in int64.
	MinTS, MaxTS int64
	Zone         *time.Location
	// Identity is what a checkpoint must agree on, by the name of each aspect.
	Identity map[string]string
	// Former describes the job that saved a checkpoint with another identity, or says why it cannot be reshaped.
	Former func(saved map[string]string, watermark int64) (*machine.Former, error)
	// FormerAccumulators returns the api.Codec that reads those of another aggregate, or nil. It may be nil itself.
	FormerAccumulators func(aggregate string) (codec any, grown bool)
	// StoresEvents is false if windows keep only accumulators.
	StoresEvents bool
}

// SetRules sets the rules, and the times that fit them.
func (s *Settings) SetRules(rules machine.Rules) {
	s.Rules, s.MinTS, s.MaxTS = rules, view.MinTime+rules.Margin(), view.MaxTime-rules.Margin()-rules.Lateness-rules.KeyLag
}

// EventTime reports whether events carry their own time.
func (s *Settings) EventTime() bool { return !s.Rules.ByClock }

// Plan is a checked operator.
type Plan[K comparable, T, R any] struct {
	Settings
	Key    func(T) K
	Time   func(T) time.Time
	Filter func(T) bool
	Order  func(a, b K) int
	Dedupe func(T) string
	Gap    func(T) time.Duration
	// Route, if set, returns the index of the input of an event that names one or none. It is -1 if the named one is not for such events.
	Route func(event *T, named string) int

	OnLate, OnRejected func(context.Context, api.Dropped[T]) error
	OnDeadLetter       func(context.Context, api.DeadLetter[K, T]) error
	OnFailure          func(context.Context, api.Failure[K]) error

	// The codecs are set only if the plan is durable.
	KeyCodec   api.Codec[K]
	EventCodec api.Codec[T]
	// TryAccumulator encodes an accumulator of one event. It is nil unless
	// accumulators are stored, and their encoding can fail.
	TryAccumulator func(dst []byte, event T) ([]byte, error)
	// DefaultEventCodec is for the events of a former job, if the plan has no codec of them.
	DefaultEventCodec func() (api.Codec[T], error)

	// Process gives an activation to a key's function, which it first makes if instance holds nil.
	// It is nil if machines reduce their panes themselves.
	Process func(instance *any, activation *view.Activation[K, T]) (R, error)
	// NewFactory makes one shard's supply of machines.
	NewFactory func(machine.Storage[T]) machine.Factory[T, R]
}
