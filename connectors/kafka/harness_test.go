package kafka_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/connectors/internal/jobtest"
	"github.com/oriel-stream/oriel/connectors/kafka"
	"github.com/oriel-stream/oriel/internal/testing/logtest"
	"github.com/oriel-stream/oriel/windowing"
)

const length, slide = 20, 10

type (
	event = jobtest.Event
	spec  = windowing.Spec[string, event]
	op    = windowing.Op[string, event, int]
	job   = kafka.Job[string, event, int]
)

func slidingSpec() spec {
	return spec{
		Key:    func(e event) string { return e.Key },
		Time:   func(e event) time.Time { return time.Unix(e.At, 0) },
		Window: windowing.Sliding(length*time.Second, slide*time.Second),
	}
}

// sum keeps its events, as Fold does on a sliding window.
func sum(s spec) op {
	return windowing.Fold(s, func() int { return 0 }, func(n int, e event) int { return n + e.N })
}

// answer works out by brute force each "key end sum" that is due at a watermark.
func answer(events []event, watermark int64) []string {
	sums := map[string]int{}
	for _, e := range events {
		for end := e.At/slide*slide + slide; end-length <= e.At && end <= watermark; end += slide {
			sums[fmt.Sprint(e.Key, " ", end)] += e.N
		}
	}
	var lines []string
	for window, n := range sums {
		lines = append(lines, fmt.Sprint(window, " ", n))
	}
	slices.Sort(lines)
	return lines
}

// series has an event for each of some keys in each second of [from, to).
func series(keys int, from, to int64) (events []event) {
	for at := from; at < to; at++ {
		for k := range keys {
			events = append(events, event{Key: fmt.Sprint("k", k), At: at, N: int(at)*31 + k})
		}
	}
	return events
}

func headerOf(r *kgo.Record, name string) string {
	for _, h := range r.Headers {
		if h.Key == name {
			return string(h.Value)
		}
	}
	return ""
}

// bench is a cluster, fake or real, with a job's topics.
type bench struct {
	testing.TB
	ctx     context.Context
	fake    *kfake.Cluster
	cluster kafka.Cluster
	client  *kgo.Client
	admin   *kadm.Client
	name    string
}

func newFake(t *testing.T, partitions int32, options ...kfake.Opt) *bench {
	t.Parallel()
	fake := startFake(t, options...)
	b := newBench(t, fake.ListenAddrs(), "job", partitions, time.Minute)
	b.fake = fake
	return b
}

func startFake(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.GroupMinSessionTimeout(time.Second)}, options...)...)
	must(t, err)
	t.Cleanup(fake.Close)
	return fake
}

func newBench(t testing.TB, brokers []string, name string, partitions int32, limit time.Duration, login ...kgo.Opt) *bench {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	b := &bench{TB: t, ctx: ctx, name: name}
	b.cluster = kafka.Cluster{Brokers: brokers, Options: slices.Concat(login, []kgo.Opt{
		kgo.HeartbeatInterval(100 * time.Millisecond), kgo.FetchMaxWait(200 * time.Millisecond), kgo.MetadataMinAge(100 * time.Millisecond),
	})}
	b.client = b.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	b.admin = kadm.NewClient(b.client)
	b.create("in", partitions, nil)
	for _, role := range []string{"out", "late", "dead"} {
		b.create(role, 1, nil)
	}
	return b
}

func (b *bench) connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(slices.Concat(options, b.cluster.Options, []kgo.Opt{kgo.SeedBrokers(b.cluster.Brokers...)})...)
	must(b, err)
	b.Cleanup(client.Close)
	return client
}

func (b *bench) topic(role string) string { return b.name + "-" + role }

func (b *bench) create(role string, partitions int32, configs map[string]*string) {
	_, err := b.admin.CreateTopic(b.ctx, partitions, 1, configs, b.topic(role))
	must(b, err)
	b.until("the topic has its leaders", func() bool {
		ends, err := b.admin.ListEndOffsets(b.ctx, b.topic(role))
		return err == nil && ends.Error() == nil
	})
}

func (b *bench) job() job {
	logger := zerolog.New(zerolog.NewTestWriter(b)).Level(zerolog.WarnLevel)
	return job{
		Cluster: b.cluster, Group: b.name, Input: b.topic("in"), Output: b.topic("out"),
		Stream: actors.Config{CheckpointEvery: 50 * time.Millisecond, Logger: logger},
	}
}

func (b *bench) journal() (*logtest.Log, zerolog.Logger) {
	j := new(logtest.Log)
	b.Cleanup(func() {
		if b.Failed() {
			b.Log(j)
		}
	})
	return j, zerolog.New(j).Level(zerolog.WarnLevel)
}

func (b *bench) record(partition int32, e event) *kgo.Record {
	value, err := json.Marshal(e)
	must(b, err)
	return &kgo.Record{Topic: b.topic("in"), Partition: partition, Key: []byte(e.Key), Value: value}
}

func (b *bench) produce(records ...*kgo.Record) {
	b.Helper()
	must(b, b.client.ProduceSync(b.ctx, records...).FirstErr())
}

// send writes events to one partition.
func (b *bench) send(partition int32, events ...event) {
	b.Helper()
	b.sendBy(func(event) int32 { return partition }, events...)
}

func (b *bench) sendBy(place func(event) int32, events ...event) {
	b.Helper()
	var records []*kgo.Record
	for _, e := range events {
		records = append(records, b.record(place(e), e))
	}
	b.produce(records...)
}

// byKey places events as a producer does by default.
func byKey(partitions int) func(event) int32 {
	return func(e event) int32 {
		return int32(kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: []byte(e.Key)}, partitions))
	}
}

// member is one call of Run.
type member struct {
	cancel context.CancelFunc
	wait   func() error
}

var system = actor.NewActorSystem()

func (b *bench) start(o op, j job) member {
	ctx, cancel := context.WithCancel(b.ctx)
	done := make(chan error, 1)
	go func() { done <- kafka.Run(ctx, system.Root, o, j) }()
	m := member{cancel, sync.OnceValue(func() error { return <-done })}
	b.Cleanup(func() {
		if err := m.stop(); b.Failed() {
			b.Log("Run returned:", err)
		}
	})
	return m
}

func (m member) stop() error {
	m.cancel()
	return m.wait()
}

// until polls, since a broker tells no one when its state changes.
func (b *bench) until(what string, holds func() bool) {
	b.Helper()
	for !holds() {
		select {
		case <-b.ctx.Done():
			b.Fatalf("gave up waiting until %s", what)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// throughout checks, for a while, that something does not happen.
func (b *bench) throughout(d time.Duration, what string, holds func() bool) {
	b.Helper()
	end := time.Now().Add(d)
	b.until(what, func() bool {
		if !holds() {
			b.Fatalf("it does not hold that %s", what)
		}
		return time.Now().After(end)
	})
}

func (b *bench) config(role, name string) string {
	b.Helper()
	described, err := b.admin.DescribeTopicConfigs(b.ctx, b.topic(role))
	must(b, err)
	for _, config := range described[0].Configs {
		if config.Key == name {
			return config.MaybeValue()
		}
	}
	return ""
}

// lag is how many offsets of a topic the group has yet to commit, or -1 if that is unknown.
func (b *bench) lag(group, topic string) (lag int64) {
	ends, err := b.admin.ListEndOffsets(b.ctx, topic)
	if err != nil || ends.Error() != nil {
		return -1
	}
	committed, err := b.admin.FetchOffsets(b.ctx, group)
	if err != nil {
		return -1
	}
	ends.Each(func(end kadm.ListedOffset) {
		at, _ := committed.Lookup(topic, end.Partition)
		lag += end.Offset - max(at.At, 0)
	})
	return lag
}

// settle waits until the job has committed all of its input.
func (b *bench) settle() {
	b.Helper()
	b.until("the input is committed", func() bool { return b.lag(b.name, b.topic("in")) == 0 })
}

// read returns what a read_committed consumer sees of a topic. It writes a
// last record to each partition, so it waits for any open transaction.
func (b *bench) read(role string) (records []*kgo.Record) {
	b.Helper()
	topic := b.topic(role)
	details, err := b.admin.ListTopics(b.ctx, topic)
	must(b, err)
	const endKey = "o" // which a changelog ignores
	ends := map[int32]int64{}
	for partition := range details[topic].Partitions {
		end := &kgo.Record{Topic: topic, Partition: partition, Key: []byte(endKey), Value: []byte{}}
		b.produce(end)
		ends[partition] = end.Offset
	}
	consumer := b.connect(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	defer consumer.Close()
	for len(ends) > 0 {
		fetches := consumer.PollFetches(b.ctx)
		must(b, fetches.Err())
		for r := range fetches.RecordsAll() {
			if string(r.Key) != endKey {
				records = append(records, r)
			} else if end, ok := ends[r.Partition]; ok && r.Offset >= end {
				delete(ends, r.Partition)
			}
		}
	}
	return records
}

// results returns the output as "key end sum", with any repeats.
func (b *bench) results() (lines []string) {
	b.Helper()
	for _, r := range b.read("out") {
		end, err := time.Parse(time.RFC3339, headerOf(r, "oriel.end"))
		must(b, err)
		lines = append(lines, fmt.Sprintf("%s %d %s", r.Key, end.Unix(), r.Value))
	}
	slices.Sort(lines)
	return lines
}

// expect waits for as many results as it wants, and compares them.
func (b *bench) expect(want []string) {
	b.Helper()
	if len(want) == 0 {
		b.Fatal("the test expects no results")
	}
	var got []string
	b.until("the results are out", func() bool { got = b.results(); return len(got) >= len(want) })
	equal(b, got, want)
}

func equal[V any](t testing.TB, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mentions(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error does not mention %q: %v", part, err)
		}
	}
}
