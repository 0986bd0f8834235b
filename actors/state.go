package actors

import (
	"cmp"
	"context"
	"errors"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/view"
)

// PutState sets a key's context state from outside, as for a customer's limit. The
// key's function sees the value in the panes of the events that are admitted after this
// call, and in no earlier one. It waits for room as Send does, and is durable from the next checkpoint on.
func PutState[K comparable, T, R, V any](ctx context.Context, stream *Stream[K, T, R], key K, state api.State[V], value V) error {
	return stream.writeState(ctx, key, func(c api.Context) { state.Put(c, value) })
}

// DeleteState removes a key's value, in order with its events as [PutState] does.
func DeleteState[K comparable, T, R, V any](ctx context.Context, stream *Stream[K, T, R], key K, state api.State[V]) error {
	return stream.writeState(ctx, key, state.Delete)
}

func (s *Stream[K, T, R]) writeState(ctx context.Context, key K, write func(api.Context)) error {
	if s.plan.Process == nil {
		return errors.New("oriel: a fold, an aggregate or a join has no context, so nothing could read the state")
	}
	if err := cmp.Or(s.core.TakeTurn(ctx), ctx.Err()); err != nil {
		return err
	}
	if s.canonical != nil {
		key = s.canonical(key)
	}
	if err := s.checkKey(key); err != nil {
		return err
	}
	scope := s.core.Scope(ctx)
	if write(api.Context(view.ContextOf(scope))); scope.Err != nil {
		return scope.Err
	}
	view.ClearExpiries(scope.Writes)
	for {
		r := s.core.Current()
		err := s.admitter(r).Write(ctx, key, scope.Writes)
		if !errors.Is(err, api.ErrStopped) {
			return err
		}
		if err := s.core.AwaitRestart(ctx, r); err != nil {
			return err
		}
	}
}

// checkKey refuses a key that no shard could find again, or no checkpoint hold.
func (s *Stream[K, T, R]) checkKey(key K) (err error) {
	defer fault.Catch(&err)
	if same := key; key != same {
		return api.ErrBadKey
	}
	if s.plan.KeyCodec != nil {
		_, err = s.plan.KeyCodec.Append(nil, key)
	}
	return err
}
