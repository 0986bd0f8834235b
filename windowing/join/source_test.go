package join_test

import (
	"context"
	"io"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/actors/streamtest"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/api/codec"
	"github.com/oriel-stream/oriel/internal/testing/seeded"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
	"github.com/oriel-stream/oriel/windowing/join"
)

// ticker gives so many events a chunk, one each nanosecond, and takes a while for each chunk.
type ticker[T any] struct {
	next, end int64
	chunk     int64
	takes     time.Duration
	event     func(ts int64) T
}

func (s *ticker[T]) Read(ctx context.Context) (chunk api.Chunk[T], err error) {
	if s.next == s.end {
		return chunk, io.EOF
	}
	select {
	case <-time.After(s.takes):
	case <-ctx.Done():
		return chunk, ctx.Err()
	}
	for limit := min(s.next+s.chunk, s.end); s.next < limit; s.next++ {
		chunk.Records = append(chunk.Records, api.Record[T]{Value: s.event(s.next)})
	}
	chunk.Position = strconv.AppendInt(nil, s.next, 10)
	return chunk, nil
}

func (s *ticker[T]) Seek(_ context.Context, position []byte) error {
	s.next, _ = strconv.ParseInt(string(position), 10, 64) // nil is the beginning
	return nil
}

// racing returns a spec whose orders come 100 times as fast as their payments.
func racing(events int64) spec {
	s := specOf(0, 0)
	key := func(ts int64) string { return strconv.FormatInt(ts%50, 10) }
	s.Left.Source = &ticker[order]{end: events, chunk: 100, takes: time.Millisecond, event: func(ts int64) order { return order{key(ts), ts, 1} }}
	s.Right.Source = &ticker[payment]{end: events, chunk: 100, takes: 100 * time.Millisecond, event: func(ts int64) payment { return payment{key(ts), ts, 1} }}
	return s
}

// run returns how many pairs a join gives, and the most events that it stores. With a store it is stopped once on the way.
func run(t *testing.T, s spec, config actors.Config) (pairs, peak int64) {
	synctest.Test(t, func(t *testing.T) {
		root := actors.NewSystem(zerolog.Nop()).Root
		sink := api.SinkFunc[string, pair](func(_ context.Context, b api.Batch[string, pair]) error { pairs += int64(len(b.Results)); return nil })
		spawn := func() *actors.Stream[string, event, pair] {
			stream, err := actors.Spawn(root, join.Interval(s, 0, 10, join.Inner), sink, config)
			if err != nil {
				t.Fatal(err)
			}
			return stream
		}
		for stream, looks := spawn(), 0; ; looks++ {
			select {
			case <-stream.Done():
				if stats := stream.Stats(); stream.Err() != nil || stats.Late > 0 {
					t.Fatalf("%d late: %v", stats.Late, stream.Err())
				}
				<-time.After(2 * time.Second) // a dead letter leaves a goroutine for a second
				return
			case <-time.After(50 * time.Millisecond):
				stats := stream.Stats()
				peak = max(peak, stats.StoredEvents+stats.Buffered)
			}
			if looks == 20 && config.Store != nil {
				if err := stream.Stop(t.Context()); err != nil {
					t.Fatal(err)
				}
				stream = spawn()
			}
		}
	})
	return pairs, peak
}

func TestMaxDriftKeepsMemoryFlatBesideASourceThatIsAHundredTimesFaster(t *testing.T) {
	if _, peak := run(t, racing(20_000), actors.Config{}); peak < 19_000 {
		t.Fatalf("with no MaxDrift only %d events pile up, so this test shows nothing", peak)
	}
	for _, events := range []int64{5000, 50_000} {
		s := racing(events)
		s.MaxDrift, s.IdleTimeout = 300, 150*time.Millisecond // a paused source must not go idle
		if pairs, peak := run(t, s, actors.Config{}); pairs != events || peak > 700 {
			t.Errorf("%d events on each side give %d pairs, and up to %d are stored", events, pairs, peak)
		}
	}
}

func TestMaxDriftPausesASourceUntilTheOtherSideSendsItsFirstEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := racing(20_000)
		s.Right.Source, s.MaxDrift = nil, 300
		sink := api.SinkFunc[string, pair](func(context.Context, api.Batch[string, pair]) error { return nil })
		stream, err := actors.Spawn(actors.NewSystem(zerolog.Nop()).Root, join.AsOf(s, time.Hour), sink, actors.Config{})
		if err != nil {
			t.Fatal(err)
		}
		expectRead := func(least, most int64) {
			t.Helper()
			<-time.After(time.Minute)
			if read := stream.Stats().Accepted; read < least || read > most {
				t.Errorf("%d events are in, want %d to %d", read, least, most)
			}
		}
		expectRead(1, 400)
		if _, err := stream.Send(t.Context(), s.FromRight(payment{"0", 5000, 1})); err != nil {
			t.Fatal(err)
		}
		expectRead(5000, 5500)
		if err := stream.Stop(t.Context()); err != nil {
			t.Error(err)
		}
		<-time.After(2 * time.Second) // a dead letter leaves a goroutine for a second
	})
}

func TestBothSourcesResumeFromACheckpoint(t *testing.T) {
	s := racing(5000)
	s.MaxDrift = 300
	if pairs, _ := run(t, s, actors.Config{Store: checkpoint.NewMemory()}); pairs != 5000 {
		t.Errorf("got %d pairs", pairs)
	}
}

func TestAQuietSideHoldsNothingUpOnceItIsIdle(t *testing.T) {
	s := specOf(0, 0)
	s.IdleTimeout = time.Minute
	d := streamtest.New(t, join.AsOf(s, time.Hour))
	d.Send(s.FromRight(payment{"a", 1, 7}), s.FromLeft(order{"a", 5, 1}))
	d.Advance(time.Minute + time.Second)
	if got := d.Results(); len(got) != 1 || got[0].Value.Right.ID != 7 {
		t.Errorf("got %+v", got)
	}
}

// countingCodec counts the events that are read back from the store.
type countingCodec struct {
	api.Codec[payment]
	decoded *atomic.Int64
}

func (c countingCodec) Decode(data []byte) (payment, error) {
	c.decoded.Add(1)
	return c.Codec.Decode(data)
}

// The events of a restored key are in the store, so each one that a match looks at is counted.
func TestAMatchReadsOnlyItsPartnersOfAMillionEvents(t *testing.T) {
	events, decoded := int64(seeded.Scale(1_000_000)), new(atomic.Int64)
	s := specOf(time.Hour, 0) // the lag keeps every payment
	inner, err := codec.Default[payment]()
	if err != nil {
		t.Fatal(err)
	}
	s.Right.Codec = countingCodec{inner, decoded}
	d := streamtest.New(t, join.Interval(s, 0, 9, join.Inner), actors.Config{Store: checkpoint.NewMemory()})
	all := make([]event, events)
	for i := range all {
		all[i] = s.FromRight(payment{"a", int64(i), 1})
	}
	d.Send(all...)
	d.Restart()
	decoded.Store(0)
	const matches, page = 10, 256
	for i := range int64(matches) {
		d.Send(s.FromLeft(order{"a", (i + 1) * events / (matches + 2), 1}))
	}
	if pairs, read := len(d.Results()), decoded.Load(); pairs != 10*matches || read > 3*matches*page {
		t.Errorf("%d pairs took reading %d events", pairs, read)
	}
}
