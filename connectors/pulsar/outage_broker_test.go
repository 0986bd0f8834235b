//go:build brokers

package pulsar_test

import (
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	connector "github.com/oriel-stream/oriel/connectors/pulsar"
	"github.com/oriel-stream/oriel/internal/testing/brokertest"
	"github.com/oriel-stream/oriel/internal/testing/logtest"
	"github.com/oriel-stream/oriel/windowing"
)

// link is the network between one client and the broker, which a test can cut.
type link struct {
	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

// behindLink returns a copy of b whose client reaches the broker only through the link.
func (b *broker) behindLink() (*broker, *link) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b.t, err)
	l, target := new(link), strings.TrimPrefix(brokertest.PulsarURL(b.t), "pulsar://")
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			l.carry(near, target, listener.Addr().String())
		}
	}()
	linked := *b
	linked.client, err = pulsar.NewClient(pulsar.ClientOptions{
		URL: "pulsar://" + listener.Addr().String(), OperationTimeout: 10 * time.Second, Logger: log.DefaultNopLogger(),
	})
	must(b.t, err)
	b.t.Cleanup(func() { linked.client.Close(); _ = listener.Close(); l.setDown(true) })
	return &linked, l
}

func (l *link) carry(near net.Conn, target, self string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down {
		_ = near.Close()
		return
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		_ = near.Close()
		return
	}
	l.conns = append(l.conns, near, far)
	go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
	go func() { _, _ = io.Copy(readdressed{near, target, self}, far); _ = near.Close() }()
}

// readdressed keeps a lookup from sending the client past the link. Both ports have five digits, so no frame changes its length.
type readdressed struct {
	to             io.Writer
	actual, linked string
}

func (r readdressed) Write(data []byte) (int, error) {
	return io.WriteString(r.to, strings.ReplaceAll(string(data), r.actual, r.linked))
}

func (l *link) setDown(down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = down
	for _, conn := range l.conns {
		_ = conn.Close()
	}
	l.conns = nil
}

func (b *broker) eventually(what string, reached func() bool) {
	b.t.Helper()
	for !reached() {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-b.ctx.Done():
			b.t.Fatal("never had ", what)
		}
	}
}

func (b *broker) awaitLog(logged *logtest.Log, text string) {
	b.t.Helper()
	b.eventually("the warning "+text, func() bool { return strings.Contains(logged.String(), text) })
}

func TestAnOutageIsNotSilence(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]pulsar.SubscriptionType{"Exclusive": pulsar.Exclusive, "Failover": pulsar.Failover} {
		t.Run(name, func(t *testing.T) {
			b := connect(t)
			linked, link := b.behindLink()
			input, output := b.topic("in", 0), b.topic("out", 0)
			spec := bySecond
			spec.IdleTimeout = 2 * time.Second
			job := jobOver(connector.WindowConfig{WindowLengthDurationMs: 4000}, input)
			streams := make(chan *actors.Stream[string, event, []int], 1)
			job.Source.Consumer.Type = kind
			job.OnStream = func(_ []string, stream *actors.Stream[string, event, []int]) { streams <- stream }
			b.send(input, 1, event{"k", 1}.message())
			linked.start(windowing.Values(spec, seconds), output, job)
			stream := <-streams
			b.eventually("the first event", func() bool { return stream.Stats().Accepted == 1 })

			link.setDown(true)
			b.send(input, 1, event{"k", 2}.message(), event{"k", 3}.message())
			<-time.After(7 * time.Second) // the outage: the timeout, and then more than the window
			link.setDown(false)
			// Nothing follows these events, so only idleness can close their window.
			equal(t, "window", string(b.listen(output)().Payload()), "[1,2,3]")
			equal(t, "late events", stream.Stats().Late, 0)
			b.awaitBacklog(input, 0)
			b.send(input, 1, event{"k", 1}.message())
			b.awaitBacklog(input, 0) // a late message is acked, although no window is open to move the sink's watermark
		})
	}
}

func TestBacklogIsWhatTheBrokerHasAndTheStreamHasNot(t *testing.T) {
	t.Parallel()
	b := connect(t)
	topic := b.topic("in", 0)
	cfg := connector.SourceConfig[int]{Consumer: consumerOf(topic)}
	source := b.subscribe(cfg)
	backlog := func() bool {
		unread, err := source.Backlog(b.ctx, "persistent://"+topic)
		must(t, err)
		return unread
	}
	equal(t, "backlog of an empty topic", backlog(), false)
	b.send(topic, 2, numbers(0, 2)...)
	equal(t, "backlog before Read", backlog(), true)
	for _, r := range b.expect(source, 0, 1) {
		r.Ack()
	}
	equal(t, "backlog after Read", backlog(), false)
	must(t, source.Close())

	source = b.subscribe(cfg)
	b.eventually("an end to the backlog of messages that an earlier run has acked", func() bool { return !backlog() })
}

func TestAPartitionIsNotQuietAsSoonAsItsBrokerIsBack(t *testing.T) {
	t.Parallel()
	b := connect(t)
	linked, link := b.behindLink()
	topic := b.topic("in", 0)
	source := linked.subscribe(connector.SourceConfig[int]{Consumer: consumerOf(topic)})
	link.setDown(true)
	time.AfterFunc(3*time.Second, func() { link.setDown(false) })
	var unread bool
	answers := func() bool {
		var err error
		unread, err = source.Backlog(b.ctx, "persistent://"+topic)
		return err == nil
	}
	b.eventually("an answer", answers)
	equal(t, "backlog while producers may be reconnecting", unread, true)
	b.eventually("an end to the backlog", func() bool { return answers() && !unread })
}

func TestAPartitionThatHoldsBackTheWatermarkIsNamed(t *testing.T) {
	t.Parallel()
	b := connect(t)
	input := b.topic("in", 2)
	var logged logtest.Log
	job := jobOver(tenSeconds, input)
	job.Source.Patience, job.Source.Logger = 10*time.Second, zerolog.New(&logged)
	b.send(partition(input, 0), 1, event{"k", 1}.message(), event{"k", 11}.message())
	b.start(windowing.Values(bySecond, seconds), b.topic("out", 0), job)
	b.awaitLog(&logged, "holds back the watermark")
	for line := range strings.Lines(logged.String()) {
		if strings.Contains(line, "holds back") && !strings.Contains(line, partition(input, 1)) {
			t.Errorf("the warning does not name the empty partition: %s", line)
		}
	}
}

func TestAJobThatHasLostItsBrokerReturns(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]pulsar.SubscriptionType{"Exclusive": pulsar.Exclusive, "Failover": pulsar.Failover} {
		t.Run(name, func(t *testing.T) {
			b := connect(t)
			linked, link := b.behindLink()
			input, output := b.topic("in", 0), b.topic("out", 0)
			job := jobOver(tenSeconds, input)
			job.Source.Consumer.Type, job.Source.Patience, job.DeadLetterTopic = kind, 8*time.Second, b.topic("dead", 0)
			b.send(input, 1, event{"k", 1}.message(), event{"k", 11}.message())
			ended := make(chan error, 1)
			go func() { ended <- runTo(b.ctx, linked.client, windowing.Values(bySecond, seconds), output, job) }()
			b.awaitBacklog(input, 1)
			link.setDown(true)
			select {
			case err := <-ended:
				failsWith(t, err, "Patience of 8s")
			case <-b.ctx.Done():
				t.Fatal("Run has not returned")
			}
		})
	}
}

func TestAReaderThatIsBehindAndNotMovingSaysSo(t *testing.T) {
	t.Parallel()
	b := connect(t)
	b.admin(http.MethodPost, "namespaces/"+b.namespace+"/subscriptionDispatchRate",
		`{"dispatchThrottlingRateInMsg":1,"dispatchThrottlingRateInByte":-1,"ratePeriodInSecond":3600}`)
	topic := b.topic("in", 0)
	var logged logtest.Log
	source := b.subscribe(connector.SourceConfig[int]{Consumer: consumerOf(topic), Patience: 8 * time.Second, Logger: zerolog.New(&logged)})
	backlog := func() bool {
		unread, err := source.Backlog(b.ctx, "persistent://"+topic)
		must(t, err)
		return unread
	}
	equal(t, "backlog of an empty topic", backlog(), false)
	go func() {
		for _, err := source.Read(b.ctx); err == nil; _, err = source.Read(b.ctx) {
		}
	}()
	b.send(topic, 1, numbers(0, 500)...)
	b.awaitLog(&logged, "behind and not moving")
	equal(t, "backlog", backlog(), true)
}

func TestEveryWaitForTheBrokerEnds(t *testing.T) {
	t.Parallel()
	b := connect(t)
	linked, link := b.behindLink()
	input, output := b.topic("in", 0), b.topic("out", 0)
	var sourceLog, sinkLog logtest.Log
	source := linked.subscribe(connector.SourceConfig[int]{Consumer: consumerOf(input), Patience: 4 * time.Second, Logger: zerolog.New(&sourceLog)})
	write := linked.openSink(connector.SinkConfig[api.Result[string, []int]]{
		Producer: pulsar.ProducerOptions{Topic: output}, Patience: 4 * time.Second, Logger: zerolog.New(&sinkLog),
	})
	link.setDown(true)

	err := write()
	failsWith(t, err, "cannot publish", output, "Patience of 4s")
	equal(t, "permanent", api.IsPermanent(err), true)
	b.awaitLog(&sinkLog, "still waiting for the broker")
	_, err = source.Read(b.ctx)
	failsWith(t, err, "cannot read", input, "Patience of 4s")
	equal(t, "permanent", api.IsPermanent(err), true)
	b.awaitLog(&sourceLog, "still waiting for the broker")
}

func TestAProcessThatWasCutOffDoesNotGoOnWithItsOldWindows(t *testing.T) {
	t.Parallel()
	b := connect(t)
	linked, link := b.behindLink()
	input, output := b.topic("in", 1), b.topic("out", 0)
	only, results := partition(input, 0), b.listen(output)
	start := func(b *broker, name string) {
		job := jobOver(tenSeconds, input)
		job.Source.Consumer.Type, job.Source.Consumer.Name = pulsar.Failover, name
		b.start(windowing.Values(bySecond, seconds), output, job)
	}
	expect := func(second int, window string, backlog int) {
		t.Helper()
		b.send(only, 1, event{"k", second}.message())
		equal(t, "window", string(results().Payload()), window)
		b.awaitBacklog(only, backlog)
	}
	start(linked, "a")
	start(b, "b")
	b.await(only, "the owner a", func(s subscriptionStats) bool { return s.ActiveConsumerName == "a" && len(s.Consumers) == 2 })
	b.send(only, 1, event{"k", 1}.message())
	expect(11, "[1]", 1)

	link.setDown(true)
	b.send(only, 1, event{"k", 12}.message())
	expect(21, "[11,12]", 1)

	link.setDown(false)
	b.await(only, "the owner a", func(s subscriptionStats) bool { return s.ActiveConsumerName == "a" })
	expect(31, "[21]", 1)
}
