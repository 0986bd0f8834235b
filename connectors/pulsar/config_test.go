package pulsar_test

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/google/go-cmp/cmp"

	"github.com/oriel-stream/oriel/api"
	connector "github.com/oriel-stream/oriel/connectors/pulsar"
	"github.com/oriel-stream/oriel/internal/testing/logtest"
	"github.com/oriel-stream/oriel/windowing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[V any](t *testing.T, what string, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func failsWith(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error %v does not mention %q", err, part)
		}
	}
}

func TestNewSourceReportsEveryFault(t *testing.T) {
	_, err := connector.NewSource(t.Context(), nil, connector.SourceConfig[int]{Guarantee: 9, Consumer: pulsar.ConsumerOptions{
		Topics: []string{"", "non-persistent://a/b/c"}, TopicsPattern: "a.*", Type: pulsar.KeyShared, RetryEnable: true,
		SubscriptionMode: pulsar.NonDurable, EnableZeroQueueConsumer: true, Decryption: &pulsar.MessageDecryptionInfo{},
	}})
	failsWith(t, err, "client is nil", "empty name", "non-persistent", "SubscriptionName", "TopicsPattern",
		"Exclusive or Failover", "RetryEnable", "Durable", "EnableZeroQueueConsumer", "Decryption", "Guarantee")

	_, err = connector.NewSource(t.Context(), nil, connector.SourceConfig[int]{Consumer: pulsar.ConsumerOptions{Type: pulsar.Failover}})
	failsWith(t, err, "needs Run", "Topic or Topics")

	_, err = connector.NewSink(t.Context(), nil, connector.SinkConfig[api.Result[string, int]]{})
	failsWith(t, err, "client is nil", "needs a Topic")
}

func TestUnreachableBrokerIsNamedAndTheTokenIsNot(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	const token = "s3cret-token"
	var logged logtest.Log
	handler := slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug})
	client, err := pulsar.NewClient(pulsar.ClientOptions{
		URL: "pulsar://" + listener.Addr().String(), OperationTimeout: 300 * time.Millisecond,
		Authentication: pulsar.NewAuthenticationToken(token), Logger: log.NewLoggerWithSlog(slog.New(handler)),
	})
	must(t, err)
	defer client.Close()

	cfg := connector.SourceConfig[int]{Consumer: pulsar.ConsumerOptions{Topic: "trades", SubscriptionName: "s"}}
	_, err = connector.NewSource(t.Context(), client, cfg)
	failsWith(t, err, `cannot look up topic "trades" at the broker`)
	t.Log(err)
	if strings.Contains(err.Error()+logged.String(), token) {
		t.Errorf("the token is in the error or the log:\n%v\n%s", err, &logged)
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = connector.NewSource(cancelled, client, cfg)
	failsWith(t, err, context.Canceled.Error())
}

func TestRunReportsEveryFault(t *testing.T) {
	op := windowing.Collect(windowing.Spec[string, int]{Inputs: []windowing.Input[int]{{Name: "mine"}}})
	err := connector.Run(t.Context(), nil, nil, op, nil, connector.Job[string, int, []int]{
		Source: connector.SourceConfig[int]{Consumer: pulsar.ConsumerOptions{Topics: []string{"a", "b"}, Type: pulsar.Failover}},
		Window: connector.WindowConfig{MaxLagMs: 1, LateDataTopic: "public/default/a"},
	})
	failsWith(t, err, "client is nil", "parent context is nil", "sink is nil", "may not declare Inputs", "also an input",
		"takes one topic", "needs Spec.Key", "SubscriptionName", "Spec.Window is not set", "Spec.MaxLag needs event time")
}
