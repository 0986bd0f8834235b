package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/oriel-stream/oriel/connectors/internal/messaging"
)

// The client retries a fetch for ever and in silence, so a partition that it
// cannot read looks like one that is quiet. A reader's monitor tells the two
// apart. At intervals it asks the leaders where the partitions that have not
// moved end. If one has more, it fetches from that partition itself, to learn
// what is in the way.

var (
	errOpenTransaction = errors.New("the next records are in a transaction that is still open")
	errNotFetched      = errors.New("it has records, but none arrive")
)

// watched is what the monitor knows of one partition.
type watched struct {
	offset int64
	// moved is when the offset was last seen to change, and healthy when nothing was last seen to be wrong.
	moved, healthy time.Time
	// behind is whether the last check found a reason that the partition did not move.
	behind bool
}

// monitor returns when ctx is done, or with an error once a partition could not be read for the cluster's patience.
func (r *reader) monitor(ctx context.Context) error {
	all := map[int32]*watched{}
	for partition, c := range r.cursors {
		all[partition] = &watched{offset: c.next(), moved: time.Now(), healthy: time.Now()}
	}
	for messaging.Pause(ctx, r.cluster.checkEvery()) {
		var still []int32
		for partition, w := range all {
			if next := r.cursors[partition].next(); next != w.offset {
				*w = watched{offset: next, moved: time.Now(), healthy: time.Now()}
			} else {
				still = append(still, partition)
			}
		}
		obstacles := r.diagnose(ctx, still)
		if ctx.Err() != nil {
			break
		}
		for _, partition := range slices.Sorted(maps.Keys(obstacles)) {
			if err := r.judge(ctx, partition, all[partition], obstacles[partition]); err != nil {
				return err
			}
		}
	}
	return nil
}

// judge acts only on an obstacle that it meets twice running: once may be a record that has just arrived.
func (r *reader) judge(ctx context.Context, partition int32, w *watched, obstacle error) error {
	again := w.behind
	w.behind = obstacle != nil && r.cursors[partition].next() == w.offset
	// The coordinator ends an open transaction in time, and until then its producer has every right to it.
	if !w.behind || errors.Is(obstacle, errOpenTransaction) && !r.topic.exclusive {
		w.healthy = time.Now()
	}
	switch {
	case !w.behind || !again:
		return nil
	case time.Since(w.healthy) > r.cluster.patience():
		return r.giveUp(ctx, fmt.Errorf("kafka: read %s partition %d at offset %d: %w", r.topic.name, partition, w.offset, obstacle))
	}
	r.logger.Warn().Err(obstacle).Str("input", fmt.Sprintf("%s/%d", r.topic.name, partition)).Int64("offset", w.offset).
		Stringer("for", time.Since(w.moved).Round(time.Millisecond)).Msg("reading is not moving")
	return nil
}

// diagnose returns what keeps each of some partitions from moving, or nil for one that has nothing to read.
func (r *reader) diagnose(ctx context.Context, partitions []int32) map[int32]error {
	if len(partitions) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, min(requestTimeout, r.cluster.patience()))
	defer cancel()
	// Each is asked about on its own, so that a broker that is down delays no other's.
	found := make([]error, len(partitions))
	var asking sync.WaitGroup
	for i, partition := range partitions {
		asking.Go(func() {
			behind, err := r.behind(ctx, partition)
			if found[i] = err; behind {
				found[i] = r.probe(ctx, partition)
			}
		})
	}
	asking.Wait()
	obstacles := map[int32]error{}
	for i, partition := range partitions {
		obstacles[partition] = found[i]
	}
	return obstacles
}

// probe fetches the next batch of a partition that is behind, and says why the reader has not.
func (r *reader) probe(ctx context.Context, partition int32) error {
	c := r.cursors[partition]
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = partition, c.next(), 1
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = stableEnd.isolation
	request.Topics = []kmsg.FetchRequestTopic{{Topic: r.topic.name, TopicID: r.topic.id, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	leader, _, err := r.client.PartitionLeader(r.topic.name, partition)
	if err != nil || leader < 0 {
		return cmp.Or(err, error(kerr.LeaderNotAvailable))
	}
	response, err := request.RequestWith(ctx, r.admin.Broker(int(leader)))
	if err != nil {
		return err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return cmp.Or(kerr.ErrorForCode(response.ErrorCode), errNotFetched)
	}
	fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
		KeepControlRecords: true, Offset: wanted.FetchOffset, IsolationLevel: kgo.ReadCommitted(), Topic: r.topic.name, Partition: partition,
	}, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	switch {
	case fetched.Err != nil:
		return fetched.Err
	case fetched.LastStableOffset <= wanted.FetchOffset:
		return errOpenTransaction
	case len(fetched.Records) == 0 && next > wanted.FetchOffset:
		c.skipped.Store(next) // compaction has emptied the batch, or it was aborted
		return nil
	case r.starved.Load():
		return errNotFetched
	}
	return nil // the stream is busy, and has not asked for more
}
