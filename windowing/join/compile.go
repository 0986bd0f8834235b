package join

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/api/codec"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/validate"
	"github.com/oriel-stream/oriel/internal/wire"
	"github.com/oriel-stream/oriel/windowing"
)

// The names of the sides' inputs.
const leftName, rightName = "left", "right"

// op makes a windowing.Spec over the events of both sides. That is what the operator
// shows and takes, so hooks and connectors treat a join as any other.
func (s Spec[K, L, R]) op(pairing machine.Pairing, mistakes validate.Problems) windowing.Op[K, Event[L, R], Pair[L, R]] {
	type event = Event[L, R]
	left, right := s.Left.inputs(), s.Right.inputs()
	both := windowing.Spec[K, event]{
		Key: either(s.Left.Key, s.Right.Key), Time: either(s.Left.Time, s.Right.Time),
		Inputs:      append(wrapInputs(leftName, left, s.FromLeft), wrapInputs(rightName, right, s.FromRight)...),
		IdleTimeout: s.IdleTimeout, MaxFuture: s.MaxFuture, MaxLeap: s.MaxLeap, TrustFuture: s.TrustFuture, MaxDrift: s.MaxDrift,
		MaxKeyEvents: s.MaxKeyEvents, Order: s.Order, OnFailure: s.OnFailure, OnDeadLetter: s.OnDeadLetter, KeyCodec: s.KeyCodec,
		OnLate: eitherHook(s.Left.OnLate, s.Right.OnLate), OnRejected: eitherHook(s.Left.OnRejected, s.Right.OnRejected),
	}
	if s.Left.Filter != nil || s.Right.Filter != nil {
		both.Filter = either(orAll(s.Left.Filter), orAll(s.Right.Filter))
	}
	s.Left.check(&mistakes, "Spec.Left")
	s.Right.check(&mistakes, "Spec.Right")
	return windowing.Op[K, event, Pair[L, R]](plan.NewOp(both, func(boxed any, durable bool) (*plan.Plan[K, event, Pair[L, R]], error) {
		spec, _ := boxed.(windowing.Spec[K, event])
		problems := slices.Clone(mistakes)
		problems.When(spec.Window != windowing.Shape{} || spec.AllowedLateness != 0 || spec.Discard, "Spec.Window", "and its panes do not go with a join")
		problems.When(spec.KeyLag != 0, "Spec.KeyLag", "does not go with a join, whose keys have events on two inputs")
		problems.When(spec.Dedupe != nil, "Spec.Dedupe", "does not go with a join")
		if durable && spec.EventCodec == nil {
			spec.EventCodec = eventCodec[L, R]{s.Left.codec(&problems, "Spec.Left.Codec"), s.Right.codec(&problems, "Spec.Right.Codec")}
		}
		// A shape with a count refuses triggers and empty windows, as a join must. The plan then gets its own rules.
		spec.Window = windowing.TumblingCount(1)
		p, err := plan.Op[K, event, Pair[L, R]](windowing.Records(spec, unused[K, L, R])).Compile(durable)
		if problems.Include(err); problems != nil {
			return nil, problems
		}
		setPairing(&p.Settings, pairing, int64(s.Left.MaxLag), int64(s.Right.MaxLag))
		p.Route = route(both.Inputs, len(left))
		p.Process, p.NewFactory = nil, func(storage machine.Storage[event]) machine.Factory[event, Pair[L, R]] {
			return machine.NewJoinFactory(p.Rules, storage, machine.Joiner[event, Pair[L, R]]{IsRight: isRight[L, R], Pair: pair[L, R]})
		}
		return p, nil
	}))
}

// route keeps each event to the inputs of its own side, since it would move the other side's watermark.
func route[L, R any](inputs []windowing.Input[Event[L, R]], firstRight int) func(*Event[L, R], string) int {
	return func(e *Event[L, R], named string) int {
		first, end := 0, firstRight
		if e.IsRight {
			first, end = firstRight, len(inputs)
		}
		if named == "" {
			return first
		}
		for i := first; i < end; i++ {
			if named == inputs[i].Name {
				return i
			}
		}
		return -1
	}
}

func unused[K comparable, L, R any](api.Window[K, Event[L, R]]) (none Pair[L, R], err error) {
	return none, api.ErrSkip
}

func setPairing(s *plan.Settings, pairing machine.Pairing, leftLag, rightLag int64) {
	from, to := time.Duration(pairing.From), time.Duration(pairing.To)
	s.SetRules(machine.Rules{Kind: machine.Join, Pairing: pairing, Length: int64(max(from.Abs(), to.Abs())), MaxKeyEvents: s.Rules.MaxKeyEvents})
	s.Identity["function"], s.Identity["shape"] = "join", fmt.Sprintf("join from %s to %s", from, to)
	if pairing.AsOf {
		s.Identity["shape"] = "join as of " + (-from).String()
	}
	// An event whose partners are all before it has a result that is before it too.
	if pairing.Outer[0] {
		s.Identity["shape"], s.OutputLag = s.Identity["shape"]+", left outer", max(-pairing.To, 0)
	}
	if pairing.Outer[1] {
		s.Identity["shape"], s.OutputLag = s.Identity["shape"]+", right outer", max(pairing.From, s.OutputLag)
	}
	for i := range s.Inputs {
		if s.Inputs[i].Lag = leftLag; strings.HasPrefix(s.Inputs[i].Name, rightName) {
			s.Inputs[i].Lag, s.Inputs[i].Right = rightLag, true
		}
	}
}

func isRight[L, R any](e *Event[L, R]) bool { return e.IsRight }

func pair[L, R any](p *Pair[L, R], left, right *Event[L, R]) {
	*p = Pair[L, R]{HasLeft: left != nil, HasRight: right != nil}
	if left != nil {
		p.Left = left.Left
	}
	if right != nil {
		p.Right = right.Right
	}
}

func (s *Side[K, T]) check(problems *validate.Problems, side validate.Field) {
	problems.When(s.Key == nil, side+".Key", "is nil")
	problems.When(s.Time == nil, side+".Time", "is nil")
	problems.When(s.MaxLag < 0 || s.MaxLag > windowing.MaxDuration, side+".MaxLag", "must be from 0 to %s", windowing.MaxDuration)
	problems.When(s.Source != nil && s.Inputs != nil, side+".Source", "and %s are both set", side+".Inputs")
}

func (s *Side[K, T]) inputs() []windowing.Input[T] {
	if len(s.Inputs) > 0 {
		return s.Inputs
	}
	return []windowing.Input[T]{{Source: s.Source}}
}

func (s *Side[K, T]) codec(problems *validate.Problems, field validate.Field) api.Codec[T] {
	if s.Codec != nil {
		return s.Codec
	}
	c, err := codec.Default[T]()
	problems.When(err != nil, field, "must be set: %v", err)
	return c
}

func either[L, R, V any](left func(L) V, right func(R) V) func(Event[L, R]) V {
	return func(e Event[L, R]) V {
		if e.IsRight {
			return right(e.Right)
		}
		return left(e.Left)
	}
}

func orAll[T any](filter func(T) bool) func(T) bool {
	if filter == nil {
		return func(T) bool { return true }
	}
	return filter
}

func eitherHook[L, R any](left func(context.Context, api.Dropped[L]) error, right func(context.Context, api.Dropped[R]) error) func(context.Context, api.Dropped[Event[L, R]]) error {
	if left == nil && right == nil {
		return nil
	}
	return func(ctx context.Context, d api.Dropped[Event[L, R]]) error {
		if d.Record.Value.IsRight {
			return callHook(ctx, right, &d, d.Record.Value.Right)
		}
		return callHook(ctx, left, &d, d.Record.Value.Left)
	}
}

func callHook[E, T any](ctx context.Context, hook func(context.Context, api.Dropped[T]) error, d *api.Dropped[E], value T) error {
	switch {
	case hook != nil:
		return hook(ctx, api.Dropped[T]{Record: withValue(&d.Record, value), Reason: d.Reason, Watermark: d.Watermark, MovedBy: d.MovedBy})
	case errors.Is(d.Reason, api.ErrFull):
		return api.Permanent(d.Reason) // as with no hook at all, the event must not vanish
	}
	return nil
}

func withValue[From, To any](r *api.Record[From], value To) api.Record[To] {
	return api.Record[To]{Value: value, Time: r.Time, Input: r.Input, ID: r.ID, Properties: r.Properties, Arrival: r.Arrival, Ack: r.Ack}
}

// eventCodec writes a byte for the side, and then the event with that side's codec.
type eventCodec[L, R any] struct {
	left  api.Codec[L]
	right api.Codec[R]
}

func (c eventCodec[L, R]) Append(dst []byte, e Event[L, R]) ([]byte, error) {
	if e.IsRight {
		return c.right.Append(append(dst, 1), e.Right)
	}
	return c.left.Append(append(dst, 0), e.Left)
}

func (c eventCodec[L, R]) Decode(data []byte) (e Event[L, R], err error) {
	switch {
	case len(data) == 0 || data[0] > 1:
		err = wire.ErrMalformed
	case data[0] == 1:
		e.Right, err = c.right.Decode(data[1:])
		e.IsRight = true
	default:
		e.Left, err = c.left.Decode(data[1:])
	}
	return e, err
}
