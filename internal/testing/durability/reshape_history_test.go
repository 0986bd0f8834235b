package durability

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/actors/streamtest"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/testing/enginetest"
	"github.com/oriel-stream/oriel/internal/testing/seeded"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
	"github.com/oriel-stream/oriel/windowing"
)

func expectPanes(t *testing.T, results []result, want ...string) {
	t.Helper()
	var got []string
	for _, r := range results {
		got = append(got, fmt.Sprint(r.Key, " ", r.Start.UnixNano(), "-", r.End.UnixNano(), " ", r.Value, " ", r.Pane.Partial))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// collecting stores events, and none that has expired.
func collecting(shape windowing.Shape) op {
	return windowing.Values(specOf(shape), func(events []event) (ids []int, _ error) {
		for _, e := range events {
			ids = append(ids, e.ID)
		}
		return ids, nil
	})
}

func TestASessionIsPartialIfAnEventThatAnEarlierReshapeLackedWouldHaveJoinedIt(t *testing.T) {
	d := streamtest.New(t, collecting(windowing.Tumbling(10)), actors.Config{Store: checkpoint.NewMemory()})
	d.Send(event{Key: "gone", TS: 19, ID: 1}, event{Key: "held", TS: 19, ID: 2}, event{Key: "held", TS: 21, ID: 3})
	d.TakeResults()
	d.Reshape(collecting(windowing.Tumbling(100)))
	d.Reshape(collecting(windowing.Session(8)))
	d.Send(event{Key: "gone", TS: 22, ID: 4}, event{Key: "new", TS: 27, ID: 5})
	d.Drain()
	expectPanes(t, d.Results(), "gone 22-30 [4] true", "held 21-29 [3] true", "new 27-35 [5] false")
}

func TestANewWindowIsPartialIfADrainOfTheFormerJobDroppedItsEvents(t *testing.T) {
	for name, c := range map[string]struct {
		shape windowing.Shape
		want  []string
	}{
		"longer":  {windowing.Tumbling(20), []string{"a 20-40 [3] true", "a 60-80 [4] false", "b 20-40 [2] false"}},
		"session": {windowing.Session(12), []string{"a 36-48 [3] true", "a 70-82 [4] false", "b 35-47 [2] false"}},
	} {
		t.Run(name, func(t *testing.T) {
			config, sink := actors.Config{Store: checkpoint.NewMemory(), Reshape: true}, new(unsynced)
			s := spawn(t, collecting(windowing.Tumbling(10)), new(unsynced), config)
			send(t, s, event{Key: "a", TS: 25, ID: 1})
			ok(t, s.Drain(background))
			s = spawn(t, collecting(c.shape), sink, config)
			send(t, s, event{Key: "b", TS: 35, ID: 2}) // the watermark passes the drained window
			ok(t, s.Stop(background))
			s = spawn(t, collecting(c.shape), sink, config)
			send(t, s, event{Key: "a", TS: 36, ID: 3}, event{Key: "a", TS: 70, ID: 4})
			ok(t, s.Drain(background))
			expectPanes(t, wholeWindows(&sink.journal), c.want...)
		})
	}
}

func TestASilentKeysEmptyWindowsOutliveAReshape(t *testing.T) {
	for name, c := range map[string]struct {
		shape windowing.Shape
		want  []string
	}{
		"same shape": {windowing.Tumbling(10), []string{"a 20-30 [] false", "a 30-40 [] false", "a 40-50 [] false"}},
		"longer":     {windowing.Tumbling(20), []string{"a 20-40 [] false", "a 40-60 [] false"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := specOf(windowing.Tumbling(10))
			s.FillEmpty = 40
			d := streamtest.New(t, opOf(enginetest.Aggregate, s), actors.Config{Store: checkpoint.NewMemory()})
			d.Send(event{Key: "a", TS: 1, ID: 1})
			d.AdvanceWatermark(at(25))
			d.TakeResults()
			s.Window, s.AllowedLateness = c.shape, 1
			d.Reshape(opOf(enginetest.Aggregate, s))
			d.AdvanceWatermark(at(200))
			expectPanes(t, d.Results(), c.want...)
		})
	}
}

func TestARestoredKeyHasNoEmptyWindowsOnceFillEmptyIsRemoved(t *testing.T) {
	for _, form := range []enginetest.Form{enginetest.Aggregate, enginetest.Fold} {
		s := specOf(windowing.Tumbling(10))
		s.FillEmpty = 40
		d := streamtest.New(t, opOf(form, s), actors.Config{Store: checkpoint.NewMemory()})
		d.Send(event{Key: "a", TS: 1, ID: 1})
		d.AdvanceWatermark(at(25))
		d.TakeResults()
		s.FillEmpty = 0
		d.Reshape(opOf(form, s))
		d.AdvanceWatermark(at(200))
		expectPanes(t, d.Results())
	}
}

// drawTimeJob draws a job whose windows depend only on the times of their events.
func drawTimeJob(t *rapid.T, lag int64) op {
	length := time.Duration(rapid.IntRange(1, 30).Draw(t, "length"))
	slide := time.Duration(rapid.IntRange(1, 12).Draw(t, "slide"))
	shapes := []windowing.Shape{windowing.Tumbling(length), windowing.Sliding(length, slide), windowing.Sliding(length, slide).ClosedRight(), windowing.Session(slide)}
	s := specOf(rapid.SampledFrom(shapes).Draw(t, "shape"))
	s.MaxLag = time.Duration(lag)
	s.AllowedLateness = rapid.SampledFrom([]time.Duration{0, 0, 7}).Draw(t, "lateness")
	s.KeyLag = rapid.SampledFrom([]time.Duration{0, 0, 5, 40}).Draw(t, "key lag")
	return opOf(rapid.SampledFrom(enginetest.Forms()).Draw(t, "form"), s)
}

func TestAfterAnyReshapesAndDrainsAPaneIsWholeOrSaysThatItIsNot(t *testing.T) {
	var whole int
	seeded.Check(t, 500, func(t *rapid.T) {
		lag, now := rapid.Int64Range(0, 6).Draw(t, "lag"), int64(1000)
		config := actors.Config{Store: newProbe(), Shards: 2, Reshape: true}
		var events []event
		for jobs := rapid.IntRange(2, 4).Draw(t, "jobs"); jobs > 0; jobs-- {
			op, sink, from := drawTimeJob(t, lag), new(unsynced), len(events)
			s, err := actors.Spawn(enginetest.Root(), op, sink, config)
			if errors.Is(err, checkpoint.ErrMismatch) {
				continue
			}
			ok(t, err)
			for range rapid.IntRange(0, 12).Draw(t, "events") {
				now += rapid.SampledFrom([]int64{0, 1, 2, 4, 9}).Draw(t, "forward")
				key := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "key")
				events = append(events, event{Key: key, TS: now - rapid.Int64Range(0, lag).Draw(t, "behind"), ID: len(events) + 1})
			}
			send(t, s, events[from:]...)
			if jobs == 1 || rapid.IntRange(0, 3).Draw(t, "drain") == 3 {
				ok(t, s.Drain(background))
			} else {
				ok(t, s.Stop(background))
			}
			want := wholeWindows(unbroken(t, op, events))
			for _, r := range wholeWindows(&sink.journal) {
				same := func(w result) bool {
					return windowOf(w) == windowOf(r) && slices.Equal(sorted(w.Value), sorted(r.Value))
				}
				if r.Pane.Partial {
					continue
				}
				if whole++; !slices.ContainsFunc(want, same) {
					t.Fatalf("%s has %v, is not partial, and is not among %+v", r.ID(), r.Value, want)
				}
			}
		}
	})
	if whole == 0 {
		t.Error("no pane was whole")
	}
}

func TestAnEventBehindAKeysOwnWatermarkIsLateAfterAReshapeRemovesKeyLag(t *testing.T) {
	s := specOf(windowing.Tumbling(10))
	s.KeyLag, s.Inputs = 100, []windowing.Input[event]{{Name: "x"}, {Name: "y"}}
	d := streamtest.New(t, opOf(enginetest.Aggregate, s), actors.Config{Store: checkpoint.NewMemory()})
	on := func(input string, e event) { d.SendRecords(api.Record[event]{Value: e, Input: input}) }
	on("y", event{Key: "b", TS: 1, ID: 1})
	on("x", event{Key: "a", TS: 12, ID: 2})
	on("x", event{Key: "a", TS: 35, ID: 3})
	s.KeyLag = 0
	d.Reshape(opOf(enginetest.Aggregate, s))
	on("x", event{Key: "a", TS: 13, ID: 4})
	d.Drain()
	if late := d.Late(); len(late) != 1 {
		t.Errorf("the late events are %v, and the results %v", late, d.Results())
	}
}

// An aggregate evicts in steps, whose ends depend on how its events were batched.
func TestAReshapeOfATrailingAggregateTakesOnlyTheEventsThatWereStillNeeded(t *testing.T) {
	trailing := func(length time.Duration) op {
		s := specOf(windowing.Trailing(length))
		s.MaxLag, s.AllowedLateness = 0, 100
		return opOf(enginetest.Aggregate, s)
	}
	d := streamtest.New(t, trailing(1000), actors.Config{Store: checkpoint.NewMemory()})
	d.Send(event{Key: "a", TS: 900, ID: 1}, event{Key: "a", TS: 901, ID: 2}, event{Key: "a", TS: 2000, ID: 3}, event{Key: "a", TS: 2000, ID: 4})
	d.TakeResults()
	d.Reshape(trailing(1500))
	d.Send(event{Key: "a", TS: 2000, ID: 5})
	results := d.Results()
	slices.Sort(results[0].Value) // an aggregate gets its events in any order
	expectPanes(t, results, "a 500-2000 [2 3 4 5] true")
}
