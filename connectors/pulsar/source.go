package pulsar

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/crypto"
	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/connectors/internal/messaging"
	"github.com/oriel-stream/oriel/internal/logging"
	"github.com/oriel-stream/oriel/internal/validate"
	"github.com/oriel-stream/oriel/windowing"
)

// SourceConfig says what to read, and how.
type SourceConfig[T any] struct {
	// Consumer is the client's options. SubscriptionName, and Topic or Topics,
	// are required. Type is Exclusive (the default) or, for [Run], Failover.
	// Options that break the order of messages are refused, and
	// AckWithResponse and EnableBatchIndexAcknowledgment are always on.
	Consumer pulsar.ConsumerOptions
	// Decode makes an event of a message. The default reads the payload as JSON.
	Decode func(pulsar.Message) (T, error)
	// OnUndecodable takes a message that Decode failed or panicked on, which is
	// then acked. By default such a message stops the stream, and stays unacked.
	OnUndecodable func(ctx context.Context, message pulsar.Message, cause error) error
	// Guarantee says when messages are acked. With AtMostOnce, the broker has
	// confirmed the ack before the stream sees the event.
	Guarantee api.Guarantee

	// Patience is how long, once subscribed, the broker may be unreachable or
	// leave acks unconfirmed before the source fails. The default is 5 minutes.
	Patience time.Duration
	// ProgressNamespace is the tenant/namespace of the small topics in which [Run]
	// and [Spawn] keep a job's progress and routing. The default is the input's.
	ProgressNamespace string
	// Logger is warned of long waits, and of a partition that is behind and not
	// moving. The default is the stream's under [Run], and otherwise package slog's.
	Logger zerolog.Logger

	// The rest is set by Run.
	keepOriginals      bool
	undecodableSetting string
	defaultLog         *slog.Logger
	// check stops the stream at an event that must not be windowed, or takes the event itself.
	check func(context.Context, pulsar.Message, api.Record[T]) (taken bool, err error)
}

func (c SourceConfig[T]) patience() patience {
	return newPatience(c.Patience, logging.SlogOr(c.Logger, cmp.Or(c.defaultLog, slog.Default())))
}

// ownTopic goes by the least of the topics, so that the order in which they are listed does not matter.
func (c SourceConfig[T]) ownTopic(purpose string, topics ...string) string {
	least := slices.MinFunc(topics, func(a, b string) int { return strings.Compare(fullName(a), fullName(b)) })
	return ownTopic(purpose, least, c.Consumer.SubscriptionName, c.ProgressNamespace)
}

func topicsOf(options pulsar.ConsumerOptions) []string {
	if options.Topic == "" {
		return options.Topics
	}
	return append([]string{options.Topic}, options.Topics...)
}

func (c SourceConfig[T]) validate(f *validate.Problems) {
	o, topics := c.Consumer, topicsOf(c.Consumer)
	f.When(len(topics) == 0, "Consumer", "needs a Topic or Topics")
	f.When(slices.Contains(topics, ""), "Consumer.Topics", "has an empty name")
	f.When(slices.ContainsFunc(topics, func(t string) bool { return strings.HasPrefix(t, "non-persistent://") }),
		"a non-persistent topic", "cannot redeliver messages")
	f.When(o.SubscriptionName == "", "Consumer", "needs a SubscriptionName")
	f.When(o.TopicsPattern != "", "Consumer.TopicsPattern", "is not supported: a stream's inputs are fixed")
	f.When(o.Type != pulsar.Exclusive && o.Type != pulsar.Failover,
		"Consumer.Type", "must be Exclusive or Failover: shared subscriptions lose a partition's order, "+
			"and stall when a window holds more than the broker's limit of unacknowledged messages")
	f.When(o.SubscriptionMode != pulsar.Durable, "Consumer.SubscriptionMode", "must be Durable")
	f.When(o.DLQ != nil || o.RetryEnable, "Consumer.DLQ", "and RetryEnable are not supported: the stream does its own retries")
	f.When(o.MessageChannel != nil || o.EnableZeroQueueConsumer, "Consumer.MessageChannel", "and EnableZeroQueueConsumer are not supported")
	f.When(o.Decryption != nil && o.Decryption.ConsumerCryptoFailureAction == crypto.ConsumerCryptoFailureActionFail,
		"Consumer.Decryption", "must consume or discard what it cannot decrypt: failing redelivers it out of order")
	f.When(c.Guarantee > api.AtMostOnce, "Guarantee", "must be AtLeastOnce or AtMostOnce")
	f.When(c.Patience < 0, "Patience", "is negative")
	f.When(c.ProgressNamespace != "" && strings.Count(c.ProgressNamespace, "/") != 1, "ProgressNamespace", "must be tenant/namespace")
}

// Source reads every partition of some topics for one stream. A record's Input
// is its partition's full name, its ID is ledger:entry:index, and its Time is
// the message's event time or, if it has none, its publish time.
//
// Start its stream with [Spawn].
type Source[T any] struct {
	client     pulsar.Client
	config     SourceConfig[T]
	partitions []string
	reader     atomic.Pointer[reader[T]]
	spawned    atomic.Bool
	// mayBeUnguarded is cleared by the first Read, or by the Seek of a stream with a store.
	mayBeUnguarded atomic.Bool
}

var (
	_ api.Source[int] = (*Source[int])(nil)
	_ api.Seeker      = (*Source[int])(nil)
	_ api.Backlogger  = (*Source[int])(nil)
)

// NewSource opens an Exclusive subscription. It fails if the broker is not
// reached within the client's OperationTimeout. Later outages are waited out
// for as long as the config's Patience.
func NewSource[T any](ctx context.Context, client pulsar.Client, config SourceConfig[T]) (*Source[T], error) {
	var f validate.Problems
	f.When(client == nil, "the client", "is nil")
	f.When(config.Consumer.Type == pulsar.Failover, "a Failover subscription", "needs Run, which starts and stops streams as partitions move")
	config.validate(&f)
	if err := f.Err(); err != nil {
		return nil, err
	}
	partitions, err := partitionsOf(ctx, client, topicsOf(config.Consumer)...)
	if err != nil {
		return nil, err
	}
	s := &Source[T]{client: client, config: config, partitions: partitions}
	s.mayBeUnguarded.Store(config.Guarantee == api.AtLeastOnce)
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Source[T]) open(ctx context.Context) error {
	messages := make(chan pulsar.ConsumerMessage, chunkSize)
	sub, err := subscribe(ctx, s.client, s.config.Consumer, s.config.patience(), s.partitions,
		func(o *pulsar.ConsumerOptions, _ *feed) { o.MessageChannel = messages })
	if err == nil {
		s.reader.Store(newReader(s.config, sub, messages, s.partitions...))
	}
	return err
}

// Inputs returns the spec's Inputs: one for each partition, all fed by this source.
func (s *Source[T]) Inputs() []windowing.Input[T] {
	return messaging.Inputs(s, s.partitions)
}

// Read implements [api.Source].
func (s *Source[T]) Read(ctx context.Context) (api.Chunk[T], error) {
	r := s.reader.Load()
	if s.mayBeUnguarded.Swap(false) && !s.spawned.Load() {
		r.subscription.patience.log.Warn("a stream with no store can publish a window again with fewer events after a restart; "+
			"start it with the connector's Spawn", "subscription", s.config.Consumer.SubscriptionName)
	}
	chunk, err := r.Read(ctx)
	if len(chunk.Records) > 0 {
		chunk.Position, _ = json.Marshal(r.seen) // a map of numbers cannot fail
	}
	return chunk, err
}

// Backlog implements [api.Backlogger], by asking the broker for the partition's
// last message. The broker does not show the messages of an open transaction.
func (s *Source[T]) Backlog(ctx context.Context, input string) (bool, error) {
	return s.reader.Load().Backlog(ctx, input)
}

// Seek implements [api.Seeker]. It reads the unacked messages again, and skips
// those that the checkpoint holds but whose acks never reached the broker.
func (s *Source[T]) Seek(ctx context.Context, saved []byte) error {
	s.mayBeUnguarded.Store(false)
	var seen map[string]position
	if saved != nil {
		if err := json.Unmarshal(saved, &seen); err != nil {
			return fmt.Errorf("pulsar: the checkpoint's position is not that of a Pulsar source: %w", err)
		}
	}
	if r := s.reader.Load(); len(r.seen) > 0 {
		_ = s.Close() // the position makes up for acks that are lost
		if err := s.open(ctx); err != nil {
			return err
		}
	}
	r := s.reader.Load()
	r.restored = seen
	maps.Copy(r.seen, seen)
	r.tellFeeds()
	return nil
}

// Close leaves the subscription, whose unacked messages go to its next reader.
// Call it after the stream has ended. It fails if the broker does not confirm
// the last acks within 5 seconds; those messages will come again.
func (s *Source[T]) Close() error {
	r := s.reader.Load()
	return errors.Join(r.finish(), r.subscription.close())
}
