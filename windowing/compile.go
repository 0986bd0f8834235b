package windowing

import (
	"cmp"
	"strconv"
	"time"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/api/codec"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/validate"
	"github.com/oriel-stream/oriel/internal/view"
)

// untypedSpec is the fields of a Spec that need no types. The code that checks
// and compiles them is then built once, and not for each type of event.
type untypedSpec struct {
	Window                                  Shape
	HasTime, RecordTime, TrustFuture        bool
	HasDedupe                               bool
	KeyLag, MaxDrift, FillEmpty             time.Duration
	Inputs                                  []plan.Input
	MaxLag, IdleTimeout, MaxFuture, MaxLeap time.Duration
	Early, Late                             Trigger
	AllowedLateness, KeyTTL                 time.Duration
	Discard                                 bool
	MaxKeyEvents                            int
}

func untyped[K comparable, T any](s *Spec[K, T]) *untypedSpec {
	u := &untypedSpec{
		Window: s.Window, HasTime: s.Time != nil, RecordTime: s.RecordTime, TrustFuture: s.TrustFuture,
		MaxLag: s.MaxLag, IdleTimeout: s.IdleTimeout, MaxFuture: s.MaxFuture, MaxLeap: s.MaxLeap, Early: s.Early, Late: s.Late,
		AllowedLateness: s.AllowedLateness, KeyTTL: s.KeyTTL, Discard: s.Discard, MaxKeyEvents: s.MaxKeyEvents,
		HasDedupe: s.Dedupe != nil, KeyLag: s.KeyLag, MaxDrift: s.MaxDrift, FillEmpty: s.FillEmpty,
	}
	for _, in := range s.Inputs {
		u.Inputs = append(u.Inputs, plan.Input{Name: in.Name, Source: in.Source, Manual: in.Manual})
	}
	return u
}

func (s *untypedSpec) rules() machine.Rules {
	r := machine.Rules{
		Kind: s.Window.kind, Length: s.Window.length, Slide: s.Window.slide, Grid: s.Window.grid(),
		Lateness: int64(s.AllowedLateness), TTL: int64(s.KeyTTL), MaxKeyEvents: cmp.Or(s.MaxKeyEvents, 100_000_000),
		Discard: s.Discard, ByClock: !s.HasTime && !s.RecordTime, GapByEvent: s.Window.gapOf != nil, MaxSession: int64(s.Window.maxLength),
		MaxLag: int64(s.MaxLag), KeyLag: int64(s.KeyLag), FillEmpty: int64(s.FillEmpty), Dedupe: s.HasDedupe,
	}
	if r.Kind == machine.Trailing && !r.ByClock {
		r.Lateness = cmp.Or(r.Lateness, int64(time.Minute))
	}
	s.Early.flatten(&r.Early, false)
	s.Late.flatten(&r.Late, false)
	if !s.Late.isSet() {
		Count(1).flatten(&r.Late, true)
	}
	return r
}

func (s *untypedSpec) settings() plan.Settings {
	rules, inputs := s.rules(), s.Inputs
	if len(inputs) == 0 {
		inputs = make([]plan.Input, 1)
	}
	settings := plan.Settings{
		MaxDrift: int64(s.MaxDrift), RecordTime: s.RecordTime, Inputs: inputs, TrustFuture: s.TrustFuture,
		MaxLag: int64(s.MaxLag), IdleTimeout: int64(s.IdleTimeout), MaxFuture: int64(s.MaxFuture), MaxLeap: int64(s.MaxLeap),
		Zone: cmp.Or(s.Window.zone, time.UTC),
		Identity: map[string]string{
			"shape":            s.Window.String(),
			"mode":             choose(s.Discard, "discarding", "accumulating"),
			"time":             choose(rules.ByClock, "processing time", "event time"),
			"allowed lateness": time.Duration(rules.Lateness).String(),
			"early panes":      strconv.FormatBool(s.Early.isSet()),
		},
	}
	settings.SetRules(rules)
	if s.KeyLag > 0 {
		settings.Identity["key lag"] = s.KeyLag.String()
	}
	if rules.Kind == machine.Trailing {
		settings.OutputLag = rules.Lateness
	}
	return settings
}

// compiler turns a spec into a plan. Each function form finishes the job.
type compiler[K comparable, T, R any] struct {
	plan     *plan.Plan[K, T, R]
	problems validate.Problems
	durable  bool
	// findTrial, if set, gives the finished plan its TryAccumulator.
	findTrial func()
}

func newOp[K comparable, T, R any](spec Spec[K, T], form func(*compiler[K, T, R])) Op[K, T, R] {
	return Op[K, T, R](plan.NewOp(spec, func(boxed any, durable bool) (*plan.Plan[K, T, R], error) {
		s, _ := boxed.(Spec[K, T])
		u := untyped(&s)
		c := &compiler[K, T, R]{durable: durable, plan: &plan.Plan[K, T, R]{
			Settings: u.settings(), Key: s.Key, Time: s.Time, Filter: s.Filter, Order: s.Order, Dedupe: s.Dedupe,
			OnLate: s.OnLate, OnRejected: s.OnRejected, OnDeadLetter: s.OnDeadLetter, OnFailure: s.OnFailure,
		}}
		u.check(&c.problems)
		if gapOf := s.Window.gapOf; gapOf != nil {
			c.plan.Gap, _ = (*gapOf).(func(T) time.Duration)
			c.problems.When(c.plan.Gap == nil, "Spec.Window: the gap", "must be a function of the spec's events")
		}
		if durable {
			c.plan.DefaultEventCodec, c.plan.Former = codec.Default[T], s.Window.formerOf(&c.plan.Settings)
			c.plan.KeyCodec, c.plan.EventCodec = codecOr(&c.problems, "Spec.KeyCodec", s.KeyCodec, codec.DefaultKey[K]), s.EventCodec
		}
		form(c)
		if c.findTrial != nil && s.OnDeadLetter != nil {
			c.findTrial()
		}
		checkRoom(&c.problems, &c.plan.Rules)
		return c.plan, c.problems.Err()
	}))
}

func choose(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

func codecOr[V any](problems *validate.Problems, field validate.Field, given api.Codec[V], fallback func() (api.Codec[V], error)) api.Codec[V] {
	if given != nil {
		return given
	}
	c, err := fallback()
	problems.When(err != nil, field, "must be set: %v", err)
	return c
}

// keep records what machines hold, and finds the codec of events if it is those.
func (c *compiler[K, T, R]) keep(events bool) {
	c.plan.StoresEvents, c.plan.Identity["state"] = events, choose(events, "events", "accumulators")
	if events && c.durable {
		c.plan.EventCodec = codecOr(&c.problems, "Spec.EventCodec", c.plan.EventCodec, codec.Default[T])
	}
}

func callFunction[K comparable, T, R any](c *compiler[K, T, R], process func(*any, *view.Activation[K, T]) (R, error)) {
	p := c.plan
	c.keep(true)
	p.Process, p.Identity["function"] = process, choose(p.Rules.Incremental, "incremental", "whole window")
	p.NewFactory = func(storage machine.Storage[T]) machine.Factory[T, R] {
		return machine.NewEventFactory[T, R](p.Rules, storage)
	}
}

func reduce[K comparable, T, A, R any](c *compiler[K, T, R], r machine.Reducer[T, A, R], storesEvents bool) {
	p := c.plan
	c.keep(storesEvents)
	p.Identity["function"] = choose(r.Merge == nil, "fold", "aggregate")
	if c.durable && !storesEvents {
		given := r.Codec
		r.Codec = codec.ForAccumulator(codecOr(&c.problems, "the accumulator's Codec", given, codec.Default[A]), r.Zero)
		c.findTrial = func() { p.TryAccumulator = plan.AccumulatorTrial(r, given, p.Identity["aggregate"]) }
	}
	p.NewFactory = func(storage machine.Storage[T]) machine.Factory[T, R] {
		if storesEvents {
			return machine.NewRefoldFactory(p.Rules, storage, r)
		}
		return machine.NewSliceFactory(p.Rules, storage.Pager, r)
	}
}

// trail has a plan aggregate trailing windows of some lengths.
func trail[K comparable, T, A, R, Out any](c *compiler[K, T, Out], r machine.Reducer[T, A, R], lengths []int64, pack func([]Out, []R)) {
	p := c.plan
	c.keep(true)
	p.Identity["function"] = "aggregate"
	p.NewFactory = func(storage machine.Storage[T]) machine.Factory[T, Out] {
		return machine.NewHorizonFactory(p.Rules, storage, r, lengths, pack)
	}
}
