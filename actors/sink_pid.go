package actors

import (
	"context"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/reflected"
	"github.com/oriel-stream/oriel/internal/validate"
	"github.com/oriel-stream/oriel/windowing"
)

// SpawnTo is [Spawn] with an actor as the sink: pid receives one
// api.Result[K, R] for each pane. The sends are plain, so a slow receiver's
// mailbox grows; [PIDSink] can wait for it instead. If the receiver stops, the
// stream fails with [actor.ErrDeadLetter].
func SpawnTo[K comparable, T, R any](
	parent actor.SpawnerContext, op windowing.Op[K, T, R], pid *actor.PID, config Config,
) (*Stream[K, T, R], error) {
	var sink api.Sink[K, R] = badSink[K, R]{}
	if !reflected.IsNil(parent) {
		sink = PIDSink(parent.ActorSystem(), pid, func(r api.Result[K, R]) api.Result[K, R] { return r }, Delivery{})
	}
	return Spawn(parent, op, sink, config)
}

// Delivery says how a [PIDSink] sends. The zero Delivery is plain sends.
type Delivery struct {
	// AckTimeout, if set, sends each result as a request, and waits this long
	// for a reply before it sends the next. Any reply but an error is an ack.
	// After an error, a dead letter or the timeout, that result is sent again
	// under the stream's policy, so the receiver may see it twice. By default
	// a result counts as delivered once it is sent, and the stream fails if the
	// receiver has stopped.
	AckTimeout time.Duration
}

// PIDSink returns a sink that sends message(result) to pid for each result. To
// reach an actor on another node, M must be a protobuf message. Spawn reports
// bad arguments.
func PIDSink[K comparable, R, M any](
	system *actor.ActorSystem, pid *actor.PID, message func(api.Result[K, R]) M, delivery Delivery,
) api.Sink[K, R] {
	var problems validate.Problems
	problems.When(system == nil, "the sink's actor system", "is nil")
	problems.When(pid == nil, "the sink's PID", "is nil")
	problems.When(message == nil, "the sink's message function", "is nil")
	problems.When(delivery.AckTimeout < 0, "Delivery.AckTimeout", "is negative")
	if len(problems) > 0 {
		return badSink[K, R]{problems}
	}
	var mark bookmark[K, R]
	send := api.SinkFunc[K, R](func(ctx context.Context, batch api.Batch[K, R]) error {
		sent := mark.find(batch.Results)
		defer func() { mark.place(batch.Results, sent) }()
		for ; sent < len(batch.Results); sent++ {
			m := message(batch.Results[sent])
			if delivery.AckTimeout == 0 {
				system.Root.Send(pid, m)
			} else if err := requestAck(ctx, system, pid, m, delivery.AckTimeout); err != nil {
				return fmt.Errorf("no ack from %s/%s: %w", pid.Address, pid.Id, err)
			}
		}
		return nil
	})
	if delivery.AckTimeout > 0 {
		return send
	}
	receiver := &receiverWatch{system: system, pid: pid}
	return api.SinkFunc[K, R](func(ctx context.Context, batch api.Batch[K, R]) error {
		// Looking again afterwards keeps the events of results that went nowhere from being acked.
		if !receiver.stopped(ctx) {
			if err := send(ctx, batch); err != nil || !receiver.stopped(ctx) {
				return err
			}
		}
		return api.Permanent(fmt.Errorf("the receiver %s/%s has stopped: %w", pid.Address, pid.Id, actor.ErrDeadLetter))
	})
}

// requestAck stands in for a Future, whose reply races with its timeout and
// which no context can end.
func requestAck(ctx context.Context, system *actor.ActorSystem, to *actor.PID, message any, timeout time.Duration) error {
	reply := make(replyBox, 1)
	sender, _ := system.ProcessRegistry.Add(reply, "ack"+nextProcessID())
	defer system.ProcessRegistry.Remove(sender)
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	system.Root.RequestWithCustomSender(to, message, sender)
	select {
	case err := <-reply:
		return err
	case <-timer.C:
		return actor.ErrTimeout
	case <-ctx.Done():
		return ctx.Err()
	}
}

// replyBox is a process that keeps the verdict of the first message it gets.
type replyBox chan error

func (b replyBox) SendUserMessage(_ *actor.PID, message any) {
	var verdict error
	switch reply := actor.UnwrapEnvelopeMessage(message).(type) {
	case *actor.DeadLetterResponse:
		verdict = actor.ErrDeadLetter
	case *Receipt: // the receiver is another stream
		verdict = reply.Err()
	case error:
		verdict = reply
	}
	select {
	case b <- verdict:
	default:
	}
}

func (replyBox) SendSystemMessage(*actor.PID, any) {}

func (replyBox) Stop(*actor.PID) {}
