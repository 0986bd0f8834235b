package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/connectors/internal/messaging"
	"github.com/oriel-stream/oriel/internal/watermark"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
)

// stepKey is the key of a stepState, which is all that the step stores.
var stepKey = []byte("position")

// stepState is what the repartition step keeps of one input partition.
type stepState struct {
	// Its Progress has one entry: the last report.
	position
	// Trust is absent from the state of the first release.
	Trust *watermark.State `json:"trust,omitempty"`
	// Idle is how long the broker has confirmed the partition to be idle since its
	// last record. Outages and restarts interrupt that, and add nothing to it.
	Idle   time.Duration `json:"idle,omitempty"`
	Sample []placed      `json:"sample,omitempty"`
}

// shuffle moves one input partition's events to the partitions of their keys.
type shuffle[K comparable, T, R any] struct {
	*runner[K, T, R]
	log       *changelog
	reader    *reader
	state     stepState
	committed int64
	keys      api.Codec[K]
	sampled   map[K]bool

	// tracker has one input, which it judges as a stream would.
	tracker *watermark.Tracker
	group   watermark.Group
	own     watermark.Input
	began   time.Time
	// confirmed is when the partition was last found idle, or zero if it is not.
	confirmed, reported time.Time
}

func (r *runner[K, T, R]) repartition(finish context.Context, log *changelog) (err error) {
	s := &shuffle[K, T, R]{runner: r, log: log, sampled: map[K]bool{}, began: time.Now()}
	if err := s.restore(); err != nil {
		return err
	}
	log.beforeCommit = func(map[string][]byte) (int64, error) { return s.state.Next, nil }
	if s.reader, err = log.openReader(log.ctx, r.input, map[int32]int64{log.partition: s.state.Next}); err != nil {
		return err
	}
	defer s.reader.close()
	for finish.Err() == nil && log.ctx.Err() == nil {
		if err := s.forwardUntilDue(finish); err != nil {
			return err
		}
		if err := s.commit(finish); err != nil {
			return err
		}
	}
	return nil
}

func (s *shuffle[K, T, R]) restore() error {
	saved, err := get(s.log.ctx, s.log, stepKey)
	if err != nil {
		return err
	}
	if s.state.position, err = readPosition(saved, s.input); err != nil {
		return err
	}
	if saved != nil {
		if err := json.Unmarshal(saved, &s.state); err != nil {
			return fmt.Errorf("%w: the state of the repartition step: %w", checkpoint.ErrCorrupt, err)
		}
	}
	if len(s.state.Progress) == 0 {
		s.state.Progress = []progress{{From: s.log.partition, Watermark: noWatermark}}
	}
	s.committed = s.state.Next

	trust := watermark.State{Watermark: s.state.Progress[0].Watermark, Greatest: noWatermark}
	if !s.rewind(&trust.Watermark) && s.state.Trust != nil {
		trust = *s.state.Trust
	}
	s.tracker = watermark.New(watermark.Rules{
		MaxLag: int64(s.spec.MaxLag), MaxLeap: int64(s.spec.MaxLeap), IdleTimeout: int64(s.spec.IdleTimeout),
		TrustFuture: s.spec.TrustFuture || s.Stream.Clock != nil,
	}, s.clock())
	s.group.Confirms = true
	s.tracker.Add(&s.own, &s.group)
	s.tracker.Restore(trust.Watermark, noWatermark, map[*watermark.Input]watermark.State{&s.own: trust})

	if s.keys, err = s.stateKeys(); err != nil {
		return err
	}
	return s.checkSample()
}

func (s *shuffle[K, T, R]) clock() watermark.Now {
	return watermark.Now{Wall: s.now().UnixNano(), Steady: int64(time.Since(s.began))}
}

func (s *shuffle[K, T, R]) forwardUntilDue(finish context.Context) error {
	due, cancel := context.WithTimeout(finish, s.Stream.CheckpointEvery)
	defer cancel()
	for due.Err() == nil {
		if err := s.reader.fill(due); err != nil && !errors.Is(err, due.Err()) {
			return err
		}
		now := s.clock()
		s.tracker.SetClock(now)
		for r := s.reader.take(); r != nil; r = s.reader.take() {
			s.state.Next = r.Offset + 1
			if r.Attrs.IsControl() {
				continue
			}
			if err := s.forward(r, time.Unix(0, now.Wall)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *shuffle[K, T, R]) forward(r *kgo.Record, now time.Time) error {
	s.tracker.Hear(&s.own)
	s.state.Idle, s.confirmed = 0, time.Time{}
	out, err := s.route(r, now)
	if err != nil {
		out, err = s.log.refuse(r, origin(r), err)
	}
	if out == nil {
		return err
	}
	return s.log.produce(out)
}

// route returns the record to forward, if any, and moves the watermark.
func (s *shuffle[K, T, R]) route(r *kgo.Record, now time.Time) (*kgo.Record, error) {
	event, err := decode(s.decode, r)
	if err != nil {
		return nil, err
	}
	note := kgo.RecordHeader{Key: forwardedHeader, Value: toJSON(forwarded{r.Partition, r.Offset, r.Timestamp.UnixMilli()})}
	out := &kgo.Record{Topic: s.keyed.name, Key: r.Key, Value: r.Value, Headers: append(slices.Clip(r.Headers), note)}
	if err := s.keyed.admit(out); err != nil {
		return nil, err
	}
	ts, inRange := s.timeOf(event, now)
	key, err := messaging.KeyOf(&s.spec, event.Value)
	switch {
	case errors.Is(err, messaging.ErrFiltered):
		out = nil
	case err != nil:
		return out, nil //nolint:nilerr // The stream of any partition will reject it, and say why.
	default:
		if out.Partition, err = s.home(key); err != nil {
			return nil, err
		}
		s.sample(key, out.Partition)
	}
	if inRange && !s.own.Covers(ts) {
		s.tracker.Observe(&s.own, ts)
	}
	return out, nil
}

// timeOf returns an event's time, unless it has none or the stream will reject it.
func (s *shuffle[K, T, R]) timeOf(event api.Record[T], now time.Time) (int64, bool) {
	ts, err := messaging.TimeOf(&s.spec, event)
	if err != nil || !s.settings.EventTime() {
		return 0, false
	}
	inRange := !ts.Before(time.Unix(0, s.settings.MinTS)) && !ts.After(time.Unix(0, s.settings.MaxTS))
	return ts.UnixNano(), inRange && (s.spec.MaxFuture == 0 || ts.Sub(now) <= s.spec.MaxFuture)
}

// commit ends the interval's transaction, unless there is nothing new to say.
func (s *shuffle[K, T, R]) commit(finish context.Context) error {
	last := s.state.Progress[0]
	report := progress{From: s.log.partition, Idle: s.idleFor(finish), Watermark: s.own.Watermark(), At: time.Now().UnixNano()}
	changed := s.state.Next != s.committed || report.Watermark != last.Watermark || (report.Idle > 0) != (last.Idle > 0)
	if !changed && (report.Idle == 0 || time.Since(s.reported) < s.spec.IdleTimeout/2) {
		return nil
	}
	if s.settings.EventTime() {
		note := []kgo.RecordHeader{{Key: progressHeader, Value: toJSON(report)}}
		for partition := range s.keyed.partitions {
			if err := s.log.produce(&kgo.Record{Topic: s.keyed.name, Partition: partition, Value: []byte{}, Headers: note}); err != nil {
				return err
			}
		}
	}
	s.state.Progress[0], s.state.Trust = report, new(s.own.State())
	s.committed, s.reported = s.state.Next, time.Now()
	return s.log.Write(s.log.ctx, checkpoint.Batch{Commit: true, Changes: []checkpoint.Change{{Key: stepKey, Value: toJSON(s.state)}}})
}

// idleReportsLast is how long a stream believes a report of idleness. The step
// repeats one every half IdleTimeout, but only at the end of an interval.
func (r *runner[K, T, R]) idleReportsLast() time.Duration {
	return r.spec.IdleTimeout + 2*r.Stream.CheckpointEvery
}

// idleFor returns how long the partition has been idle, or 0 if it is not.
// Silence is not enough: the broker must confirm that nothing is unread.
func (s *shuffle[K, T, R]) idleFor(ctx context.Context) time.Duration {
	s.tracker.SetClock(s.clock())
	for _, question := range s.tracker.Silent(&s.group) {
		// The answer is of no use once the streams have stopped believing the last one.
		ctx, cancel := context.WithTimeout(ctx, max(s.idleReportsLast(), messaging.SlowAnswer))
		behind, err := s.reader.backlog(ctx, s.log.partition)
		cancel()
		if behind || err != nil {
			s.tracker.Deny(question)
			break
		}
		s.tracker.Confirm(question)
		if !s.confirmed.IsZero() {
			s.state.Idle += min(time.Since(s.confirmed), s.idleReportsLast())
		}
		s.confirmed = time.Now()
	}
	if !s.own.Idle() {
		s.confirmed = time.Time{}
		return 0
	}
	return max(s.state.Idle, 1)
}
