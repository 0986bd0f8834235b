package durability

import (
	"errors"
	"strconv"
	"time"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/testing/enginetest"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
	"github.com/oriel-stream/oriel/windowing"
)

// specimen is a job that is checkpointed half way. Together, the specimens
// have every part of the format.
type specimen struct {
	name   string
	op     op
	events []event
	budget int64
	// since is the first format version that has the specimen, if that is not 1.
	since int
	// stuck, if set, is the operator before the checkpoint. One of its keys is in backoff.
	stuck *op
}

// scatter returns events of three keys, a little out of order and with gaps.
func scatter(unit time.Duration) []event {
	events := eventsOf(48, 3)
	for i := range events {
		events[i].TS = int64(i+i/7*6-i*5%4*i%9) * int64(unit)
	}
	return events
}

func specimens() (all []specimen) {
	add := func(name string, s spec, unit time.Duration, forms ...enginetest.Form) {
		s.MaxLag = 2 * unit
		for _, form := range forms {
			all = append(all, specimen{name: name + "-" + string(form), op: opOf(form, s), events: scatter(unit)})
		}
	}
	triggered := func(shape windowing.Shape, discard bool) spec {
		s := specOf(shape)
		s.Early, s.AllowedLateness, s.Discard = windowing.Count(2), 20, discard
		return s
	}
	both := []enginetest.Form{enginetest.Process, enginetest.Aggregate}
	add("tumbling", specOf(windowing.Tumbling(12)), 1, enginetest.Values, enginetest.Fold)
	add("sliding", specOf(windowing.Sliding(24, 6)), 1, enginetest.Process, enginetest.Aggregate, enginetest.Fold)
	add("sliding-discarding", triggered(windowing.Sliding(24, 12), true), 1, both...)
	add("calendar", specOf(windowing.Calendar(windowing.Day, time.UTC)), time.Hour, both...)
	add("session", specOf(windowing.Session(6)), 1, both...)
	add("session-triggered", triggered(windowing.Session(6), false), 1, both...)
	add("count-by-duration", specOf(windowing.CountByDuration(4, 10)), 1, both...)
	add("duration-by-count", specOf(windowing.DurationByCount(20, 3)), 1, both...)
	add("count-by-count", specOf(windowing.SlidingCount(30, 3)), 1, both...)

	small, large := specOf(windowing.Sliding(24, 6)), specOf(windowing.Sliding(400, 100))
	stuck := windowing.Records(small, lister{func(w window) error {
		if w.Key() == "k1" {
			return errors.New("out of order")
		}
		return nil
	}}.Process)
	all = append(all,
		specimen{name: "pages", op: opOf(enginetest.Process, large), events: eventsOf(860, 1)},
		specimen{name: "context-state", op: tally(small), events: scatter(1)},
		specimen{name: "cold-keys", op: tally(large), events: eventsOf(1060, 2), budget: tinyBudget},
		specimen{name: "held-events", op: windowing.Records(small, lister{}.Process), events: scatter(1), stuck: &stuck},
	)

	first := len(all)
	add("trailing", specOf(windowing.Trailing(200)), 1, enginetest.Process, enginetest.Fold)
	add("session-cut", specOf(windowing.SessionBy(func(e event) time.Duration { return time.Duration(3 + e.ID%9) }).MaxLength(20)), 1, both...)
	keyed := specOf(windowing.Tumbling(4))
	keyed.KeyLag, keyed.FillEmpty, keyed.Dedupe = 30, 10, func(e event) string { return strconv.Itoa(e.ID % 31) }
	add("key-time", keyed, 1, both...)
	kept, trailing := specOf(windowing.Tumbling(2)), specOf(windowing.Trailing(400))
	kept.AllowedLateness = 1000
	stuckTrailing := stuck.With(trailing)
	all = append(all,
		specimen{name: "columns", op: opOf(enginetest.Process, large), events: eventsOf(860, 1)},
		specimen{name: "trailing-pivots", op: opOf(enginetest.Aggregate, trailing), events: eventsOf(120, 1)},
		specimen{name: "kept-pages", op: opOf(enginetest.Aggregate, kept), events: eventsOf(200, 1)},
		specimen{name: "timers", op: enginetest.Process.Op(small, &enginetest.Ledger{Timeout: 15}), events: scatter(1)},
		specimen{name: "held-trailing", op: windowing.Records(trailing, lister{}.Process), events: scatter(1), stuck: &stuckTrailing},
	)
	for i := first; i < len(all); i++ {
		all[i].since = 2
	}
	return all
}

// begin checkpoints the first half of the events, and returns their results.
func (s specimen) begin(t tester, store checkpoint.Store) *journal {
	op, sink := s.op, new(journal)
	if s.stuck != nil {
		op = *s.stuck
	}
	config := actors.Config{Store: store, Shards: 1, MemoryBudget: s.budget}
	config.Policy.Backoff = time.Hour
	stream := spawn(t, op, sink, config)
	defer abort(stream)
	for _, e := range s.events[:len(s.events)/2] {
		record := api.Record[event]{Value: e}
		if e.ID%10 == 0 {
			record.ID, record.Properties = "tenth", map[string]string{"trace": "on"}
		}
		_, err := stream.SendRecords(background, record)
		ok(t, err)
	}
	ok(t, stream.Checkpoint(background))
	return sink
}

func (s specimen) rest() []event { return s.events[len(s.events)/2:] }
