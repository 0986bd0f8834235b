package actors_test

import (
	"context"
	"log/slog"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/asynkron/protoactor-go/actor"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/windowing"
)

// Protoactor's metrics keep every actor that they have seen. A key is a pointer here, to show whether its window is kept.
func TestAHostsMetricsKeepNoWindowAlive(t *testing.T) {
	type key = *[64]byte
	for _, blocking := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			system := actor.NewActorSystem(actor.WithMetricProviders(noop.NewMeterProvider()),
				actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
			spec := windowing.Spec[key, key]{Window: windowing.Tumbling(time.Hour), Key: func(k key) key { return k }}
			op := windowing.Records(spec, func(w api.Window[key, key]) (int, error) { return w.Len(), nil })
			stream, err := actors.Spawn(system.Root, op, api.SinkFunc[key, int](func(context.Context, api.Batch[key, int]) error { return nil }), actors.Config{Blocking: blocking})
			expectError(t, err, nil)
			var keys []weak.Pointer[[64]byte]
			for range 1000 {
				k := new([64]byte)
				keys = append(keys, weak.Make(k))
				_, err := stream.Send(t.Context(), k)
				expectError(t, err, nil)
			}
			expectError(t, stream.Drain(t.Context()), nil)
			time.Sleep(time.Minute) // on the fake clock, for the last tick to pass
			synctest.Wait()
			runtime.GC()
			alive := 0
			for _, k := range keys {
				if k.Value() != nil {
					alive++
				}
			}
			if alive > 0 {
				t.Errorf("blocking %t: %d keys are kept after the stream has stopped", blocking, alive)
			}
		})
	}
}
