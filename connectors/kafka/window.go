package kafka

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/connectors/internal/messaging"
	"github.com/oriel-stream/oriel/internal/policies"
	"github.com/oriel-stream/oriel/windowing"
)

// window runs a partition's stream. The engine calls the sink, the hooks and
// the store's commit on one goroutine, so all three share the transaction.
func (r *runner[K, T, R]) window(finish context.Context, log *changelog) error {
	source, err := r.newFeed(log)
	if err != nil {
		return err
	}
	defer func() { source.reader.Load().close() }()
	log.beforeCommit = source.release

	spec := r.spec
	spec.Inputs = []windowing.Input[T]{{Name: inputName, Source: source, Manual: r.Repartition && r.settings.EventTime()}}
	if r.Repartition {
		spec.IdleTimeout = 0 // the repartition step judges that
	}
	r.limitHooks(&spec)
	source.addHooks(&spec)
	if r.keyed.partitions > 1 {
		source.checkPlacement(&spec)
		if err := r.checkRestoredKeys(log); err != nil {
			return err
		}
	}

	config := r.Stream
	config.Name, config.Store = fmt.Sprintf("%s-%d", config.Name, log.partition), log
	stream, err := actors.Spawn(r.parent, r.op.With(spec), r.sink(log.transaction), config)
	if err != nil {
		return err
	}
	source.spawned.Store(true)
	defer source.attend(stream)()
	if r.OnStream != nil {
		r.OnStream(log.partition, stream)
	}
	select {
	case <-finish.Done():
	case <-log.ctx.Done():
	case <-stream.Done():
	}
	// Once the lease has ended, this aborts the stream with no checkpoint.
	err = stream.Stop(log.ctx)
	<-stream.Done()
	if stream.Err() != nil {
		return stream.Err()
	}
	if err == nil && finish.Err() == nil {
		return fmt.Errorf("kafka: stream %s was stopped from outside", config.Name)
	}
	return err
}

// limitHooks keeps the stream's default retries of a hook within the cluster's patience. A Policy that is set rules.
func (r *runner[K, T, R]) limitHooks(spec *windowing.Spec[K, T]) {
	if !policies.RetriesByDefault(r.Stream.Policy) {
		return
	}
	limit := r.Cluster.patience()
	spec.OnLate, spec.OnRejected = failAfter(limit, spec.OnLate), failAfter(limit, spec.OnRejected)
	spec.OnFailure, spec.OnDeadLetter = failAfter(limit, spec.OnFailure), failAfter(limit, spec.OnDeadLetter)
}

// failAfter makes the error of a hook permanent once it has been failing for the limit.
func failAfter[V any](limit time.Duration, hook func(context.Context, V) error) func(context.Context, V) error {
	if hook == nil {
		return nil
	}
	var since atomic.Pointer[time.Time]
	return func(ctx context.Context, value V) error {
		err := hook(ctx, value)
		if err == nil {
			since.Store(nil)
			return nil
		}
		since.CompareAndSwap(nil, new(time.Now()))
		if first := since.Load(); first != nil && time.Since(*first) > limit {
			return api.Permanent(fmt.Errorf("%w (failing for %s)", err, limit))
		}
		return err
	}
}

func (r *runner[K, T, R]) sink(txn *transaction) api.Sink[K, R] {
	return api.SinkFunc[K, R](func(_ context.Context, batch api.Batch[K, R]) error {
		for _, result := range batch.Results {
			record, err := resultRecord(r.output, r.KeyCodec, r.Encode, result)
			if err != nil {
				if record, err = txn.refuse(&kgo.Record{Value: []byte{}}, "result "+result.ID(), err); err != nil {
					return txn.fail(err)
				}
			}
			if err := txn.produce(record); err != nil {
				return err
			}
		}
		return nil
	})
}

// attend does the work that goes on beside a stream, until stop is called.
func (f *feed[K, T, R]) attend(stream *actors.Stream[K, T, R]) (stop func()) {
	ctx, cancel := context.WithCancel(f.log.ctx)
	var running sync.WaitGroup
	running.Go(func() { f.freeOriginals(ctx, stream) })
	if messaging.WaitsForWatermark(&f.settings) {
		running.Go(func() { f.warnOfStandstill(ctx, stream) })
	}
	if f.Repartition {
		running.Go(func() { f.log.deleteConsumed(ctx, min(30*f.Stream.CheckpointEvery, 30*time.Second)) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (f *feed[K, T, R]) freeOriginals(ctx context.Context, stream *actors.Stream[K, T, R]) {
	for {
		select {
		case offset := <-f.crowded:
			if f.originals.size() > queueBytes/2 && stream.Flush(ctx) == nil {
				f.originals.removeBefore(offset)
			}
		case <-ctx.Done():
			return
		}
	}
}

// warnOfStandstill names the partition that open windows have long been waiting for, once for each such wait.
func (f *feed[K, T, R]) warnOfStandstill(ctx context.Context, stream *actors.Stream[K, T, R]) {
	long := f.spec.IdleTimeout + f.Cluster.longSilence()
	messaging.WatchWatermark(ctx.Done(), stream.Stats, f.Cluster.checkEvery(), long, func(stats actors.Stats, waited time.Duration) {
		f.log.seldom.Warn().Str("input", fmt.Sprintf("%s/%d", f.Input, f.slowest.Load())).Str("stream", stats.Name).
			Stringer("for", waited).Msg(messaging.HoldsBack)
	})
}

// now is the time as the streams tell it.
func (r *runner[K, T, R]) now() time.Time {
	if r.Stream.Clock != nil {
		return r.Stream.Clock.Now()
	}
	return time.Now()
}

// deleteConsumed deletes, at intervals, the input that the last commit covers. It is for a topic of the job's own.
func (t *transaction) deleteConsumed(ctx context.Context, every time.Duration) {
	var deleted int64
	for messaging.Pause(ctx, every) {
		offset := t.offset.Load()
		if offset <= deleted {
			continue
		}
		switch err := deleteBefore(ctx, t.admin, t.input.name, t.partition, offset); {
		case err == nil:
			deleted = offset
		case ctx.Err() == nil:
			t.seldom.Warn().Err(err).Str("topic", t.input.name).Int32("partition", t.partition).
				Msg("cannot delete the records that have been read, so the topic grows")
		}
	}
}
