package kafka

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/oriel-stream/oriel/connectors/internal/messaging"
)

// producer is a client that writes to some topics, and notices when one of them
// takes nothing. The client itself retries most errors for ever, and in silence.
type producer struct {
	connection
	*kgo.Client
	flows   map[string]*flow
	retries *retryLog
}

// flow counts the records of one topic.
type flow struct {
	topic topic
	// batchBytes is the limit that the client was given.
	batchBytes     int
	sent, finished atomic.Int64
}

func (c connection) newProducer(topics []topic, more ...kgo.Opt) (*producer, error) {
	users, _ := c.admin.OptValue(kgo.WithLogger).(kgo.Logger)
	p := &producer{connection: c, flows: map[string]*flow{}, retries: &retryLog{users: users}}
	for _, t := range topics {
		p.flows[t.name] = &flow{topic: t, batchBytes: t.messageBytes()}
	}
	var err error
	p.Client, err = c.cluster.client(append(more,
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytesFn(func(name string) int32 {
			if f := p.flows[name]; f != nil {
				return int32(max(f.batchBytes, leastBatchBytes))
			}
			return leastBatchBytes
		}),
		kgo.MaxBufferedBytes(maxMessageBytes),
		// The client counts this from a record's timestamp, and a late event's is old.
		kgo.RecordDeliveryTimeout(0),
		kgo.WithLogger(p.retries),
	)...)
	return p, err
}

// send buffers a record, and waits only for room. failed may be called later, on another goroutine.
func (p *producer) send(ctx context.Context, r *kgo.Record, failed func(error)) {
	f := p.flows[r.Topic]
	f.sent.Add(1)
	p.Produce(ctx, r, func(_ *kgo.Record, err error) {
		if err != nil {
			failed(f.explain(err))
		}
		f.finished.Add(1)
	})
}

func (f *flow) explain(err error) error {
	tooLarge := errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
	if tooLarge && f.topic.lowerGuess(f.batchBytes) {
		return setback{error: fmt.Errorf("kafka: write to %s: %w; trying smaller batches, for want of DescribeConfigs on the topic", f.topic.name, err)}
	}
	return brokerError("write to "+f.topic.name, err)
}

// watch returns when ctx is done, or with a setback once a topic has taken none of its records for the limit.
func (p *producer) watch(ctx context.Context, limit time.Duration) error {
	type stuck struct {
		finished int64
		since    time.Time
	}
	waiting := map[string]stuck{}
	for messaging.Pause(ctx, p.cluster.checkEvery()) {
		for name, f := range p.flows {
			finished := f.finished.Load()
			before, was := waiting[name]
			switch {
			case f.sent.Load() == finished:
				delete(waiting, name)
				continue
			case !was || before.finished != finished:
				waiting[name] = stuck{finished, time.Now()}
				continue
			}
			waited := time.Since(before.since)
			if waited >= limit {
				return setback{fmt.Errorf("kafka: write to %s: %w", name, p.retries.cause()), waited}
			}
			if p.retries.listening.Swap(true) {
				p.logger.Warn().Err(p.retries.cause()).Str("topic", name).Stringer("for", waited.Round(time.Millisecond)).Msg("writing is not moving")
			}
		}
		if len(waiting) == 0 {
			p.retries.reset()
		}
	}
	return nil
}

// retryLog learns why the client retries a write, which it tells only to its
// debug log. That log is costly, so it is on only while a write is stuck.
type retryLog struct {
	// users is the logger in the cluster's options, if any.
	users     kgo.Logger
	listening atomic.Bool
	last      atomic.Pointer[error]
}

// retried matches a partition in the client's summary of a produce response.
var retried = regexp.MustCompile(`retrying@-?\d+,\d+\((.*?)\)}`)

// Level implements [kgo.Logger].
func (l *retryLog) Level() kgo.LogLevel {
	switch {
	case l.listening.Load():
		return kgo.LogLevelDebug
	case l.users != nil:
		return l.users.Level()
	}
	return kgo.LogLevelNone
}

// Log implements [kgo.Logger].
func (l *retryLog) Log(level kgo.LogLevel, message string, keyvals ...any) {
	if l.users != nil && level <= l.users.Level() {
		l.users.Log(level, message, keyvals...)
	}
	for _, value := range keyvals {
		switch value := value.(type) {
		case error:
			l.last.Store(&value)
		case string:
			if found := retried.FindStringSubmatch(value); found != nil {
				l.last.Store(new(errors.New(found[1])))
			}
		}
	}
}

func (l *retryLog) cause() error {
	if last := l.last.Load(); last != nil {
		return *last
	}
	return errors.New("the broker has not taken the records")
}

func (l *retryLog) reset() {
	l.listening.Store(false)
	l.last.Store(nil)
}
