package window

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

func (e *Env[K]) dropAt(events *machine.Run, i int, reason error) {
	event := message.Rejected{Header: events.Headers[i], Metadata: events.MetadataAt(i), Reason: reason}
	if e.OnLate != nil || e.OnRejected != nil { // the copy is allocated, and only a hook has use for it
		event.Value, event.Metadata.Input = e.Operator.Value(events, i), e.Operator.Input(events, i)
	}
	e.Drop(&event)
}

// Drop counts, logs, hooks and acks an event that is in no window.
func (e *Env[K]) Drop(event *message.Rejected) {
	defer e.Out.Ack(event.Metadata.Ack)
	extra := event.Metadata.Extra.OrNone()
	if extra.Request != nil {
		extra.Request.Refuse(event.Reason)
	}
	if u, ok := event.Reason.(*message.Unstorable[K]); ok { //nolint:errorlint // Ingress does not wrap it.
		e.Counters.Accepted++
		e.Log.Warn().Interface("key", u.Key).Time("event_time", view.Time(event.TS)).Msg("event cannot be encoded, and is a dead letter")
		e.giveUp(api.Failure[K]{Key: u.Key, Attempt: 1, Cause: u.Err}, []view.Entry[any]{event.Entry()})
		return
	}
	name, hook, count, movedBy := "OnRejected", e.OnRejected, &e.Counters.Rejected, extra.MovedBy
	if event.Reason == api.ErrLate { //nolint:errorlint // A panic that wraps ErrLate is a rejection.
		name, hook, count = "OnLate", e.OnLate, &e.Counters.Late
	} else {
		movedBy = nil
	}
	*count++
	mover := logDropped(e.Log.Warn(), event.Header, event.Reason, movedBy, hook != nil)
	if hook != nil {
		dropped := *event // a batch is used again
		e.Out.Call(name, func(ctx context.Context) error { return hook(ctx, &dropped, mover) })
	}
}

// logDropped returns the event that moved the watermark, if the warning or a hook has use for it.
func logDropped(warning *zerolog.Event, h view.Header, reason error, movedBy func() api.Mover, hooked bool) (mover api.Mover) {
	if movedBy != nil && (hooked || warning != nil) {
		mover = movedBy()
		warning = warning.Str("moved_by_key", mover.Key).Time("moved_by_time", mover.Time)
	}
	warning.Str("reason", fault.Summary(reason)).Uint64("arrival", h.Seq).
		Time("event_time", view.Time(h.TS)).Time("watermark", view.Time(h.Watermark)).Msg("event is in no window")
	return mover
}

// noteFailure counts, logs and hooks a failed attempt. pane may be nil.
func (e *Env[K]) noteFailure(key K, pane *view.Pane, attempt int, cause error) api.Failure[K] {
	failure := api.Failure[K]{Key: key, Attempt: attempt, Cause: cause}
	if pane != nil {
		bounds := message.TimesOf(view.Bounds{Start: pane.Start, End: pane.End}, e.Zone)
		failure.Start, failure.End = bounds.Start, bounds.End
		message.SetPane(&failure.Pane, pane)
	}
	failure.Stack = stackOf(cause)
	e.Counters.Restarts++
	e.Log.Warn().Interface("key", key).Time("end", failure.End).Int("attempt", attempt).
		Str("cause", fault.Summary(cause)).Bytes("stack", failure.Stack).Msg("function failed and was restarted")
	if hook := e.OnFailure; hook != nil {
		e.Out.Call("OnFailure", func(ctx context.Context) error { return hook(ctx, failure) })
	}
	return failure
}

func stackOf(cause error) []byte {
	if panicked, ok := errors.AsType[*api.PanicError](cause); ok {
		return panicked.Stack
	}
	return nil
}

// giveUp hands failed work to the dead-letter hook, or stops the stream.
func (e *Env[K]) giveUp(failure api.Failure[K], events []view.Entry[any]) {
	hook := e.OnDeadLetter
	if hook == nil {
		e.Fail(&failure)
		return
	}
	e.Counters.DeadLetters++
	e.Out.Call("OnDeadLetter", func(ctx context.Context) error { return hook(ctx, failure, events) })
}
