package pulsar

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/connectors/internal/messaging"
	"github.com/oriel-stream/oriel/internal/logging"
)

// SinkConfig says where values of type V are published, and how.
type SinkConfig[V any] struct {
	// Producer is the client's options. Topic is required. A zero SendTimeout
	// here means none, so that an outage is waited out for as long as Patience.
	Producer pulsar.ProducerOptions
	// Encode sets the message's Payload, or its Value if the producer has a
	// schema, and may change the rest. The default payload is JSON, with null
	// for NaN and the infinities.
	Encode func(value V, message *pulsar.ProducerMessage) error
	// Retention is how long messages are kept for readers that have yet to
	// subscribe, by a subscription named oriel-retention. The default is 7 days.
	// A negative value makes no subscription, for a topic that has its own.
	Retention time.Duration
	// Patience is how long the broker may take to store a batch before that is
	// a permanent error. The default is 5 minutes.
	Patience time.Duration
	// Logger is warned of long waits. The default is package slog's.
	Logger zerolog.Logger
}

func (c SinkConfig[V]) open(ctx context.Context, client pulsar.Client) (*publisher, error) {
	return newPublisher(ctx, client, c.Producer, newPatience(c.Patience, logging.SlogOr(c.Logger, slog.Default())), c.Retention, "its retention")
}

// encode writes asJSON unless the config has an Encode.
func encode[V, J any](c SinkConfig[V], value V, asJSON J, m *pulsar.ProducerMessage) (err error) {
	if c.Encode != nil {
		err = c.Encode(value, m)
	} else {
		m.Payload, err = messaging.JSON(asJSON)
	}
	if err != nil {
		return api.Permanent(fmt.Errorf("pulsar: cannot encode a message for %q: %w", c.Producer.Topic, err))
	}
	return nil
}

// Sink publishes each result as one message: by default its Value as JSON,
// with the result's key and time, and the properties oriel.id, oriel.start,
// oriel.end, oriel.timing and oriel.pane and, where they apply, oriel.key,
// oriel.timer, oriel.final, oriel.partial and oriel.replaces. Several streams may share a sink.
type Sink[K comparable, R any] struct {
	config SinkConfig[api.Result[K, R]]
	topic  *publisher
}

// NewSink opens a producer for a stream's results.
func NewSink[K comparable, R any](ctx context.Context, client pulsar.Client, config SinkConfig[api.Result[K, R]]) (*Sink[K, R], error) {
	topic, err := config.open(ctx, client)
	if err != nil {
		return nil, err
	}
	return &Sink[K, R]{config: config, topic: topic}, nil
}

// Write implements [api.Sink]. It returns when the broker has stored the batch.
func (s *Sink[K, R]) Write(ctx context.Context, batch api.Batch[K, R]) error {
	messages := make([]*pulsar.ProducerMessage, len(batch.Results))
	for i, result := range batch.Results {
		messages[i] = envelope(result)
		if err := encode(s.config, result, result.Value, messages[i]); err != nil {
			return err
		}
	}
	return s.topic.publish(ctx, messages...)
}

// Close closes the producer. Call it after the stream has ended.
func (s *Sink[K, R]) Close() error {
	s.topic.close()
	return nil
}

func envelope[K comparable, R any](result api.Result[K, R]) *pulsar.ProducerMessage {
	m := &pulsar.ProducerMessage{
		Key:        fmt.Sprint(result.Key),
		EventTime:  eventTime(result.Time()),
		Properties: messaging.Properties(messaging.ResultHeaders(result)),
	}
	if m.Key == "" {
		// The client would spread this key's results over the partitions, and lose their order.
		m.OrderingKey = "-"
	}
	return m
}

// NewOutput opens a producer for the values that functions [api.Publish]. List
// the output in the stream's Outputs, and call stop after the stream has ended.
func NewOutput[V any](ctx context.Context, client pulsar.Client, config SinkConfig[V]) (output api.Output, stop func(), err error) {
	topic, err := config.open(ctx, client)
	if err != nil {
		return output, nil, err
	}
	return api.NewOutput(func(ctx context.Context, value V) error {
		var m pulsar.ProducerMessage
		if err := encode(config, value, value, &m); err != nil {
			return err
		}
		return topic.publish(ctx, &m)
	}), topic.close, nil
}
