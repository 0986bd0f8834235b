package pulsar

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/connectors/internal/messaging"
)

// lastAcksTimeout is how long closing waits for the broker to confirm acks.
const lastAcksTimeout = 5 * time.Second

var errClosed = errors.New("pulsar: the source is closed")

// subscription is one consumer for each partition of the input topics.
type subscription struct {
	// alive ends, with a permanent cause, when no more messages can come.
	alive context.Context
	end   context.CancelCauseFunc

	client   pulsar.Client
	patience patience
	feeds    map[string]*feed // by partition
}

// subscribe calls route with each partition's options, to say where its messages go.
func subscribe(ctx context.Context, client pulsar.Client, options pulsar.ConsumerOptions, patience patience,
	partitions []string, route func(*pulsar.ConsumerOptions, *feed),
) (*subscription, error) {
	s := &subscription{client: client, patience: patience, feeds: map[string]*feed{}}
	s.alive, s.end = context.WithCancelCause(context.Background())
	topics := topicsOf(options)

	// The broker deals partitions evenly only if a process has the same name on all of them.
	options.Name = cmp.Or(options.Name, "oriel-"+rand.Text()[:8])
	options.AckWithResponse, options.EnableBatchIndexAcknowledgment = true, true
	options.Topics = nil
	for _, partition := range partitions {
		f, own := newFeed(partition), options
		f.setActive(options.Type == pulsar.Exclusive)
		own.Topic = partition
		own.Interceptors = append(slices.Clip(options.Interceptors), f, closeWatcher{partition: partition, end: s.end})
		route(&own, f)
		var err error
		if f.consumer, err = openConsumer(ctx, client, own); err != nil {
			return nil, errors.Join(
				fmt.Errorf("pulsar: cannot subscribe to %s as %q: %w", partition, options.SubscriptionName, err), s.close())
		}
		s.feeds[partition] = f
		go f.acks.run(s.alive, f.consumer.AckIDList)
		go func() { s.end(f.watch(s.alive, patience)) }()
	}
	go s.watchPartitions(topics, partitions, options.AutoDiscoveryPeriod)
	return s, nil
}

// watchPartitions ends the subscription when a topic grows: a stream's inputs
// are fixed, and windows that lack a partition would be silently short.
func (s *subscription) watchPartitions(topics, known []string, period time.Duration) {
	if period <= 0 {
		period = time.Minute
	}
	for messaging.Pause(s.alive, period) {
		if now, err := partitionsOf(s.alive, s.client, topics...); err == nil && !slices.Equal(now, known) {
			s.end(api.Permanent(fmt.Errorf("pulsar: %q went from %d partitions to %d; start again to read them all",
				topics, len(known), len(now))))
		}
	}
}

// checkReaches refuses a position past the end of a partition that has
// messages. Skipping up to it would ack messages that no stream has seen.
func (s *subscription) checkReaches(ctx context.Context, partition string, saved position) error {
	ctx, release := s.whileAlive(ctx)
	defer release()
	end, err := s.feeds[partition].end(ctx)
	if err != nil {
		return fmt.Errorf("pulsar: cannot find the end of %s: %w", partition, err)
	}
	if saved.after(position{end[0], end[1], math.MaxInt64}) {
		return api.Permanent(fmt.Errorf("pulsar: the checkpoint is at message %s, past the end of %s; it is from another cluster, "+
			"or from before this one was wiped", saved, partition))
	}
	return nil
}

func (s *subscription) flushAcks(ctx context.Context, partitions ...string) error {
	ctx, release := s.whileAlive(ctx)
	defer release()
	for _, partition := range partitions {
		if err := s.feeds[partition].acks.flush(ctx); err != nil {
			return fmt.Errorf("pulsar: the broker has not confirmed the acks of %s: %w", partition, err)
		}
	}
	return nil
}

// whileAlive returns a context that also ends with the subscription, for its cause.
func (s *subscription) whileAlive(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.alive, func() { cancel(context.Cause(s.alive)) })
	return ctx, func() { stop(); cancel(nil) }
}

// close may be called again. The broker redelivers whatever is not acked.
func (s *subscription) close() error {
	var err error
	if s.alive.Err() == nil {
		ctx, cancel := context.WithTimeout(context.Background(), lastAcksTimeout)
		defer cancel()
		err = s.flushAcks(ctx, slices.Collect(maps.Keys(s.feeds))...)
	}
	s.end(api.Permanent(errClosed))
	var closing sync.WaitGroup
	for _, f := range s.feeds {
		closing.Go(f.consumer.Close)
	}
	closing.Wait()
	return err
}

// noInterceptor lets an interceptor spell only the calls that it wants.
type noInterceptor struct{}

func (noInterceptor) BeforeConsume(pulsar.ConsumerMessage)                   {}
func (noInterceptor) OnAcknowledge(pulsar.Consumer, pulsar.MessageID)        {}
func (noInterceptor) OnNegativeAcksSend(pulsar.Consumer, []pulsar.MessageID) {}

// closeWatcher learns that the client gave up on a consumer, which its message channel does not show.
type closeWatcher struct {
	noInterceptor
	partition string
	end       context.CancelCauseFunc
}

func (w closeWatcher) OnConsumerClose(_ pulsar.Consumer, cause error) {
	w.end(api.Permanent(fmt.Errorf("pulsar: the consumer of %s has closed: %w", w.partition, cmp.Or(cause, errClosed))))
}
