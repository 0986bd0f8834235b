package kafka_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/oriel-stream/oriel/connectors/kafka"
	"github.com/oriel-stream/oriel/internal/format"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
)

func (b *bench) empty(role string) {
	b.Helper()
	ends, err := b.admin.ListEndOffsets(b.ctx, b.topic(role))
	must(b, err)
	_, err = b.admin.DeleteTopic(b.ctx, b.topic(role))
	must(b, err)
	b.until("the topic is made again", func() bool {
		_, err := b.admin.CreateTopic(b.ctx, int32(len(ends[b.topic(role)])), 1, map[string]*string{"cleanup.policy": new("compact")}, b.topic(role))
		return err == nil
	})
}

func TestAnEmptiedChangelogIsRefused(t *testing.T) {
	for _, role := range []string{"changelog", "repartition-changelog"} {
		t.Run(role, func(t *testing.T) { checkEmptiedChangelog(newFake(t, 1), role) })
	}
}

func checkEmptiedChangelog(b *bench, role string) {
	events, j := series(1, 0, 21), b.job()
	j.Repartition = role != "changelog"
	m := b.start(sum(slidingSpec()), j)
	b.send(0, events...)
	b.expect(answer(events, 20))
	must(b, m.stop())
	b.empty(role)
	for range 2 { // the first refusal must leave nothing that passes for state
		err := b.start(sum(slidingSpec()), j).wait()
		mentions(b, err, b.topic(role)+" has no state", "new Group")
		equal(b, errors.Is(err, checkpoint.ErrCorrupt), true)
	}
	b.expect(answer(events, 20))
}

// quoted writes keys otherwise than the default does.
type quoted struct{}

func (quoted) Append(dst []byte, key string) ([]byte, error) { return append(dst, `"`+key+`"`...), nil }
func (quoted) Decode(data []byte) (string, error)            { return strings.Trim(string(data), `"`), nil }

func TestAChangeOfPlacementIsRefusedAndCanBeTakenBack(t *testing.T) {
	for name, change := range map[string]func(*job){
		"Partitioner": func(j *job) { j.Partitioner = func(string, int32) int32 { return 0 } },
		"KeyCodec":    func(j *job) { j.KeyCodec = quoted{} },
	} {
		t.Run(name, func(t *testing.T) {
			b := newFake(t, 2)
			events := series(8, 0, 41)
			send := func(events []event) { b.sendBy(func(e event) int32 { return int32(e.N % 2) }, events...) }
			m := b.start(sum(slidingSpec()), b.repartitioned())
			send(events[:8*15])
			b.settleRepartitioned()
			must(t, m.stop())

			send(events[8*15:])
			changed := b.repartitioned()
			change(&changed)
			err := b.start(sum(slidingSpec()), changed).wait()
			mentions(t, err, "would split its windows", "Job."+name)
			equal(t, errors.Is(err, kafka.ErrPartitioning), true)

			b.start(sum(slidingSpec()), b.repartitioned())
			b.expect(answer(events, 40))
		})
	}
}

func TestRestoredKeysMustStillBelongOnTheirPartition(t *testing.T) {
	b := newFake(t, 2)
	m := b.start(sum(slidingSpec()), b.job())
	b.sendBy(byKey(2), series(8, 0, 5)...)
	b.settle()
	must(t, m.stop())
	j := b.job()
	j.Partitioner = func(key string, _ int32) int32 {
		if home := byKey(2)(event{Key: key}); key != "k5" {
			return home
		}
		return 1 - byKey(2)(event{Key: key})
	}
	mentions(t, b.start(sum(slidingSpec()), j).wait(), `key "k5" was on partition`)
}

func TestTheRepartitionedTopicKeepsOnlyWhatIsUnread(t *testing.T) { checkOwnTopics(newFake(t, 1)) }

func checkOwnTopics(b *bench) {
	events := series(2, 0, 41)
	m := b.start(sum(slidingSpec()), b.repartitioned())
	b.send(0, events[:50]...)
	b.settleRepartitioned()
	b.until("what was read is deleted", func() bool {
		starts, startErr := b.admin.ListStartOffsets(b.ctx, b.topic("repartitioned"))
		ends, endErr := b.admin.ListEndOffsets(b.ctx, b.topic("repartitioned"))
		start, end := starts[b.topic("repartitioned")][0].Offset, ends[b.topic("repartitioned")][0].Offset
		return startErr == nil && endErr == nil && start > 50 && start == end
	})
	must(b, m.stop())
	b.start(sum(slidingSpec()), b.repartitioned())
	b.send(0, events[50:]...)
	b.expect(answer(events, 40))

	equal(b, []string{b.config("repartitioned", "retention.ms"), b.config("repartitioned", "retention.bytes")}, []string{"-1", "-1"})
	for _, role := range []string{"changelog", "repartition-changelog", "repartitioned"} {
		equal(b, b.config(role, "segment.bytes"), "52428800") // Confluent Cloud refuses less
	}
}

func TestOnlyARetentionThatNoOneChoseIsLifted(t *testing.T) {
	checkLiftedRetention(t, func(t *testing.T) *bench { return newFake(t, 1) })
}

func checkLiftedRetention(t *testing.T, open func(*testing.T) *bench) {
	for want, configs := range map[string]map[string]*string{"-1": nil, "1000000": {"retention.ms": new("1000000")}} {
		t.Run(want, func(t *testing.T) {
			b := open(t)
			b.create("repartitioned", 1, configs)
			b.until("the topic has a retention", func() bool { return b.config("repartitioned", "retention.ms") != "-1" })
			b.start(sum(slidingSpec()), b.repartitioned())
			b.send(0, event{Key: "a"})
			b.settleRepartitioned()
			equal(t, b.config("repartitioned", "retention.ms"), want)
		})
	}
}

func TestAJobThatMayNotDeleteSaysSoAndGoesOn(t *testing.T) {
	b := newFake(t, 1)
	b.fake.Fault(forEver(kmsg.DeleteRecords, "", kerr.TopicAuthorizationFailed))
	j, events := b.repartitioned(), series(1, 0, 21)
	logged, logger := b.journal()
	j.Stream.Logger = logger
	b.start(sum(slidingSpec()), j)
	b.send(0, events[:5]...)
	b.until("the job warns", func() bool { return logged.Has("cannot delete", "job-repartitioned") })
	b.send(0, events[5:]...)
	b.expect(answer(events, 20))
}

// fixture is what the first release left of the group "job" after reading
// series(6, 0, 25) from two partitions. The files are never written again.
type fixture struct {
	// Read has the topics that the job had read to their ends.
	Read map[string]struct {
		ID   []byte
		Ends []int64
	}
	Changelogs map[string][]struct {
		Partition  int32
		Key, Value []byte
	}
	Results []string
}

// load writes a fixture's topics. A topic's ID cannot be chosen, so it is the one thing that changes in the state.
func (b *bench) load(name string) (results []string) {
	data, err := os.ReadFile("testdata/v1-" + name + ".json")
	must(b, err)
	var f fixture
	must(b, json.Unmarshal(data, &f))
	var ids []string
	for role, read := range f.Read {
		if role != "in" {
			b.create(role, 2, nil)
		}
		for partition, end := range read.Ends {
			for range end {
				b.produce(&kgo.Record{Topic: b.topic(role), Partition: int32(partition), Value: []byte("read before")})
			}
		}
		topics, err := b.admin.ListTopics(b.ctx, b.topic(role))
		must(b, err)
		id := topics[b.topic(role)].ID
		ids = append(ids, base64.StdEncoding.EncodeToString(read.ID), base64.StdEncoding.EncodeToString(id[:]))
	}
	const keyHeader, valueHeader, checksum = 5, 4, 4
	for role, records := range f.Changelogs {
		b.create(role, 2, map[string]*string{"cleanup.policy": new("compact")})
		for _, r := range records {
			if value := []byte(strings.NewReplacer(ids...).Replace(string(r.Value))); !bytes.Equal(value, r.Value) {
				r.Value = value
				if name := r.Key[keyHeader:]; string(name) == "m" {
					r.Value = format.Seal(slices.Clone(value[:valueHeader]), name, value[valueHeader:len(value)-checksum])
				}
			}
			b.produce(&kgo.Record{Topic: b.topic(role), Partition: r.Partition, Key: r.Key, Value: r.Value})
		}
	}
	var offsets kadm.Offsets
	for partition, end := range f.Read["in"].Ends {
		offsets.AddOffset(b.topic("in"), int32(partition), end, -1)
	}
	must(b, b.admin.CommitAllOffsets(b.ctx, map[string]string{"keyed": b.name, "repartitioned": b.topic("repartition")}[name], offsets))
	return f.Results
}

func TestChangelogsOfTheFirstReleaseRestore(t *testing.T) {
	for _, name := range []string{"keyed", "repartitioned"} {
		t.Run(name, func(t *testing.T) { checkFirstRelease(newFake(t, 2), name) })
	}
}

func checkFirstRelease(b *bench, name string) {
	earlier, events := b.load(name), series(6, 0, 61)
	equal(b, earlier, answer(events, 24))
	j := b.job()
	j.Repartition = name == "repartitioned"
	// The second start reads what this release has written over the old state.
	for _, part := range [][]event{events[6*25 : 6*35], events[6*35:]} {
		m := b.start(sum(slidingSpec()), j)
		if b.sendBy(byKey(2), part...); j.Repartition {
			b.settleRepartitioned()
		} else {
			b.settle()
		}
		must(b, m.stop())
	}
	equal(b, slices.Sorted(slices.Values(append(b.results(), earlier...))), answer(events, 60))
}
