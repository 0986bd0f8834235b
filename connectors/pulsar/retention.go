package pulsar

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/crypto"

	"github.com/oriel-stream/oriel/connectors/internal/messaging"
)

// By default a broker deletes a message that no subscription waits for, so a
// result that nobody has subscribed to yet would be gone while its events are
// acked. A client cannot ask whether a topic has subscriptions. So every topic
// that is written gets one, which nobody reads. To keep that from filling the
// broker's disks, the writer moves it past the messages that are old.

const (
	retentionSubscription = "oriel-retention"
	defaultRetention      = 7 * 24 * time.Hour
	// peekTimeout is how long a subscription must deliver nothing to count as empty.
	peekTimeout = 5 * time.Second
)

func retentionOptions(topic string) pulsar.ConsumerOptions {
	return pulsar.ConsumerOptions{
		Topic: topic, SubscriptionName: retentionSubscription, SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
		Type:              pulsar.Shared, // several processes may write the topic
		ReceiverQueueSize: 1,
		Decryption:        &pulsar.MessageDecryptionInfo{ConsumerCryptoFailureAction: crypto.ConsumerCryptoFailureActionConsume},
	}
}

// retain makes the subscription that keeps a topic's messages.
func retain(ctx context.Context, client pulsar.Client, topic string) error {
	consumer, err := openConsumer(ctx, client, retentionOptions(topic))
	if err == nil {
		consumer.Close()
	} else if strings.Contains(err.Error(), "ConsumerBusy") {
		return nil // someone is reading it, so it exists
	}
	return err
}

// releaseOldMessages lets the broker delete what is older than retention, from time to time until ctx is done.
func releaseOldMessages(ctx context.Context, client pulsar.Client, topic string, retention time.Duration, log *slog.Logger) {
	period := min(max(retention/4, time.Second), time.Hour)
	for wait := min(period, time.Minute); messaging.Pause(ctx, wait); wait = period {
		partitions, err := partitionsOf(ctx, client, topic)
		for _, partition := range partitions {
			err = errors.Join(err, releaseBefore(ctx, client, partition, time.Now().Add(-retention)))
		}
		if err != nil && ctx.Err() == nil {
			log.Warn("cannot release the messages that are past their retention", "topic", topic, "error", err)
		}
	}
}

func releaseBefore(ctx context.Context, client pulsar.Client, partition string, cutoff time.Time) error {
	consumer, err := openConsumer(ctx, client, retentionOptions(partition))
	if err != nil {
		return err
	}
	defer consumer.Close()
	peek, cancel := context.WithTimeout(ctx, peekTimeout)
	defer cancel()
	// If an operator has cleared the backlog, a seek would move back.
	if oldest, _ := consumer.Receive(peek); oldest == nil || !oldest.PublishTime().Before(cutoff) {
		return nil
	}
	_, err = await(ctx, func() (struct{}, error) { return struct{}{}, consumer.SeekByTime(cutoff) }, nil)
	return err
}
