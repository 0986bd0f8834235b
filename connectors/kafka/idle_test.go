package kafka_test

import (
	"context"
	"hash/crc32"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/connectors/kafka"
)

// ways are the three ways to window a topic.
var ways = map[string]func(*bench, spec){
	"job":           func(b *bench, s spec) { b.start(sum(s), b.job()) },
	"repartitioned": func(b *bench, s spec) { b.start(sum(s), b.repartitioned()) },
	"source":        func(b *bench, s spec) { b.pipeOf(s, kafka.SourceConfig[event]{}, nil) },
}

// checkNotIdleWhile has obstruct keep events from being read for several times
// the IdleTimeout. Two seconds of drift would close their window without them.
func checkNotIdleWhile(b *bench, start func(*bench, spec), obstruct func(hidden []event) (release func())) {
	const timeout = 400 * time.Millisecond
	var late, seen atomic.Int32
	s := slidingSpec()
	s.IdleTimeout = timeout
	s.OnLate = func(context.Context, api.Dropped[event]) error { late.Add(1); return nil }
	s.Filter = func(event) bool { seen.Add(1); return true }
	// Until there is an event there is no watermark, and so no drift.
	start(b, s)
	b.produce(&kgo.Record{Topic: b.topic("in"), Value: []byte(`{"key":"k0","at":-100}`)})
	b.until("the reader is at work", func() bool { return seen.Load() > 0 })
	events := []event{{Key: "k0", At: -100}, {Key: "k0", At: 8, N: 1}, {Key: "k0", At: 8, N: 2}}
	before := seen.Load()
	b.send(0, events[1])
	b.until("the event is read", func() bool { return seen.Load() > before })

	release := obstruct(events[2:])
	b.throughout(timeout+3*time.Second, "no event is late", func() bool { return late.Load() == 0 })
	release()
	// Only idleness can fire this window, once the partition really is quiet.
	b.expect(answer(events, 10))
	equal(b, late.Load(), 0)
}

func TestAnOutageIsNotSilence(t *testing.T) {
	for name, start := range ways {
		for fault, keys := range map[string][]kmsg.Key{"leader": {kmsg.Fetch, kmsg.ListOffsets}, "fetches": {kmsg.Fetch}} {
			t.Run(name+"/"+fault, func(t *testing.T) {
				b := newFake(t, 1)
				checkNotIdleWhile(b, start, func(hidden []event) func() {
					outage := b.fake.Fault(kfake.Fault{Keys: keys, Topic: b.topic("in"), Err: kerr.NotLeaderForPartition, Count: -1})
					b.until("fetches fail", func() bool { return outage.Hits() > 0 })
					b.send(0, hidden...)
					return outage.Remove
				})
			})
		}
	}
}

// An error that the client does not retry ends the reader, and the next one did not see the outage begin.
func TestProducersGetTimeToComeBackAfterAnOutageThatEndsTheReader(t *testing.T) {
	for name, start := range ways {
		t.Run(name, func(t *testing.T) {
			b := newFake(t, 1)
			checkNotIdleWhile(b, start, func(hidden []event) func() {
				outage := b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch, kmsg.ListOffsets}, Topic: b.topic("in"), Err: kerr.UnknownServerError, Count: -1})
				b.until("requests fail", func() bool { return outage.Hits() > 0 })
				b.throughout(2800*time.Millisecond, "no window fires", func() bool { return !slices.Contains(b.results(), "k0 10 1") })
				outage.Remove()
				return func() { b.send(0, hidden...) }
			})
		})
	}
}

func TestAnOpenTransactionIsNotSilence(t *testing.T) {
	for name, start := range ways {
		t.Run(name, func(t *testing.T) { checkOpenTransaction(newFake(t, 1), start) })
	}
}

func checkOpenTransaction(b *bench, start func(*bench, spec)) {
	upstream := b.connect(kgo.TransactionalID(b.topic("upstream")))
	_, _, err := upstream.ProducerID(b.ctx)
	must(b, err)
	checkNotIdleWhile(b, start, func(hidden []event) func() {
		must(b, upstream.BeginTransaction())
		must(b, upstream.ProduceSync(b.ctx, b.record(0, hidden[0])).FirstErr())
		return func() { must(b, upstream.EndTransaction(b.ctx, kgo.TryCommit)) }
	})
}

func TestAnEmptyPartitionOfASourceGoesIdleWhileAnotherIsBusy(t *testing.T) {
	b := newFake(t, 2)
	s := slidingSpec()
	s.IdleTimeout = 200 * time.Millisecond
	stream := b.pipeOf(s, kafka.SourceConfig[event]{}, nil)
	var at int64
	b.until("a window has fired", func() bool {
		b.send(0, event{Key: "a", At: at})
		at++
		return stream.Stats().Results > 0
	})
}

// Compaction can leave no record between a reader and the end of its partition.
func TestAnEmptiedBatchAtTheEndIsNoBacklog(t *testing.T) {
	b := newFake(t, 1, kfake.NumBrokers(1))
	b.send(0, series(3, 0, 1)...)
	batch := kmsg.RecordBatch{Length: 49, Magic: 2, LastOffsetDelta: 2, ProducerID: -1}
	const beforeCRCEnds = 21
	batch.CRC = int32(crc32.Checksum(batch.AppendTo(nil)[beforeCRCEnds:], crc32.MakeTable(crc32.Castagnoli)))
	b.fake.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		b.fake.KeepControl()
		request := r.(*kmsg.FetchRequest)
		if len(request.Topics) == 0 || request.Topics[0].Partitions[0].FetchOffset > 0 {
			return nil, nil, false
		}
		response, partition := request.ResponseKind().(*kmsg.FetchResponse), kmsg.NewFetchResponseTopicPartition()
		partition.HighWatermark, partition.LastStableOffset, partition.RecordBatches = 3, 3, batch.AppendTo(nil)
		response.Topics = []kmsg.FetchResponseTopic{{TopicID: request.Topics[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return response, nil, true
	})
	b.cluster.Patience = 2 * time.Second
	s := slidingSpec()
	s.IdleTimeout = 100 * time.Millisecond
	stream := b.pipeOf(s, kafka.SourceConfig[event]{}, nil)
	b.until("the partition is idle", func() bool { return stream.Stats().Inputs[0].Idle })
	b.throughout(b.cluster.Patience, "the stream runs", func() bool { return stream.Err() == nil })
	equal(t, stream.Stats().Received, 0)
}

func TestAPartitionThatHoldsBackTheWatermarkIsNamed(t *testing.T) {
	const phrase = "holds back the watermark"
	t.Run("job", func(t *testing.T) {
		b := newFake(t, 1)
		j := b.job()
		logged, logger := b.journal()
		j.Cluster.Patience, j.Stream.Logger = 2*time.Second, logger
		b.send(0, event{Key: "a"})
		b.start(sum(slidingSpec()), j)
		b.until("the partition is named", func() bool { return logged.Has(phrase, "job-in/0") })
	})
	t.Run("repartitioned", func(t *testing.T) {
		b := newFake(t, 3)
		j := b.repartitioned()
		logged, logger := b.journal()
		j.Cluster.Patience, j.Stream.Logger = 3*time.Second, logger
		b.send(0, series(1, 0, 30)...)
		b.send(2, series(1, 0, 30)...)
		b.start(sum(slidingSpec()), j)
		b.until("the empty partition is named", func() bool { return logged.Has(phrase, "job-in/1") })
	})
	t.Run("source", func(t *testing.T) {
		b := newFake(t, 2)
		logged, logger := b.journal()
		b.cluster.Patience = 2 * time.Second
		b.send(0, series(1, 0, 30)...)
		b.pipe(kafka.SourceConfig[event]{Logger: logger}, nil)
		b.until("the empty partition is named", func() bool { return logged.Has(phrase, "job-in/1") })
		equal(t, logged.Has(phrase, "job-in/0"), false)
	})
	t.Run("busy source", func(t *testing.T) {
		b := newFake(t, 2)
		logged, logger := b.journal()
		b.cluster.Patience = 2 * time.Second
		source, err := kafka.NewSource(b.ctx, kafka.SourceConfig[event]{Cluster: b.cluster, Topic: b.topic("in"), Logger: logger})
		must(t, err)
		defer func() { must(t, source.Close()) }()
		s, second := slidingSpec(), int64(0)
		s.Inputs = source.Inputs()
		discard := api.SinkFunc[string, int](func(context.Context, api.Batch[string, int]) error { return nil })
		stream, err := actors.Spawn(system.Root, sum(s), discard, actors.Config{Logger: logger, Clock: hasty{time.Now()}})
		must(t, err)
		defer func() { must(t, stream.Stop(b.ctx)) }()
		send := func() { second++; b.send(0, event{Key: "a", At: second}) }
		b.until("the stream names the empty partition", func() bool { send(); return logged.Has("holds the watermark back", "job-in/1") })
		b.throughout(2*b.cluster.Patience, "the source does not repeat it", func() bool { send(); return !logged.Has(phrase) })
		equal(t, logged.Has("job-in/0"), false)
	})
}

// hasty is a clock on which a minute takes a second.
type hasty struct{ began time.Time }

func (c hasty) Now() time.Time { return c.began.Add(60 * time.Since(c.began)) }

func (hasty) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d/60, f).Stop }
