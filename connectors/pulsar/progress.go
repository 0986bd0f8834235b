package pulsar

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/connectors/internal/messaging"
)

// With no store, a new stream builds its windows from the unacked messages.
// That also rebuilds, with fewer events, windows that were published already:
// those that overlap an open one, or share a producer's batch with one. The
// messages alone do not tell which windows these are. So a stream saves its
// progress before it sends any ack, and the next stream reads it:
//
//  1. Note the acks that the stream has released, and then its watermark. Every
//     window of those messages has closed at that watermark.
//  2. Note how far each partition has been read.
//  3. Wait until the sink has had every window that closed at that watermark,
//     and the hooks every late event that has been read.
//  4. Save the record, and only then send the acks.
//
// Whenever the stream dies, a window that lacks an acked event has thus closed
// at the saved watermark, and one that has closed there was published whole.

const (
	saveEvery = 500 * time.Millisecond
	// deliveryPoll is how often a save looks whether the sink has caught up.
	deliveryPoll = 20 * time.Millisecond
)

// progress is a record of the journal. Later releases read it, so it may only gain fields.
type progress struct {
	Writer string `json:"writer"`
	// Windows describes the windows, since the watermark says nothing about others.
	Windows    string          `json:"windows"`
	Watermark  time.Time       `json:"watermark,omitzero"`
	Partitions map[string]span `json:"partitions"`
}

// span is the part of a partition that the job has read, from First to Last.
type span struct {
	First position `json:"first"`
	Last  position `json:"last"`
	// Unacked is a position before which the broker has confirmed every ack.
	Unacked position `json:"unacked"`
}

// trackedStream is what a tracker needs of a stream.
type trackedStream interface {
	Stats() actors.Stats
	Flush(context.Context) error
	Done() <-chan struct{}
	Err() error
}

// tracker saves the progress of one stream, and sends its acks.
type tracker struct {
	journal      *journal
	history      *history
	subscription *subscription
	partitions   map[string]*unacked
	// admitted returns each partition's last message, at a moment when the stream has admitted all that was read.
	admitted func(context.Context) (map[string]position, error)
	// owned reports whether the broker has not given the partitions to another process.
	owned func() bool

	stream trackedStream
	stop   context.CancelFunc
	saving sync.WaitGroup

	// unacked is for the next record, which is due if it has changed.
	unacked map[string]position
	due     bool
}

// start saves from time to time, until the stream ends or finish is called.
func (t *tracker) start(stream trackedStream, onFailure func(error)) {
	ctx, cancel := context.WithCancel(t.subscription.alive)
	t.stream, t.stop = stream, cancel
	t.saving.Go(func() {
		defer cancel()
		select {
		case <-stream.Done():
		case <-ctx.Done():
		}
	})
	t.saving.Go(func() {
		for messaging.Pause(ctx, saveEvery) {
			if err := t.save(ctx, t.awaitStream); err != nil && ctx.Err() == nil && !errors.Is(err, errStreamEnding) {
				onFailure(api.Permanent(err))
				return
			}
		}
	})
}

var errStreamEnding = errors.New("the stream is ending")

// settle does steps 2 and 3, for a watermark.
type settle func(ctx context.Context, watermark time.Time) (read map[string]position, err error)

func (t *tracker) awaitStream(ctx context.Context, watermark time.Time) (map[string]position, error) {
	read, err := t.admitted(ctx)
	if err != nil || t.stream.Flush(ctx) != nil {
		return nil, errStreamEnding
	}
	// Flush does not wait for a key in backoff, but the sink's watermark does.
	for !t.history.hasDelivered(watermark) {
		if !messaging.Pause(ctx, deliveryPoll) {
			return nil, errStreamEnding
		}
	}
	return read, nil
}

func (t *tracker) save(ctx context.Context, settle settle) error {
	released, oldest := map[string]int{}, map[string]position{}
	for name, partition := range t.partitions {
		released[name], oldest[name] = partition.countReleased()
		t.due = t.due || released[name] > 0
	}
	if !t.due {
		return nil
	}
	var watermark time.Time
	if t.history.eventTime {
		watermark = t.stream.Stats().Watermark
	}
	read, err := settle(ctx, watermark)
	if err != nil {
		return err
	}
	if err := t.journal.save(ctx, t.history.next(watermark, read, t.unacked)); err != nil {
		return err
	}

	unacked := maps.Clone(t.unacked)
	for name, partition := range t.partitions {
		partition.ackReleased(released[name])
		if oldest[name] != nowhere {
			unacked[name] = oldest[name].batch()
		}
	}
	if err := t.subscription.flushAcks(ctx, slices.Collect(maps.Keys(t.partitions))...); err != nil {
		return err
	}
	// A new owner may have been sent these messages before they were acked.
	t.due = t.owned() && !maps.Equal(unacked, t.unacked)
	if t.due {
		t.unacked = unacked
	}
	return nil
}

// finish saves what a stream that has ended left released, and gives up the
// journal. read is how far the stream had read, and sourceFailed is true if an
// error of the source's ended it, after which a stream still finishes what is due.
func (t *tracker) finish(read func() (last map[string]position, sourceFailed bool)) error {
	defer t.journal.close()
	t.stop()
	t.saving.Wait()
	select {
	case <-t.stream.Done():
	default:
		return nil
	}
	last, sourceFailed := read()
	finished := t.stream.Err() == nil || sourceFailed && t.history.hasDelivered(t.stream.Stats().Watermark)
	if !finished || t.subscription.alive.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), lastAcksTimeout)
	defer cancel()
	settled := func(context.Context, time.Time) (map[string]position, error) { return last, nil }
	if err := t.save(ctx, settled); err != nil {
		return err
	}
	return t.save(ctx, settled) // says that the broker has those acks
}
