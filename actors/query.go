package actors

import (
	"context"
	"time"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// Snapshot is a window that has not fired on time yet, as it stands.
type Snapshot[T, R any] struct {
	// Start is the zero time if the window's length is a count.
	Start, End time.Time
	// Records is the window's events, if the stream stores events.
	Records []api.Record[T]
	// Value is what a fold or aggregate makes of the window, if HasValue.
	// Functions are not called.
	Value    R
	HasValue bool
}

// Query returns a key's current window: the next to fire on time with events
// in it or, on a trailing shape, that of the key's latest event. It sees the events admitted before the call, except those that wait
// behind a slow or failing function. ok is false if there is no such window.
func (s *Stream[K, T, R]) Query(ctx context.Context, key K) (window Snapshot[T, R], ok bool, err error) {
	if err := s.core.TakeTurn(ctx); err != nil {
		return window, false, err
	}
	if s.canonical != nil {
		key = s.canonical(key)
	}
	found := new(machine.Preview[T, R])
	r, q := s.core.Current(), &message.Query[K]{Key: key, Window: found, Done: make(chan struct{})}
	shard, hash, err := s.admitter(r).Route(key)
	if err != nil {
		return window, false, err
	}
	q.Hash = hash
	r.Ingress.PostQuery(shard, q, &q.Moment)
	if err := r.Await(ctx, q.Done); err != nil {
		return window, false, err
	}
	if !q.Found {
		return window, false, q.Err
	}
	bounds := message.TimesOf(found.Bounds, s.plan.Zone)
	window = Snapshot[T, R]{Start: bounds.Start, End: bounds.End, Value: found.Value, HasValue: found.HasValue}
	for i := range found.Events {
		window.Records = append(window.Records, api.Record[T](view.RecordOf(&found.Events[i])))
	}
	return window, true, nil
}
