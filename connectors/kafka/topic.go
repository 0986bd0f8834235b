package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/oriel-stream/oriel/connectors/internal/messaging"
)

const (
	defaultMessageBytes = 1000012
	// maxMessageBytes keeps a batch inside the client's limit on a request.
	maxMessageBytes = 64 << 20
	// framingBytes covers what Kafka adds around a record that is alone in its batch.
	framingBytes = 256
	// leastBatchBytes is the lowest limit on a batch that the client takes.
	leastBatchBytes = 512
)

// topic is what the cluster said of a topic at the start.
type topic struct {
	name       string
	id         [16]byte
	partitions int32
	// configs is empty if we may not read them.
	configs map[string]string
	// inherited lists the configs that are the broker's, and not the topic's own.
	inherited map[string]bool
	// guess stands in for max.message.bytes if we may not read that, and is otherwise nil.
	guess *atomic.Int64
	// exclusive is true if no one else has any business writing to the partitions that we read.
	exclusive bool
}

func topicMetadata(ctx context.Context, client *kgo.Client, name string) (topic, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// Not kadm, which may answer from a cache that predates the topic.
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	response, err := request.RequestWith(ctx, client)
	t := topic{name: name, configs: map[string]string{}, inherited: map[string]bool{}}
	if err == nil {
		for _, found := range response.Topics {
			t.id, t.partitions, err = found.TopicID, int32(len(found.Partitions)), kerr.ErrorForCode(found.ErrorCode)
		}
	}
	if err != nil {
		return t, fmt.Errorf("kafka: topic %q: %w", name, err)
	}
	return t, nil
}

func describeTopic(ctx context.Context, client *kgo.Client, name string) (topic, error) {
	t, err := topicMetadata(ctx, client, name)
	if err != nil {
		return t, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	described, err := kadm.NewClient(client).DescribeTopicConfigs(ctx, name)
	for _, resource := range described {
		err = cmp.Or(err, resource.Err)
		for _, config := range resource.Configs {
			t.configs[config.Key] = config.MaybeValue()
			t.inherited[config.Key] = config.Source != kmsg.ConfigSourceDynamicTopicConfig
		}
	}
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		t.guess = new(atomic.Int64)
		t.guess.Store(defaultMessageBytes)
	case err != nil:
		return t, fmt.Errorf("kafka: settings of topic %q: %w", name, err)
	}
	return t, nil
}

func (t topic) described() bool { return t.guess == nil }

func (c connection) warnIfUndescribed(output topic) {
	if !output.described() {
		c.logger.Warn().Str("topic", output.name).Msg("DescribeConfigs is denied, so the topic's max.message.bytes is found by trial")
	}
}

// lowerGuess notes that a batch of up to some size was too large, and reports whether smaller ones are worth trying.
func (t topic) lowerGuess(refused int) bool {
	if t.described() || refused <= leastBatchBytes {
		return false
	}
	t.guess.CompareAndSwap(int64(refused), int64(max(refused/2, leastBatchBytes))) // else another partition has
	return true
}

// unchanged fails if the topic has gained partitions, which would go unread,
// or is another of the same name, in which our offsets would skip records.
func (t topic) unchanged(ctx context.Context, client *kgo.Client) error {
	now, err := topicMetadata(ctx, client, t.name)
	switch {
	case err != nil:
		return nil //nolint:nilerr // Reading the topic will meet the same trouble.
	case now.partitions > t.partitions:
		return t.grown()
	}
	return now.match(t.name, t.id[:])
}

func (t topic) grown() error {
	return fmt.Errorf("kafka: topic %s has grown past the %d partitions that it had at the start", t.name, t.partitions)
}

// findTopic describes a topic, giving one that is new a moment to reach the brokers.
func findTopic(ctx context.Context, client *kgo.Client, name string, wait time.Duration) (topic, error) {
	for deadline := time.Now().Add(wait); ; {
		t, err := describeTopic(ctx, client, name)
		if !kerr.IsRetriable(err) || time.Now().After(deadline) || !messaging.Pause(ctx, 50*time.Millisecond) {
			return t, err
		}
	}
}

// userTopic describes a topic that the user has to create.
func (c connection) userTopic(ctx context.Context, name string) (topic, error) {
	return findTopic(ctx, c.admin, name, min(5*time.Second, c.cluster.patience()))
}

// ensureTopic describes a topic of our own, which it creates if need be.
func ensureTopic(ctx context.Context, client *kgo.Client, name string, partitions int32, configs map[string]*string) (topic, error) {
	if _, err := topicMetadata(ctx, client, name); errors.Is(err, kerr.UnknownTopicOrPartition) {
		const brokersReplication = -1
		_, err := kadm.NewClient(client).CreateTopic(ctx, partitions, brokersReplication, configs, name)
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return topic{}, fmt.Errorf("kafka: create topic %q: %w", name, err)
		}
	}
	return findTopic(ctx, client, name, requestTimeout)
}

func (t topic) number(config string, otherwise int64) int64 {
	if n, err := strconv.ParseInt(t.configs[config], 10, 64); err == nil {
		return n
	}
	return otherwise
}

func (t topic) messageBytes() int {
	if !t.described() {
		return int(t.guess.Load())
	}
	return int(min(t.number("max.message.bytes", defaultMessageBytes), maxMessageBytes))
}

// fits reports whether the topic takes r, which the client judges before compression.
func (t topic) fits(r *kgo.Record) bool { return recordBytes(r)+framingBytes <= t.messageBytes() }

func recordBytes(r *kgo.Record) int {
	const lengthPrefixes = 10
	n := len(r.Key) + len(r.Value)
	for _, header := range r.Headers {
		n += len(header.Key) + len(header.Value) + lengthPrefixes
	}
	return n
}

// partitionOf places a key as Kafka's Java producer does.
func partitionOf(key []byte, partitions int32) int32 {
	if key == nil {
		key = []byte{} // a nil key would go anywhere
	}
	return int32(murmur2.Partition(&kgo.Record{Key: key}, int(partitions)))
}

// murmur2 keeps no state for records that have a key.
var murmur2 = kgo.StickyKeyPartitioner(nil).ForTopic("")

// address sends r to the partition of its key.
func (t topic) address(r *kgo.Record) *kgo.Record {
	r.Topic, r.Partition = t.name, partitionOf(r.Key, t.partitions)
	return r
}
