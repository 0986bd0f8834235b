package pulsar

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/asynkron/protoactor-go/actor"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/connectors/internal/messaging"
	"github.com/oriel-stream/oriel/internal/logging"
	"github.com/oriel-stream/oriel/internal/validate"
	"github.com/oriel-stream/oriel/windowing"
)

// stopTimeout is how long a stream may take to finish what is due, before it is aborted.
const stopTimeout = 30 * time.Second

// Job is what [Run] reads, and where the messages go that reach no result.
// Only Source.Consumer is required.
type Job[K comparable, T, R any] struct {
	Source SourceConfig[T]
	// Window adjusts the operator with the settings of a Pulsar Function.
	Window WindowConfig
	// DeadLetterTopic gets undecodable and rejected messages, and the events of
	// a function that kept failing. With neither it nor a hook, an undecodable
	// message or such a function stops the job.
	DeadLetterTopic string
	// SideProducer is the client's options for the late and dead-letter topics,
	// but for Topic. A zero SendTimeout here means none.
	SideProducer pulsar.ProducerOptions
	// SideRetention is [SinkConfig.Retention] for those topics. The default is 7 days.
	SideRetention time.Duration

	// Stream configures each stream. The job is at most once if this, Source or
	// Window says so. Under Failover, Shards is 1 by default, and Store must be nil.
	Stream actors.Config
	// PartitionKey, under Failover, gives the message key that an event must
	// have come with. Events with the same window key must give the same
	// string. The default is the window key, as fmt.Sprint writes it.
	PartitionKey func(T) string
	// Router, under Failover, is how producers choose the partition of such a
	// key. The default is whichever of [JavaRouter], [GoRouter] and
	// [Murmur3Router] fits every message, which the job's processes agree on in a topic.
	Router Router
	// OnStream, if set, is called as each stream starts, perhaps concurrently,
	// with the partitions that it reads, for its Stats and Done.
	OnStream func(partitions []string, stream *actors.Stream[K, T, R])
}

// Run windows the job's topics with op and writes the results to sink, until
// ctx is done. Then it finishes what is due, sends the last acks and returns
// nil; open windows stay in the subscription, unacked. parent is an actor
// system's Root, or the context of an actor whose end is also the job's. The
// spec may not declare Inputs, and op may not be a join.
//
// At least once, these need Stream.Store, since unacked messages cannot rebuild
// them: Trailing, a session's MaxLength, KeyLag, FillEmpty, Dedupe and timers.
//
// With an Exclusive subscription, one stream reads every partition, and each
// partition is a watermark input.
//
// With a Failover subscription, the processes that run the job share one
// topic's partitions. Each partition has a stream of its own, so the sink, the
// outputs and the spec's functions are called concurrently. A message that
// is not on the partition of its event's PartitionKey stops the job with
// [ErrPartitioning].
func Run[K comparable, T, R any](ctx context.Context, parent actor.SpawnerContext, client pulsar.Client,
	op windowing.Op[K, T, R], sink api.Sink[K, R], job Job[K, T, R],
) error {
	r := &runner[K, T, R]{Job: job, parent: parent, client: client, op: op, sink: sink}
	if err := r.configure(); err != nil {
		return err
	}
	return messaging.Hosted(ctx, parent, r.run)
}

func (r *runner[K, T, R]) run(ctx context.Context, parent actor.SpawnerContext) (err error) {
	r.parent = parent
	r.Source.defaultLog = logging.SlogOr(r.Stream.Logger, parent.ActorSystem().Logger())
	r.Source.undecodableSetting = "Job.DeadLetterTopic"
	r.side, err = openSideTopics(r.Window.LateDataTopic, r.DeadLetterTopic, func(topic string) (*publisher, error) {
		options := r.SideProducer
		options.Topic = topic
		return newPublisher(ctx, r.client, options, r.Source.patience(), r.SideRetention, "Job.SideRetention")
	})
	if err == nil {
		defer r.side.close()
		forwardUndecodable(&r.Source, r.side)
		if r.Source.Consumer.Type == pulsar.Failover {
			err = r.runFailover(ctx)
		} else {
			err = r.runExclusive(ctx)
		}
	}
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) && !r.started.Load() {
		return nil
	}
	return err
}

type runner[K comparable, T, R any] struct {
	Job[K, T, R]
	parent  actor.SpawnerContext
	client  pulsar.Client
	op      windowing.Op[K, T, R]
	sink    api.Sink[K, R]
	side    sideTopics
	started atomic.Bool
}

// configure folds the job's settings into the operator, and checks them before any reach the broker.
func (r *runner[K, T, R]) configure() error {
	if err := refuseJoin(r.op); err != nil {
		return err
	}
	spec := r.op.Spec()
	var f validate.Problems
	f.When(r.client == nil, "the client", "is nil")
	f.When(r.parent == nil, "the parent context", "is nil")
	f.When(r.sink == nil, "the sink", "is nil")
	f.When(len(spec.Inputs) > 0, "the spec", "may not declare Inputs: the partitions are its inputs")
	r.Source.validate(&f)
	r.Window.validate(&f)
	inputs := topicsOf(r.Source.Consumer)
	for _, side := range []string{r.Window.LateDataTopic, r.DeadLetterTopic} {
		f.When(side != "" && slices.ContainsFunc(inputs, func(input string) bool { return fullName(input) == fullName(side) }),
			"the late or dead-letter topic", "is also an input, so its messages would go round for ever")
	}
	if r.Source.Consumer.Type == pulsar.Failover {
		f.When(len(inputs) > 1, "Failover", "takes one topic: the broker moves the partitions of several independently")
		f.When(spec.Key == nil, "Failover", "needs Spec.Key: one window over all partitions cannot be shared out")
		f.When(r.Stream.Store != nil, "Failover", "takes no Store: it would not move with a partition")
	}

	spec.Window = cmp.Or(r.Window.shape(), spec.Window)
	spec.MaxLag = cmp.Or(millis(r.Window.MaxLagMs), spec.MaxLag)
	r.op = r.op.With(spec)
	if r.Window.ProcessingGuarantees == atMostOnce || r.Stream.Guarantee == api.AtMostOnce {
		// The source acks first. The stream's own ack only frees the copy kept for forwarding, so it must come last.
		r.Source.Guarantee, r.Stream.Guarantee = api.AtMostOnce, api.AtLeastOnce
	}
	settings, mistakes := messaging.SettingsOf(r.op)
	if rebuilds(r.Stream, r.Source.Guarantee) {
		settings.CheckRebuildable(&f, needsStore)
	}
	return errors.Join(f.Err(), mistakes)
}

func (r *runner[K, T, R]) runExclusive(ctx context.Context) error {
	source, err := NewSource(ctx, r.client, r.Source)
	if err != nil {
		return err
	}
	original := func(record api.Record[T]) pulsar.Message { return source.reader.Load().original(record) }
	stream, err := Spawn(ctx, r.parent, source, r.opOver(nil, original), r.sink, r.Stream)
	if err == nil {
		err = r.await(ctx, slices.Clone(source.partitions), stream)
	}
	return errors.Join(err, source.Close())
}

// opOver returns the operator with its inputs, and with hooks that forward to the side topics.
func (r *runner[K, T, R]) opOver(inputs []windowing.Input[T], original func(api.Record[T]) pulsar.Message) windowing.Op[K, T, R] {
	spec := r.op.Spec()
	spec.Inputs = inputs
	forwardDropped(&spec, r.side, original)
	return r.op.With(spec)
}

// await returns when the stream has failed, or has been stopped because ctx is done.
func (r *runner[K, T, R]) await(ctx context.Context, partitions []string, stream *actors.Stream[K, T, R]) error {
	r.started.Store(true)
	if r.OnStream != nil {
		r.OnStream(partitions, stream)
	}
	select {
	case <-stream.Done():
		// Under Failover, a new stream would start without the messages that this one held.
		if stream.Err() == nil && ctx.Err() == nil {
			return errors.New("pulsar: a stream was stopped from outside; end the context of Run instead")
		}
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		_ = stream.Stop(grace) // Err has the outcome, even of an abort
		<-stream.Done()
	}
	return stream.Err()
}
