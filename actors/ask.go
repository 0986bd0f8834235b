package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/actors/internal/lifecycle"
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
)

// Ask admits an event to a stream with a trailing shape, and returns the result of
// its window. That goes to the caller alone, and not to the sink. Ask waits for no
// sink and no commit, so an answer is durable only from the next checkpoint on.
//
// The error is the reason if the event is late, rejected or filtered, an
// [*api.Failure] if its function has failed for good, and [api.ErrSkip] if that has no
// result. Up to 4,096 asked events may wait, and further ones are refused at once with
// [api.ErrFull]. If ctx ends after the event is admitted, it still counts.
func (s *Stream[K, T, R]) Ask(ctx context.Context, event T) (api.Result[K, R], error) {
	result, _, err := s.ask(ctx, event, nil)
	return result, err
}

// AskIf is Ask for a fold or aggregate that stores the event only if accept returns
// true for the answer, which has the event in it. Nothing else of its key comes between
// the two, so it makes an exact quota. For that, an event that is behind its key's latest
// is judged and stored at that latest time, and so is one that is not trusted to
// move the watermark. A duplicate counts as stored, and accept is not called.
//
// accept runs in the key's window. It must be quick, and must not call the stream. If ctx
// ends before accept is called, it never is, and the event is not stored.
func (s *Stream[K, T, R]) AskIf(ctx context.Context, event T, accept func(R) bool) (result api.Result[K, R], stored bool, err error) {
	if accept == nil || s.plan.Process != nil {
		return result, false, errors.New("oriel: AskIf needs a fold or an aggregate, and a function to accept its answer")
	}
	return s.ask(ctx, event, accept)
}

// caller is a request, and the place where a goroutine waits for its answer.
type caller[K comparable, T, R any] struct {
	message.Request[K, R]
	event  message.Question[K, T]
	result api.Result[K, R]
	stored bool
	err    error
	// met is set by the answer and by the caller. If the caller is first, the answer sends to done.
	met  atomic.Bool
	done chan struct{}
}

func (s *Stream[K, T, R]) newCaller() *caller[K, T, R] {
	if c, ok := s.callers.Get().(*caller[K, T, R]); ok {
		return c
	}
	c := &caller[K, T, R]{done: make(chan struct{}, 1)}
	c.Reply = func(result *api.Result[K, R], stored bool, err error) {
		s.core.EndAsk()
		if c.result, c.stored, c.err = *result, stored, err; c.met.Swap(true) {
			c.done <- struct{}{}
		}
	}
	return c
}

func (s *Stream[K, T, R]) ask(ctx context.Context, event T, accept func(R) bool) (result api.Result[K, R], stored bool, err error) {
	if err := cmp.Or(s.core.TakeTurn(ctx), ctx.Err()); err != nil {
		return result, false, err
	}
	if err := s.core.BeginAsk(); err != nil {
		return result, false, err
	}
	c := s.newCaller()
	c.event.Record.Value, c.Accept = event, accept
	if r := s.submit(ctx, &c.Request, &c.event, true); !c.met.Swap(true) {
		if answered, err := c.await(ctx, r.Ctx); !answered {
			return result, false, err
		}
	}
	result, stored, err = c.result, c.stored, c.err
	if err == nil { // after an error, a shard may still have the request
		*c = caller[K, T, R]{Request: message.Request[K, R]{Reply: c.Reply}, done: c.done}
		s.callers.Put(c)
	}
	return result, stored, err
}

// await waits for the answer, or until there is no use in that.
func (c *caller[K, T, R]) await(ctx, run context.Context) (answered bool, err error) {
	select {
	case <-c.done:
		return true, nil
	case <-run.Done():
		c.Refuse(fault.Stopped(run)) // unless it has just been answered
		c.Withdraw()
		<-c.done
		return true, nil
	case <-ctx.Done():
		if !c.Withdraw() { // accept has been called, so the answer is about to come
			return c.await(context.WithoutCancel(ctx), run)
		}
		c.Watch(run)
		return false, ctx.Err()
	}
}

// submit admits an asked event, or refuses its request. It returns the run that has the request.
func (s *Stream[K, T, R]) submit(ctx context.Context, request *message.Request[K, R], event *message.Question[K, T], waits bool) *lifecycle.Run {
	request.Extra = machine.Extra{Asked: true, Conditional: request.Accept != nil, Request: request}
	event.Metadata.Extra = &request.Extra
	for {
		r := s.core.Current()
		err := s.admitter(r).Ask(event, waits)
		if err != nil && errors.Is(err, api.ErrStopped) {
			if err = s.core.AwaitRestart(ctx, r); err == nil {
				continue
			}
		}
		if err != nil {
			request.Refuse(err)
		}
		return r
	}
}

// Ask is the message that asks a stream through its PID, as [Stream.Ask] does. The
// reply is an [api.Result] or an error, exactly once, with the request's headers.
// Sent with no sender, it is an event like any other.
type Ask[T any] struct{ Event T }

func answerAsIs[K comparable, R any](result api.Result[K, R], err error) any {
	if err != nil {
		return err
	}
	return result
}

// askFor asks on behalf of a message's sender, in that message's turn, and never waits.
func (s *Stream[K, T, R]) askFor(m lifecycle.Posted, event T, answer func(api.Result[K, R], error) any) {
	if err := s.core.BeginAsk(); err != nil {
		s.core.Respond(m.Sender, answer(api.Result[K, R]{}, err), m.Headers)
		return
	}
	request := &message.Request[K, R]{Reply: func(result *api.Result[K, R], _ bool, err error) {
		s.core.EndAsk()
		s.core.Respond(m.Sender, answer(*result, err), m.Headers)
	}}
	asked := &message.Question[K, T]{Record: api.Record[T]{Value: event, Properties: m.Headers}}
	submit := func() { request.Watch(s.submit(context.Background(), request, asked, false).Ctx) }
	if s.core.Line.Clear() && !s.core.Current().MayRestart() {
		submit()
	} else if !s.core.Line.Queue(submit) {
		request.Refuse(api.ErrStopped)
	}
}

// AskProps returns the props of an actor that asks a stream for senders on other
// nodes, whose messages must be protobuf. It takes a request that is a T, and replies with
// what answer makes of the result or the error, and with the request's headers. answer
// must be quick. If it panics on a result, it is called again with that error.
func AskProps[K comparable, T, R, M any](stream *Stream[K, T, R], answer func(api.Result[K, R], error) M) *actor.Props {
	safely := func(result api.Result[K, R], err error) (reply any) {
		if err := fault.Guard(func() error { reply = answer(result, err); return nil }); err != nil {
			reply = err
			_ = fault.Guard(func() error { reply = answer(api.Result[K, R]{}, err); return nil }) // or else the error itself is the reply
		}
		return reply
	}
	return actor.PropsFromFunc(func(ctx actor.Context) {
		if ctx.Sender() == nil {
			switch ctx.Message().(type) {
			case actor.AutoReceiveMessage, actor.SystemMessage:
			default:
				ctx.Forward(stream.PID()) // no one waits, so it is sent like any other
			}
			return
		}
		m := lifecycle.Posted{Sender: ctx.Sender(), Headers: lifecycle.HeadersOf(ctx.MessageHeader())}
		if event, ok := ctx.Message().(T); ok {
			stream.askFor(m, event, safely)
		} else {
			stream.core.Respond(m.Sender, safely(api.Result[K, R]{}, fmt.Errorf("%w: %T", api.ErrMessageType, ctx.Message())), m.Headers)
		}
	})
}
