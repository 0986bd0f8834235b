//go:build brokers && linux

package kafka_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/oriel-stream/oriel/connectors/kafka"
	"github.com/oriel-stream/oriel/internal/testing/brokertest"
)

// These tests repeat, on Kafka itself, those that rest on what only the broker can decide.

// beside is newReal for a test that leaves the broker running, and so can share it.
func beside(t *testing.T) *bench {
	t.Parallel()
	return newReal(t, 1)
}

func TestKafkaOutageIsNotSilence(t *testing.T) {
	// One outage serves all the ways, as it is slow to end.
	events := []event{{Key: "k0", At: 1, N: 1}, {Key: "k0", At: 9, N: 2}, {Key: "k0", At: 100}}
	var benches []*bench
	for _, start := range ways {
		b, s := newReal(t, 1), slidingSpec()
		s.IdleTimeout = time.Second
		b.send(0, event{Key: "k0", At: -1000}, event{Key: "k0", At: -900})
		start(b, s)
		b.until("the first windows are out", func() bool { return len(b.results()) >= 2 })
		benches = append(benches, b)
	}
	for _, b := range benches {
		b.send(0, events[0])
	}
	for _, b := range benches {
		b.until("the event is read", func() bool { return len(b.results()) >= 4 })
	}
	brokertest.Kafka.Kill(t)
	// The producers wait out the outage too, and their events are in order.
	for _, b := range benches {
		for _, e := range events[1:] {
			b.client.Produce(b.ctx, b.record(0, e), nil)
		}
	}
	time.Sleep(10 * time.Second) // longer than the window has left
	brokertest.Kafka.Start(t)
	for _, b := range benches {
		b.expect(answer(append(events, event{Key: "k0", At: -1000}, event{Key: "k0", At: -900}), 100))
	}
}

func TestKafkaWaitsEndWithThePatienceWhenTheBrokerIsGone(t *testing.T) {
	const patience = 10 * time.Second
	keyed, scattered, piped := newReal(t, 1), newReal(t, 1), newReal(t, 1)
	events := series(1, 0, 11)
	logged, logger := keyed.journal()
	for _, b := range []*bench{keyed, scattered, piped} {
		b.cluster.Patience = patience
		b.send(0, events...)
	}
	j := keyed.job()
	j.Stream.Logger = logger
	members := []member{keyed.start(sum(slidingSpec()), j), scattered.start(sum(slidingSpec()), scattered.repartitioned())}
	stream := piped.pipe(kafka.SourceConfig[event]{}, nil)
	for _, b := range []*bench{keyed, scattered, piped} {
		b.expect(answer(events, 10))
	}

	brokertest.Kafka.Kill(t)
	piped.until("the stream has ended", func() bool { return stream.Err() != nil })
	for _, err := range []error{stream.Err(), members[0].wait(), members[1].wait()} {
		if !errors.Is(err, kafka.ErrUnreachable) {
			t.Errorf("%v is not ErrUnreachable", err)
		}
	}
	must(t, keyed.ctx.Err())
	equal(t, logged.Has("waiting for the cluster"), true)
}

func TestKafkaOpenTransactionIsNotSilence(t *testing.T) {
	t.Parallel()
	for name, start := range ways {
		t.Run(name, func(t *testing.T) { checkOpenTransaction(beside(t), start) })
	}
}

func TestKafkaLongTransactionIsNamedAndWaitedFor(t *testing.T) {
	checkLongTransaction(beside(t), 6*time.Second)
}

func TestKafkaStopsAtAnUndecodableRecord(t *testing.T) { checkUndecodable(t, beside(t), false) }

func TestKafkaKeepsALateRecordAsItWas(t *testing.T) { checkLateRecordsReplay(t, beside(t), true) }

func TestKafkaEmptiedChangelogIsRefused(t *testing.T) {
	checkEmptiedChangelog(beside(t), "changelog")
}

func TestKafkaRepartitionedTopicKeepsOnlyWhatIsUnread(t *testing.T) { checkOwnTopics(beside(t)) }

// The job tells the broker's retention from the topic's own by the source that the broker gives for it.
func TestKafkaLiftsOnlyARetentionThatNoOneChose(t *testing.T) {
	admin := newReal(t, 1).admin
	alter := func(change kadm.AlterConfig) {
		altered, err := admin.AlterBrokerConfigs(context.Background(), []kadm.AlterConfig{change})
		must(t, err)
		must(t, altered[0].Err)
	}
	alter(kadm.AlterConfig{Op: kadm.SetConfig, Name: "log.retention.ms", Value: new("604800000")})
	defer alter(kadm.AlterConfig{Op: kadm.DeleteConfig, Name: "log.retention.ms"})
	checkLiftedRetention(t, func(t *testing.T) *bench { return newReal(t, 1) })
}

func TestKafkaRestoresChangelogsOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	// The state names its topics, so they must be those of the group "job".
	b := newBench(t, []string{brokertest.KafkaAddr(t)}, "job", 2, 2*time.Minute)
	t.Cleanup(func() {
		for _, role := range []string{"in", "out", "late", "dead", "repartitioned", "changelog", "repartition-changelog"} {
			_, _ = b.admin.DeleteTopic(context.Background(), b.topic(role))
		}
	})
	checkFirstRelease(b, "repartitioned")
}

// allow leaves what an ACL names open to some operations alone.
func (b *bench) allow(acl *kadm.ACLBuilder, pattern kadm.ACLPattern, operations ...kadm.ACLOperation) {
	b.Helper()
	acl.Allow("User:ANONYMOUS").AllowHosts().ResourcePatternType(pattern).Operations(operations...)
	created, err := b.admin.CreateACLs(b.ctx, acl)
	must(b, err)
	for _, c := range created {
		must(b, c.Err)
	}
	b.until("the broker has the ACLs", func() bool {
		described, err := b.admin.DescribeACLs(b.ctx, acl)
		return err == nil && !slices.ContainsFunc(described, func(d kadm.DescribeACLsResult) bool { return len(d.Described) == 0 })
	})
}

func (b *bench) denyDescribeConfigs(role string) {
	b.allow(kadm.NewACLs().Topics(b.topic(role)), kadm.ACLPatternLiteral, kadm.OpRead, kadm.OpWrite)
}

func TestKafkaBatchesShrinkWithoutDescribeConfigs(t *testing.T) {
	b := beside(t)
	checkUndescribedOutput(b, b.denyDescribeConfigs)
}

func TestKafkaChangelogNeedsDescribeConfigs(t *testing.T) {
	b := beside(t)
	checkUndescribedChangelog(b, b.denyDescribeConfigs)
}

func TestKafkaDocumentedACLsAreEnough(t *testing.T) {
	b := beside(t)
	events := series(1, 100, 121)
	b.send(0, events...)
	b.produce(&kgo.Record{Topic: b.topic("in"), Value: []byte("?")})
	j := b.repartitioned()
	logged, logger := b.journal()
	j.Group, j.Stream.Logger = b.topic("g"), logger
	outputs := func() *kadm.ACLBuilder { return kadm.NewACLs().Topics(j.Output, j.LateDataTopic, j.DeadLetterTopic) }
	b.allow(kadm.NewACLs().Topics(j.Input), kadm.ACLPatternLiteral, kadm.OpRead, kadm.OpDescribeConfigs)
	b.allow(outputs(), kadm.ACLPatternLiteral, kadm.OpWrite, kadm.OpDescribeConfigs)
	b.allow(kadm.NewACLs().Topics(j.Group), kadm.ACLPatternPrefixed, kadm.OpCreate, kadm.OpRead, kadm.OpWrite, kadm.OpDescribeConfigs, kadm.OpDelete)
	b.allow(kadm.NewACLs().Groups(j.Group), kadm.ACLPatternPrefixed, kadm.OpRead)
	b.allow(kadm.NewACLs().TransactionalIDs(j.Group), kadm.ACLPatternPrefixed, kadm.OpWrite)

	m := b.start(sum(slidingSpec()), j)
	b.until("the job has read and deleted its copies", func() bool {
		starts, err := b.admin.ListStartOffsets(b.ctx, j.Group+"-repartitioned")
		return err == nil && starts[j.Group+"-repartitioned"][0].Offset > 0 && b.lag(j.Group, j.Group+"-repartitioned") == 0
	})
	must(t, m.stop())
	equal(t, logged.Has("AUTHORIZATION") || logged.Has("denied"), false)
	b.allow(outputs(), kadm.ACLPatternLiteral, kadm.OpRead)
	b.expect(answer(events, 120))
	equal(t, len(b.read("dead")), 1)
}
