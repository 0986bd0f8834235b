package operator

import (
	"context"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/actors/internal/window"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/view"
)

// Share returns what all windows of a run have in common.
func Share[K comparable, T, R any](p *plan.Plan[K, T, R], common window.Common) *window.Shared[K] {
	common.Settings, common.Reduces = &p.Settings, p.Process == nil
	hooks := window.Hooks[K]{OnLate: droppedHook(p.OnLate), OnRejected: droppedHook(p.OnRejected), OnFailure: p.OnFailure}
	if hook := p.OnDeadLetter; hook != nil {
		hooks.OnDeadLetter = func(ctx context.Context, failure api.Failure[K], events []view.Entry[any]) error {
			letter := api.DeadLetter[K, T]{Failure: failure}
			for _, event := range events {
				letter.Records = append(letter.Records, recordOf[T](event))
			}
			return hook(ctx, letter)
		}
	}
	return &window.Shared[K]{Common: common, Hooks: hooks, KeyCodec: p.KeyCodec}
}

func droppedHook[T any](hook func(context.Context, api.Dropped[T]) error) func(context.Context, *message.Rejected, api.Mover) error {
	if hook == nil {
		return nil
	}
	return func(ctx context.Context, event *message.Rejected, mover api.Mover) error {
		return hook(ctx, api.Dropped[T]{Record: recordOf[T](event.Entry()), Reason: event.Reason, Watermark: view.Time(event.Watermark), MovedBy: mover})
	}
}

func boxed[T any](e *view.Entry[T]) view.Entry[any] {
	return view.Entry[any]{Pos: e.Pos, Origin: e.Origin, Value: e.Value}
}

func recordOf[T any](e view.Entry[any]) api.Record[T] {
	value, _ := e.Value.(T) // it fails only for a nil event of an interface type
	return api.Record[T](view.RecordOf(&view.Entry[T]{Pos: e.Pos, Origin: e.Origin, Value: value}))
}
