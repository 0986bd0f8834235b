package pulsar

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/asynkron/protoactor-go/actor"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/connectors/internal/messaging"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/reflected"
	"github.com/oriel-stream/oriel/internal/validate"
	"github.com/oriel-stream/oriel/windowing"
)

// Spawn starts a stream that reads source, as [actors.Spawn] does with the
// source's Inputs. Close the source after the stream has ended.
//
// With no store, it also keeps the stream's progress in a topic, as [Run] does,
// so that a window which comes back with fewer events after a restart is left
// out or marked Partial. ctx bounds only the reading of that topic. What cannot
// be rebuilt from unacked messages is refused, as it is by Run.
func Spawn[K comparable, T, R any](ctx context.Context, parent actor.SpawnerContext, source *Source[T],
	op windowing.Op[K, T, R], sink api.Sink[K, R], config actors.Config,
) (*actors.Stream[K, T, R], error) {
	if err := refuseJoin(op); err != nil {
		return nil, err
	}
	if source == nil || !source.spawned.CompareAndSwap(false, true) {
		return nil, errors.New("pulsar: Spawn needs a source that no other stream has read")
	}
	spec := op.Spec()
	spec.Inputs = source.Inputs()
	stream, err := spawnOn(ctx, parent, source.reader.Load(), topicsOf(source.config.Consumer), op.With(spec), sink, config)
	source.spawned.Store(err == nil)
	return stream, err
}

func refuseJoin[K comparable, T, R any](op windowing.Op[K, T, R]) error {
	settings, _ := messaging.SettingsOf(op) // an operator's mistakes are reported once the job has completed its spec
	var f validate.Problems
	f.When(settings.Rules.Kind == machine.Join, "the operator", "is a join, but Run and Spawn read one source; "+
		"open one for each side with NewSource, give its Inputs to a join.Side, and start the join with actors.Spawn and a Store")
	return f.Err()
}

// spawnOn starts a stream whose inputs r feeds. Its progress is named after the least of topics.
func spawnOn[K comparable, T, R any](ctx context.Context, parent actor.SpawnerContext, r *reader[T], topics []string,
	op windowing.Op[K, T, R], sink api.Sink[K, R], config actors.Config,
) (stream *actors.Stream[K, T, R], err error) {
	settings, err := messaging.SettingsOf(op)
	if err != nil {
		return nil, err
	}
	spec := op.Spec()
	kind := kindOf(&settings, config.Version)
	defer func() {
		if err == nil && messaging.WaitsForWatermark(&settings) {
			go warnOfStandstill(stream, spec.IdleTimeout, r.subscription.patience)
		}
	}()
	if !rebuilds(config, r.config.Guarantee) {
		return actors.Spawn(parent, op, sink, config)
	}
	var f validate.Problems
	settings.CheckRebuildable(&f, needsStore)
	if err := f.Err(); err != nil {
		return nil, err
	}
	sub := r.subscription
	op = refuseTimers(op, sub.end)                         // which also ends the acks
	if !kind.canComeBackShort() || reflected.IsNil(sink) { // actors.Spawn refuses a nil sink, but would not see one inside a filter
		return actors.Spawn(parent, op, sink, config)
	}

	j := &journal{client: sub.client, topic: r.config.ownTopic("progress", topics...), patience: sub.patience, writer: rand.Text()}
	earlier, err := j.load(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w; with no store, a job needs that topic to know which windows it has published: "+
			"create it, name a namespace for it, or use a store", err)
	}
	h := &history{windowKind: kind, log: sub.patience.log, earlier: earlier, first: map[string]position{}}
	filter := newRepeatFilter(&spec, h, sink)
	r.track(h, filter.see)
	stream, err = actors.Spawn(parent, op, filter, config)
	if err != nil {
		r.track(nil, nil)
		j.close()
		return nil, err
	}
	r.tracker = &tracker{
		journal: j, history: h, subscription: sub, partitions: r.partitions,
		admitted: r.admitted, owned: r.owned, unacked: map[string]position{},
	}
	r.tracker.start(stream, func(err error) {
		// Under Failover, the lease starts the partition's stream afresh.
		if r.config.Consumer.Type != pulsar.Failover || !errors.Is(err, errTakenOver) {
			sub.end(err)
		}
	})
	return stream, nil
}

// warnOfStandstill names the partition that open windows have long been waiting for, until the stream ends.
func warnOfStandstill(stream trackedStream, idleTimeout time.Duration, p patience) {
	long := idleTimeout + min(p.limit, time.Minute)
	messaging.WatchWatermark(stream.Done(), stream.Stats, p.warningPeriod(), long, func(stats actors.Stats, waited time.Duration) {
		for _, input := range stats.Inputs {
			if input.Slowest {
				p.log.Warn(messaging.HoldsBack, "partition", input.Name, "waited", waited.String())
			}
		}
	})
}
