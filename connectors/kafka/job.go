package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/api/codec"
	"github.com/oriel-stream/oriel/connectors/internal/messaging"
	"github.com/oriel-stream/oriel/internal/logging"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/validate"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
	"github.com/oriel-stream/oriel/windowing"
)

// ErrPartitioning means that a key's events are not all on one partition, so
// that its results would be partial.
var ErrPartitioning = errors.New("kafka: input is not partitioned by the window's key")

// Job is what all members of a group run. They must agree on all of it but
// Cluster, Cache and OnStream.
type Job[K comparable, T, R any] struct {
	Cluster Cluster
	// Group names the consumer group, and starts the names of the job's own
	// topics and transactional IDs. A new group reads Input from its beginning.
	Group string
	// Input and Output are topics that exist.
	Input, Output string
	// LateDataTopic is a topic for late events. By default they only reach the spec's hook.
	LateDataTopic string
	// DeadLetterTopic is a topic for records that cannot be decoded, rejected
	// events, the events of a function that kept failing, and results that
	// cannot be written. Without it, an undecodable record or an unwritable
	// result stops the job, and the rest is left to the spec's hooks.
	DeadLetterTopic string

	// Repartition first moves each event to the partition of its key, through
	// a topic of the job's own. Without it, an event on another partition than
	// its key's stops the job with [ErrPartitioning]. It does not go with Spec.KeyLag.
	Repartition bool
	// Partitioner says which partition a key belongs on. The default is that
	// of Kafka's Java producer and of franz-go: murmur2 of the encoded key.
	Partitioner func(key K, partitions int32) int32

	// KeyCodec encodes the keys of records; the spec's codecs are only for
	// state. The default is a string's own bytes, and JSON for other types.
	KeyCodec api.Codec[K]
	// EventCodec decodes the values of Input, and encodes an event for
	// DeadLetterTopic if its record is no longer at hand. The default is JSON.
	EventCodec api.Codec[T]
	// Encode is as in [SinkConfig].
	Encode func(result api.Result[K, R], record *kgo.Record) error

	// Stream configures each partition's stream, and may not set Store. Shards
	// defaults to 1. CheckpointEvery is how often results become visible; it
	// defaults to a second, and is at most half the client's TransactionTimeout.
	// With Reshape, each partition replaces its state in its first transaction.
	Stream actors.Config
	// Cache opens a store, used for nothing else, for a partition's local copy
	// of its state. An io.Closer is closed after use. The default is memory.
	Cache func(partition int32) (checkpoint.Store, error)
	// OnStream, if set, is called with each stream once it is restored, for its
	// Stats and Done. Partitions call it concurrently.
	OnStream func(partition int32, stream *actors.Stream[K, T, R])
}

// Run joins the job's group, and windows the partitions that it is given. When
// ctx is done it commits, leaves the group and returns nil; open windows pass
// to the other members. It returns an error for what a retry cannot mend.
//
// parent is an actor system's Root, or the context of an actor. The job then ends,
// with [api.ErrHostStopped], when that actor stops or is restarted.
//
// A job has one input, so op may not be a join, nor its spec declare Inputs.
// Partitions call the spec's functions concurrently,
// and Key, Time and Filter more than once for an event. Its hooks, and
// Stream.Outputs, are outside the transaction, and may repeat after a failure.
func Run[K comparable, T, R any](ctx context.Context, parent actor.SpawnerContext, op windowing.Op[K, T, R], job Job[K, T, R]) error {
	r := &runner[K, T, R]{Job: job.withDefaults(), parent: parent, op: op, spec: op.Spec()}
	r.decode = valueOf(r.EventCodec)
	var mistakes error
	r.settings, mistakes = messaging.SettingsOf(op)
	if err := errors.Join(r.validate(), mistakes); err != nil {
		return err
	}
	return messaging.Hosted(ctx, parent, r.run)
}

func (r *runner[K, T, R]) run(ctx context.Context, parent actor.SpawnerContext) error {
	r.parent = parent
	c, err := r.Cluster.connect(ctx, logging.SetOr(r.Stream.Logger, parent.ActorSystem().Logger()))
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer c.admin.Close()
	stages, err := r.planStages(ctx, c)
	if err != nil {
		return unlessStopped(ctx, err)
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var first error
	var once sync.Once
	fail := func(err error) {
		once.Do(func() { first = err })
		stop()
	}
	var running sync.WaitGroup
	for _, s := range stages {
		running.Go(func() { s.run(ctx, fail) })
	}
	if err := stages[0].watch(ctx, r.input, r.keyed); err != nil {
		fail(err)
	}
	running.Wait()
	return first
}

// unlessStopped drops the error of a start that the caller cut short.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Being stopped is not a failure.
	}
	return err
}

// runner is a job with its defaults and its topics.
type runner[K comparable, T, R any] struct {
	Job[K, T, R]
	parent actor.SpawnerContext
	op     windowing.Op[K, T, R]
	spec   windowing.Spec[K, T]
	// settings is what op compiles to.
	settings plan.Settings
	decode   func(*kgo.Record) (T, error)

	input, output, late, deadLetters topic
	// keyed is the topic that the streams read: input, unless that is repartitioned.
	keyed topic
}

func (j Job[K, T, R]) withDefaults() Job[K, T, R] {
	if j.KeyCodec == nil {
		j.KeyCodec = defaultKeys[K]()
	}
	if j.EventCodec == nil {
		j.EventCodec = codec.JSON[T]()
	}
	if j.Cache == nil {
		j.Cache = inMemory
	}
	j.Stream.Name = cmp.Or(j.Stream.Name, j.Group)
	j.Stream.Shards = cmp.Or(j.Stream.Shards, 1)
	j.Stream.CheckpointEvery = cmp.Or(j.Stream.CheckpointEvery, time.Second)
	return j
}

func inMemory(int32) (checkpoint.Store, error) { return checkpoint.NewMemory(), nil }

func (r *runner[K, T, R]) validate() error {
	var f validate.Problems
	f.When(r.parent == nil, "the parent context", "is nil")
	f.When(r.Group == "", "Job.Group", "is empty")
	f.When(r.Input == "", "Job.Input", "is empty")
	f.When(r.Output == "", "Job.Output", "is empty")
	f.When(r.Input != "" && slices.Contains([]string{r.Output, r.LateDataTopic, r.DeadLetterTopic}, r.Input),
		"the job", "would write to its own input")
	f.When(r.Stream.Store != nil, "Job.Stream.Store", "is set; the store is the changelog, and Job.Cache keeps a local copy")
	f.When(r.Stream.CheckpointEvery < 0, "Job.Stream.CheckpointEvery", "is negative")
	isJoin := r.settings.Rules.Kind == machine.Join
	f.When(isJoin, "the operator", "is a join, but a job has one input topic; "+
		"open each topic with kafka.NewSource, give its Inputs to a join.Side, and start the join with actors.Spawn")
	f.When(!isJoin && len(r.spec.Inputs) > 0, "the spec", "declares Inputs; the input is Job.Input")
	f.When(r.Repartition && r.spec.KeyLag > 0, "Spec.KeyLag", "does not go with Job.Repartition: "+
		"a key's events from a fast partition would make those from a slow one late")
	return f.Err()
}
