package kafka_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/connectors/kafka"
)

func (b *bench) hideConfigs(role string) {
	b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Resource: b.topic(role), Err: kerr.TopicAuthorizationFailed, Count: -1})
}

func TestBatchesShrinkToFitATopicThatCannotBeDescribed(t *testing.T) {
	b := newFake(t, 1)
	checkUndescribedOutput(b, b.hideConfigs)
}

func checkUndescribedOutput(b *bench, hide func(role string)) {
	b.create("small", 1, map[string]*string{"max.message.bytes": new("100000")})
	hide("small")
	// Results of 1 kB that do not compress, and many more at once than a batch may hold.
	const results = 400
	encode := func(_ api.Result[string, int], r *kgo.Record) error {
		r.Value = make([]byte, 1000)
		_, err := rand.NewChaCha8([32]byte([]byte(fmt.Sprintf("%32s", r.Key)))).Read(r.Value)
		return err
	}
	b.cluster.Options = append(b.cluster.Options, kgo.ProducerLinger(500*time.Millisecond))
	b.send(0, append(series(results, 0, 1), event{Key: "k0", At: 10})...)
	j := b.job()
	logged, logger := b.journal()
	j.Output, j.Encode, j.Stream.Logger = b.topic("small"), encode, logger
	m := b.start(sum(slidingSpec()), j)
	b.settle()
	must(b, m.stop())
	equal(b, len(b.read("small")), results)
	equal(b, logged.Has("DescribeConfigs is denied", j.Output) && logged.Has("smaller batches"), true)

	sink, err := kafka.NewSink(b.ctx, kafka.SinkConfig[string, int]{Cluster: b.cluster, Topic: j.Output, Encode: encode, Logger: logger})
	must(b, err)
	defer func() { must(b, sink.Close()) }()
	var batch api.Batch[string, int]
	for i := range results {
		batch.Results = append(batch.Results, api.Result[string, int]{Key: fmt.Sprint("s", i)})
	}
	must(b, sink.Write(b.ctx, batch))
	keys := map[string]bool{}
	for _, r := range b.read("small") {
		keys[string(r.Key)] = true
	}
	equal(b, len(keys), 2*results)
}

func TestAChangelogWhosePolicyCannotBeCheckedIsRefused(t *testing.T) {
	b := newFake(t, 1)
	checkUndescribedChangelog(b, b.hideConfigs)
}

func checkUndescribedChangelog(b *bench, hide func(role string)) {
	b.create("changelog", 1, map[string]*string{"cleanup.policy": new("delete")})
	hide("changelog")
	err := b.start(sum(slidingSpec()), b.job()).wait()
	mentions(b, err, "DescribeConfigs on topic "+b.topic("changelog"))
	equal(b, errors.Is(err, kerr.TopicAuthorizationFailed), true)
}
