package kafka_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/connectors/kafka"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
)

func forEver(key kmsg.Key, topic string, err *kerr.Error) kfake.Fault {
	return kfake.Fault{Keys: []kmsg.Key{key}, Topic: topic, Err: err, Count: -1}
}

func TestEveryWaitOfAJobEndsWithItsPatience(t *testing.T) {
	for name, c := range map[string]struct {
		fault   kfake.Fault
		doing   string
		warning string
	}{
		"output":      {forEver(kmsg.Produce, "job-out", kerr.NotEnoughReplicas), "write to job-out: NOT_ENOUGH_REPLICAS", "writing is not moving"},
		"appended":    {forEver(kmsg.Produce, "job-out", kerr.NotEnoughReplicasAfterAppend), "write to job-out: NOT_ENOUGH_REPLICAS_AFTER", "writing is not moving"},
		"changelog":   {forEver(kmsg.Produce, "job-changelog", kerr.NotEnoughReplicas), "write to job-changelog", "writing is not moving"},
		"input":       {forEver(kmsg.Fetch, "job-in", kerr.KafkaStorageError), "read job-in partition 0 at offset 0: KAFKA_STORAGE", "reading is not moving"},
		"restore":     {forEver(kmsg.Fetch, "job-changelog", kerr.KafkaStorageError), "read job-changelog partition 0", "reading is not moving"},
		"offsets":     {forEver(kmsg.ListOffsets, "job-in", kerr.OffsetNotAvailable), "list the offsets of job-in", ""},
		"fencing":     {forEver(kmsg.InitProducerID, "", kerr.ConcurrentTransactions), "take over transactional ID", ""},
		"offset":      {forEver(kmsg.TxnOffsetCommit, "", kerr.CoordinatorLoadInProgress), "commit the offset", ""},
		"commit":      {forEver(kmsg.EndTxn, "", kerr.ConcurrentTransactions), "commit", ""},
		"coordinator": {forEver(kmsg.JoinGroup, "", kerr.CoordinatorNotAvailable), "join group job", "out of the group"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newFake(t, 1)
			b.send(0, series(1, 0, 11)...)
			b.fake.Fault(c.fault)
			j := b.job()
			logged, logger := b.journal()
			j.Cluster.Patience, j.Stream.Logger = 2*time.Second, logger
			j.Cluster.Options = append(j.Cluster.Options, kgo.SessionTimeout(time.Second), kgo.RetryTimeout(time.Second))
			mentions(t, b.start(sum(slidingSpec()), j).wait(), c.doing, "failing for 2s")
			equal(t, logged.Has(c.warning), true)
		})
	}
}

func TestAStuckWriteIsWaitedOutPastTheTransactionTimeout(t *testing.T) {
	b := newFake(t, 1)
	events := series(1, 0, 11)
	b.send(0, events...)
	stuck := b.fake.Fault(forEver(kmsg.Produce, "job-out", kerr.NotEnoughReplicas))
	j := b.job()
	logged, logger := b.journal()
	j.Cluster.Patience, j.Stream.Logger = 20*time.Second, logger
	j.Cluster.Options = append(j.Cluster.Options, kgo.TransactionTimeout(time.Second))
	b.start(sum(slidingSpec()), j)
	b.until("the attempt is given up", func() bool { return logged.Has("going back", "job-out") })
	stuck.Remove()
	b.expect(answer(events, 10))
}

// The stream's own retries, five minutes by default, must add nothing.
func TestASourceAndASinkGiveUpWithTheirPatience(t *testing.T) {
	for want, fault := range map[string]kfake.Fault{
		"write to job-out: NOT_ENOUGH_REPLICAS": forEver(kmsg.Produce, "job-out", kerr.NotEnoughReplicas),
		"write to job-out: UNKNOWN_SERVER":      forEver(kmsg.Produce, "job-out", kerr.UnknownServerError),
		"read job-in partition 1 at offset 0": {
			Keys: []kmsg.Key{kmsg.Fetch}, Topic: "job-in", Partitions: []int32{1}, Err: kerr.KafkaStorageError, Count: -1,
		},
		"list the offsets of job-in": forEver(kmsg.ListOffsets, "job-in", kerr.OffsetNotAvailable),
	} {
		t.Run(want, func(t *testing.T) {
			b := newFake(t, 2)
			b.send(0, series(1, 0, 11)...)
			b.send(1, series(1, 0, 11)...)
			b.fake.Fault(fault)
			b.cluster.Patience = 2 * time.Second
			stream := b.pipe(kafka.SourceConfig[event]{}, nil)
			select {
			case <-stream.Done():
			case <-b.ctx.Done():
			}
			mentions(t, stream.Err(), want, "failing for 2s")
		})
	}
}

// lossy is a connection whose requests vanish on demand, as they do when a network is cut or a broker hangs.
type lossy struct {
	net.Conn
	cut *atomic.Bool
}

func (l lossy) Write(data []byte) (int, error) {
	if l.cut.Load() {
		return len(data), nil
	}
	return l.Conn.Write(data)
}

func TestWaitsEndWithThePatienceWhenRequestsVanish(t *testing.T) {
	for name, start := range map[string]func(*bench) (wait func() error){
		"job":           func(b *bench) func() error { return b.start(sum(slidingSpec()), b.job()).wait },
		"repartitioned": func(b *bench) func() error { return b.start(sum(slidingSpec()), b.repartitioned()).wait },
		"source": func(b *bench) func() error {
			stream := b.pipe(kafka.SourceConfig[event]{}, nil)
			return func() error { <-stream.Done(); return stream.Err() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			b, events := newFake(t, 1), series(1, 0, 31)
			var cut atomic.Bool
			b.cluster.Patience = 3 * time.Second
			b.cluster.Options = append(b.cluster.Options, kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := new(net.Dialer).DialContext(ctx, network, address)
				return lossy{conn, &cut}, err
			}))
			b.send(0, events[:11]...)
			wait := start(b)
			b.expect(answer(events, 10))
			// These find a transaction open, or a write under way.
			b.send(0, events[11:]...)
			cut.Store(true)
			if err := wait(); !errors.Is(err, kafka.ErrUnreachable) {
				t.Errorf("%v is not ErrUnreachable", err)
			}
			must(t, b.ctx.Err())
		})
	}
}

func TestALongTransactionUpstreamIsNamedAndWaitedFor(t *testing.T) {
	checkLongTransaction(newFake(t, 1), 2*time.Second)
}

func checkLongTransaction(b *bench, patience time.Duration) {
	upstream, events := b.connect(kgo.TransactionalID(b.topic("upstream"))), series(1, 0, 11)
	must(b, upstream.BeginTransaction())
	for _, e := range events {
		must(b, upstream.ProduceSync(b.ctx, b.record(0, e)).FirstErr())
	}
	j := b.job()
	logged, logger := b.journal()
	j.Cluster.Patience, j.Stream.Logger = patience, logger
	m := b.start(sum(slidingSpec()), j)
	b.until("the reader says why it waits", func() bool { return logged.Has("reading is not moving", "still open", b.topic("in")+"/0") })
	b.throughout(patience, "nothing is read", func() bool { return len(b.read("out")) == 0 })
	must(b, upstream.EndTransaction(b.ctx, kgo.TryCommit))
	b.expect(answer(events, 10))
	must(b, m.stop())
}

func TestWithNoLoggerWarningsGoToTheActorSystem(t *testing.T) {
	b := newFake(t, 1)
	b.fake.Fault(forEver(kmsg.Produce, "job-changelog", kerr.NotEnoughReplicas))
	logged, _ := b.journal()
	own := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.NewTextHandler(logged, nil)) }))
	j := b.job()
	j.Cluster.Patience, j.Stream.Logger = 2*time.Second, zerolog.Logger{}
	mentions(t, kafka.Run(b.ctx, own.Root, sum(slidingSpec()), j), "failing for")
	equal(t, logged.Has("WARN", "writing is not moving", "topic=job-changelog"), true)
}

func TestAHookThatKeepsFailingEndsWithThePatience(t *testing.T) {
	b := newFake(t, 1)
	b.send(0, event{Key: "a", At: 100}, event{Key: "a"})
	s, j := slidingSpec(), b.job()
	s.OnLate = func(context.Context, api.Dropped[event]) error { return errors.New("the hook is down") }
	j.Cluster.Patience = 2 * time.Second
	mentions(t, b.start(sum(s), j).wait(), "the hook is down", "failing for 2s")
	must(t, b.ctx.Err())
}

func TestAHookThatIsBeingRetriedDoesNotKeepItsPartition(t *testing.T) {
	b := newFake(t, 1)
	events := series(1, 100, 111)
	b.send(0, append(events, event{Key: "late"})...)
	var calls atomic.Int32
	s, j := slidingSpec(), b.job()
	s.OnLate = func(context.Context, api.Dropped[event]) error { calls.Add(1); return errors.New("the hook is down") }
	j.LateDataTopic = b.topic("late")
	j.Cluster.Options = append(j.Cluster.Options, kgo.RebalanceTimeout(3*time.Second))
	m := b.start(sum(s), j)
	b.until("the hook is retried", func() bool { return calls.Load() > 1 })
	b.start(sum(slidingSpec()), j)
	must(t, m.stop())
	b.expect(answer(events, 110))
	b.settle()
	equal(t, len(b.read("late")), 1)
}

// flaky fails its reads on demand.
type flaky struct {
	checkpoint.Store
	failing *atomic.Bool
}

func (f flaky) Read(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error {
	if f.failing.CompareAndSwap(true, false) {
		return errors.New("the disk failed")
	}
	return f.Store.Read(ctx, prefix, visit)
}

// A stream that restarted by itself would add its results to the open transaction again.
func TestAFaultOfTheCacheRepeatsNoResult(t *testing.T) {
	b := newFake(t, 1)
	events := append(series(1, 0, 11), event{Key: "cold", At: 15, N: 1}, event{Key: "k0", At: 20}, event{Key: "k0", At: 100})
	m := b.start(sum(slidingSpec()), b.job())
	b.send(0, events[:12]...)
	b.settle()
	must(t, m.stop())

	var failing atomic.Bool
	j := b.job()
	j.Cache = func(int32) (checkpoint.Store, error) { return flaky{checkpoint.NewMemory(), &failing}, nil }
	j.OnStream = func(int32, *actors.Stream[string, event, int]) { failing.Store(true) }
	m = b.start(sum(slidingSpec()), j)
	b.until("the stream has started", failing.Load)
	b.send(0, events[12:]...)
	mentions(t, m.wait(), "the disk failed")
	b.start(sum(slidingSpec()), b.job())
	b.expect(answer(events, 100))
}
