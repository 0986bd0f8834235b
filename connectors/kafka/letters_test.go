package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/connectors/kafka"
	"github.com/oriel-stream/oriel/windowing"
	"github.com/oriel-stream/oriel/windowing/aggregate"
)

func TestLateAndDeadLetterTopics(t *testing.T) { checkLateAndDeadLetters(t, newFake(t, 1)) }

func checkLateAndDeadLetters(t *testing.T, b *bench) {
	in := b.topic("in")
	s := slidingSpec()
	s.Window = windowing.Tumbling(slide * time.Second)
	s.Key = func(e event) string { return e.Key[:1] }
	o := windowing.Process(s, func(string) failsOnZ { return failsOnZ{} })
	j := b.job()
	j.LateDataTopic, j.DeadLetterTopic = b.topic("late"), b.topic("dead")
	j.Encode = func(result api.Result[string, int], r *kgo.Record) error {
		if r.Value = []byte("1"); result.Key == "h" {
			r.Value = make([]byte, 2<<20)
		}
		return nil
	}
	m := b.start(o, j)

	late := b.record(0, event{Key: "a", At: 1, N: 7})
	late.Headers = []kgo.RecordHeader{{Key: "trace", Value: []byte("t1")}}
	b.produce(b.record(0, event{Key: "a", At: 100}), late,
		&kgo.Record{Topic: in, Value: []byte("not json")},
		&kgo.Record{Topic: in, Key: []byte("tombstone")},
		b.record(0, event{Key: "", At: 101}), b.record(0, event{Key: "z", At: 102}),
		b.record(0, event{Key: "h", At: 103}), b.record(0, event{Key: "a", At: 110}))
	b.settle()
	b.until("the letters are out", func() bool { return len(b.read("dead")) >= 5 })
	must(t, m.stop())

	b.expect([]string{"a 110 1"})
	lates := b.read("late")
	equal(t, len(lates), 1)
	equal(t, []string{string(lates[0].Value), headerOf(lates[0], "trace"), headerOf(lates[0], "oriel.origin")},
		[]string{string(late.Value), "t1", in + "/0/1"})

	want := map[string]string{in + "/0/2": "decode", in + "/0/3": "decode", in + "/0/4": "panic", in + "/0/5": "no z", "result": "max.message.bytes"}
	for _, r := range b.read("dead") {
		from, _, _ := strings.Cut(headerOf(r, "oriel.origin"), " ")
		if reason := headerOf(r, "oriel.reason"); want[from] == "" || !strings.Contains(reason, want[from]) {
			t.Errorf("unexpected dead letter from %s: %s", from, reason)
		}
		if from == in+"/0/2" {
			equal(t, string(r.Value), "not json")
		}
		delete(want, from)
	}
	equal(t, len(want), 0)
}

type failsOnZ struct{}

func (failsOnZ) Process(w api.Window[string, event]) (int, error) {
	if w.Len() == 0 {
		return 0, api.ErrSkip
	}
	if w.Key() == "z" {
		return 0, api.Permanent(errors.New("no z"))
	}
	return w.Len(), nil
}

func TestAFloodOfUndecodableRecordsBlocksNothing(t *testing.T) {
	b := newFake(t, 1)
	b.create("small", 1, map[string]*string{"max.message.bytes": new("500000")})
	j := b.job()
	j.DeadLetterTopic = b.topic("small")
	for i := range 61 {
		b.produce(&kgo.Record{Topic: b.topic("in"), Value: make([]byte, 400_000+i/60*200_000)})
	}
	events := series(1, 0, 11)
	b.send(0, events...)
	b.start(sum(slidingSpec()), j)
	b.expect(answer(events, 10))
	letters := b.read("small")
	equal(t, len(letters), 61)
	equal(t, headerOf(letters[60], "oriel.omitted"), "too large")
}

func TestWithNoDeadLetterTopicAnUndecodableRecordStopsTheJob(t *testing.T) {
	for name, repartition := range map[string]bool{"keyed": false, "repartitioned": true} {
		t.Run(name, func(t *testing.T) { checkUndecodable(t, newFake(t, 1), repartition) })
	}
}

func checkUndecodable(t *testing.T, b *bench, repartition bool) {
	const value = "private, and not JSON"
	events := series(1, 0, 11)
	b.send(0, events[:3]...)
	b.produce(&kgo.Record{Topic: b.topic("in"), Value: []byte(value)})
	b.send(0, events[3:]...)
	j, from := b.job(), b.topic("in")+"/0/3"
	logged, logger := b.journal()
	j.Repartition, j.Stream.Logger = repartition, logger
	mentions(t, b.start(sum(slidingSpec()), j).wait(), "offset 3", from, "Job.DeadLetterTopic")
	topics, err := b.admin.ListTopics(b.ctx)
	must(t, err)
	equal(t, topics.Has(b.topic("undecodable")), false)

	// Nothing was lost, so the advice works.
	j.DeadLetterTopic = b.topic("dead")
	m := b.start(sum(slidingSpec()), j)
	b.expect(answer(events, 10))
	must(t, m.stop())
	letters := b.read("dead")
	equal(t, len(letters), 1)
	equal(t, []string{string(letters[0].Value), headerOf(letters[0], "oriel.origin"), headerOf(letters[0], "oriel.kind")},
		[]string{value, from, "undecodable"})
	if !logged.Has("dead letter", from) || logged.Has("private") {
		t.Fatal("the log should name the record, and not quote it")
	}
}

func TestALateRecordIsKeptAsItWas(t *testing.T) {
	for name, repartition := range map[string]bool{"keyed": false, "repartitioned": true} {
		t.Run(name, func(t *testing.T) { checkLateRecordsReplay(t, newFake(t, 1), repartition) })
	}
}

func checkLateRecordsReplay(t *testing.T, b *bench, repartition bool) {
	b.create("brief", 1, map[string]*string{"retention.ms": new("3600000"), "message.timestamp.before.max.ms": new("3600000")})
	s, j := slidingSpec(), b.job()
	s.Time, s.RecordTime = nil, true
	j.Repartition, j.LateDataTopic = repartition, b.topic("brief")
	now := time.Now().Truncate(time.Minute)
	at := func(timestamp time.Time) *kgo.Record {
		return &kgo.Record{
			Topic: b.topic("in"), Timestamp: timestamp, Key: []byte("the producer's"), Value: []byte(`{"n": 7, "key": "a", "unknown": [1]}`),
			Headers: []kgo.RecordHeader{{Key: "via", Value: []byte("x")}, {Key: "b", Value: []byte{0xff}}, {Key: "via", Value: []byte("y")}},
		}
	}
	settle := map[bool]func(){false: b.settle, true: b.settleRepartitioned}[repartition]
	m := b.start(sum(s), j)
	b.produce(at(now))
	settle()
	// The topic would refuse the first one's timestamp, or delete the record at once.
	originals := []*kgo.Record{at(now.Add(-48 * time.Hour)), at(now.Add(-5 * time.Minute))}
	b.produce(originals...)
	settle()
	must(t, m.stop())

	letters := b.read("brief")
	equal(t, len(letters), 2)
	for i, original := range originals {
		equal(t, []any{letters[i].Key, letters[i].Value, letters[i].Headers[:3]}, []any{original.Key, original.Value, original.Headers})
	}
	equal(t, letters[0].Timestamp.Before(now), false)
	equal(t, letters[1].Timestamp, originals[1].Timestamp)

	source, err := kafka.NewSource(b.ctx, kafka.SourceConfig[event]{
		Cluster: b.cluster, Topic: j.LateDataTopic, OnUndecodable: func(context.Context, *kgo.Record, error) error { return nil },
	})
	must(t, err)
	defer func() { must(t, source.Close()) }()
	var replayed []time.Time
	for len(replayed) < 2 {
		chunk, err := source.Read(b.ctx)
		must(t, err)
		for _, r := range chunk.Records {
			replayed = append(replayed, r.Time)
		}
	}
	equal(t, replayed, []time.Time{originals[0].Timestamp, originals[1].Timestamp})
}

func TestOriginalsDoNotMakeReadingWaitForACheckpoint(t *testing.T) {
	b := newFake(t, 1)
	b.send(0, event{Key: "a", At: 100})
	value := fmt.Appendf(nil, `{"key":"a","unknown":%q}`, strings.Repeat("x", 500_000))
	const late = 50 // more than may be held
	for range late {
		b.produce(&kgo.Record{Topic: b.topic("in"), Value: value})
	}
	j, streams := b.job(), make(chan *actors.Stream[string, event, int], 1)
	j.Cluster.Options = append(j.Cluster.Options, kgo.TransactionTimeout(10*time.Minute), kgo.FetchMaxPartitionBytes(1))
	j.LateDataTopic, j.Stream.CheckpointEvery = b.topic("late"), 5*time.Minute
	j.OnStream = func(_ int32, s *actors.Stream[string, event, int]) { streams <- s }
	m := b.start(sum(slidingSpec()), j)
	stream := <-streams
	b.until("all are in", func() bool { return stream.Stats().Late == late })
	must(t, m.stop())
	letters := b.read("late")
	equal(t, len(letters), late)
	for _, r := range letters {
		equal(t, len(r.Value), len(value))
	}
}

func TestNaNIsWrittenAsNull(t *testing.T) {
	b := newFake(t, 1)
	sink, err := kafka.NewSink(b.ctx, kafka.SinkConfig[string, []float64]{Cluster: b.cluster, Topic: b.topic("out")})
	must(t, err)
	defer func() { must(t, sink.Close()) }()
	must(t, sink.Write(b.ctx, api.Batch[string, []float64]{Results: []api.Result[string, []float64]{{Value: []float64{3, math.NaN(), math.Inf(1)}}}}))
	equal(t, string(b.read("out")[0].Value), "[3,null,null]")
}

func TestAJobGoesPastTheStdDevOfOneEvent(t *testing.T) {
	b := newFake(t, 1)
	b.send(0, event{At: 1, N: 5}, event{At: 11, N: 1}, event{At: 12, N: 3}, event{At: 13, N: 5}, event{At: 20})
	s := slidingSpec()
	s.Window = windowing.Tumbling(slide * time.Second)
	ctx, stop := context.WithCancel(b.ctx)
	ended := make(chan error, 1)
	go func() {
		ended <- kafka.Run(ctx, system.Root, windowing.Aggregate(s, aggregate.StdDev(func(e event) int { return e.N })),
			kafka.Job[string, event, float64]{Cluster: b.cluster, Group: b.name, Input: b.topic("in"), Output: b.topic("out")})
	}()
	defer func() { stop(); must(t, <-ended) }()
	b.expect([]string{" 10 null", " 20 2"})
}

func TestWithNoDeadLetterTopicAnUnwritableResultStopsTheJob(t *testing.T) {
	b := newFake(t, 1)
	b.send(0, series(1, 0, 11)...)
	j := b.job()
	j.Encode = func(api.Result[string, int], *kgo.Record) error { return errors.New("no spelling") }
	mentions(t, b.start(sum(slidingSpec()), j).wait(), "no spelling", "Job.DeadLetterTopic")
}
