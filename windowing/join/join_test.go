package join_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/actors/streamtest"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/testing/seeded"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
	"github.com/oriel-stream/oriel/windowing"
	"github.com/oriel-stream/oriel/windowing/join"
)

// order and payment are the two sides. Their times are nanoseconds.
type (
	order struct {
		Key    string
		TS, ID int64
	}
	payment struct {
		For    string
		TS, ID int64
	}
	spec  = join.Spec[string, order, payment]
	event = join.Event[order, payment]
	pair  = join.Pair[order, payment]
	op    = windowing.Op[string, event, pair]
)

func specOf(leftLag, rightLag time.Duration) spec {
	return spec{
		Left: join.Side[string, order]{
			Key: func(o order) string { return o.Key }, Time: func(o order) time.Time { return time.Unix(0, o.TS) }, MaxLag: leftLag,
		},
		Right: join.Side[string, payment]{
			Key: func(p payment) string { return p.For }, Time: func(p payment) time.Time { return time.Unix(0, p.TS) }, MaxLag: rightLag,
		},
	}
}

// step is an event of either side, as the nested loops see it.
type step struct {
	right  bool
	key    string
	ts, id int64
}

func (s step) event() event {
	if s.right {
		return spec{}.FromRight(payment{s.key, s.ts, s.id})
	}
	return spec{}.FromLeft(order{s.key, s.ts, s.id})
}

// scenario is a join and the events of its two sides.
type scenario struct {
	asOf     bool
	from, to int64
	kind     join.Kind
	lags     [2]int64
	sides    [2][]step
}

func drawScenario(t *rapid.T, withinLag bool) scenario {
	s := scenario{asOf: rapid.IntRange(0, 3).Draw(t, "as of") == 0, kind: join.Kind(rapid.IntRange(0, 3).Draw(t, "kind"))}
	s.from = rapid.Int64Range(-12, 6).Draw(t, "from")
	if s.to = s.from + rapid.Int64Range(0, 14).Draw(t, "width"); s.asOf {
		s.from, s.to = s.from-s.to, 0
	}
	for side := range s.sides {
		s.lags[side] = rapid.Int64Range(0, 8).Draw(t, "lag")
		disorder, now := s.lags[side], int64(100)
		if !withinLag {
			disorder += 10
		}
		for i := range rapid.IntRange(0, 40).Draw(t, "events") {
			now += rapid.SampledFrom([]int64{0, 0, 1, 1, 2, 3, 20}).Draw(t, "forward")
			key := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "key")
			s.sides[side] = append(s.sides[side], step{side == 1, key, now - rapid.Int64Range(0, disorder).Draw(t, "behind"), int64(1 + side*100 + i)})
		}
	}
	return s
}

func (s scenario) op(sides spec) op {
	if s.asOf {
		return join.AsOf(sides, time.Duration(-s.from))
	}
	return join.Interval(sides, time.Duration(s.from), time.Duration(s.to), s.kind)
}

func (s scenario) interleave(t *rapid.T) (script []step) {
	for rest := s.sides; len(rest[0])+len(rest[1]) > 0; {
		side := rapid.IntRange(0, 1).Draw(t, "side")
		n := min(len(rest[side]), rapid.IntRange(1, 6).Draw(t, "run"))
		if n == 0 {
			side, n = 1-side, 1
		}
		script, rest[side] = append(script, rest[side][:n]...), rest[side][n:]
	}
	return script
}

// outcome is a result, with the step after which it must be out, or the number of steps for the drain.
type outcome struct {
	Left, Right, Time int64
	Step              int
}

// loops works out the results by nested loops.
func (s scenario) loops(script []step) (outcomes []outcome, late []int64) {
	marks, after := [2]int64{math.MinInt64, math.MinInt64}, make([]int64, len(script))
	var accepted []int
	for i, e := range script {
		side := map[bool]int{true: 1}[e.right]
		if e.ts < min(marks[0], marks[1]) && (!s.asOf || !e.right) {
			late = append(late, e.id)
		} else {
			accepted = append(accepted, i)
		}
		marks[side] = max(marks[side], e.ts-s.lags[side])
		after[i] = min(marks[0], marks[1])
	}
	passes := func(from int, ts int64) int {
		for ; from < len(script) && after[from] <= ts; from++ {
		}
		return from
	}
	for _, i := range accepted {
		e, partners := script[i], []int{}
		for _, j := range accepted {
			l, r := e, script[j]
			if e.right {
				l, r = r, l
			}
			if l.key == r.key && !l.right && r.right && l.ts+s.from <= r.ts && r.ts <= l.ts+s.to {
				partners = append(partners, j)
			}
		}
		switch {
		case s.asOf && !e.right:
			o, best := outcome{Left: e.id, Time: e.ts, Step: passes(i, e.ts)}, int64(math.MinInt64)
			for _, j := range partners {
				if j <= o.Step && script[j].ts >= best {
					o.Right, best = script[j].id, script[j].ts
				}
			}
			outcomes = append(outcomes, o)
		case s.asOf:
		case len(partners) == 0 && !e.right && s.kind&join.LeftOuter != 0:
			outcomes = append(outcomes, outcome{Left: e.id, Time: e.ts + s.to, Step: passes(i, e.ts+s.to)})
		case len(partners) == 0 && e.right && s.kind&join.RightOuter != 0:
			outcomes = append(outcomes, outcome{Right: e.id, Time: e.ts - s.from, Step: passes(i, e.ts-s.from)})
		case !e.right:
			for _, j := range partners {
				outcomes = append(outcomes, outcome{e.id, script[j].id, max(e.ts, script[j].ts), max(i, j)})
			}
		}
	}
	return outcomes, late
}

// play returns the outcomes, the late events, and each result's pair by its ID.
func (s scenario) play(t *rapid.T, script []step) (outcomes []outcome, late []int64, byID map[string]pair) {
	sides := specOf(time.Duration(s.lags[0]), time.Duration(s.lags[1]))
	sides.Left.OnLate = func(_ context.Context, d api.Dropped[order]) error {
		late = append(late, d.Record.Value.ID)
		return nil
	}
	sides.Right.OnLate = func(_ context.Context, d api.Dropped[payment]) error {
		late = append(late, d.Record.Value.ID)
		return nil
	}
	if rapid.Bool().Draw(t, "ordered") {
		sides.Order = strings.Compare
	}
	config := actors.Config{Shards: rapid.IntRange(1, 4).Draw(t, "shards"), Store: checkpoint.NewMemory()}
	config.MemoryBudget = rapid.SampledFrom([]int64{0, 1500}).Draw(t, "budget")
	d, byID := streamtest.New(t, s.op(sides), config), map[string]pair{}
	collect := func(step int) {
		for _, r := range d.TakeResults() {
			if _, seen := byID[r.ID()]; seen || r.Value.HasLeft != (r.Value.Left.ID != 0) || r.Value.HasRight != (r.Value.Right.ID != 0) {
				t.Fatalf("%s repeats, or is wrong about its sides: %+v", r.ID(), r.Value)
			}
			byID[r.ID()], outcomes = r.Value, append(outcomes, outcome{r.Value.Left.ID, r.Value.Right.ID, r.Time().UnixNano(), step})
		}
	}
	for i, e := range script {
		d.Send(e.event())
		if collect(i); rapid.IntRange(0, 15).Draw(t, "restart") == 7 {
			d.Restart()
		}
	}
	d.Drain()
	collect(len(script))
	if stats := d.Stream().Stats(); stats.StoredEvents+stats.LiveKeys+stats.ColdKeys > 0 {
		t.Fatalf("left over: %+v", stats)
	}
	return outcomes, late, byID
}

func TestEveryKindAgreesWithNestedLoops(t *testing.T) {
	inOrder := cmpopts.SortSlices(func(a, b outcome) bool { return a.Left < b.Left || a.Left == b.Left && a.Right < b.Right })
	seeded.Check(t, 600, func(t *rapid.T) {
		s := drawScenario(t, false)
		script := s.interleave(t)
		want, wantLate := s.loops(script)
		got, late, _ := s.play(t, script)
		if diff := cmp.Diff(want, got, inOrder) + cmp.Diff(wantLate, late); diff != "" {
			t.Fatalf("%+v (-want +got):\n%s", script, diff)
		}
	})
}

func TestResultsAndTheirIDsDoNotDependOnHowTheSidesInterleave(t *testing.T) {
	seeded.Check(t, 200, func(t *rapid.T) {
		s := drawScenario(t, true)
		_, late, first := s.play(t, s.interleave(t))
		_, _, second := s.play(t, s.interleave(t))
		if diff := cmp.Diff(first, second); diff != "" || late != nil {
			t.Fatalf("late: %v; results:\n%s", late, diff)
		}
	})
}

func TestNoResultIsBehindTheSinksWatermark(t *testing.T) {
	root := actors.NewSystem(zerolog.Nop()).Root
	seeded.Check(t, 200, func(t *rapid.T) {
		s := drawScenario(t, false)
		script := s.interleave(t)
		var watermark time.Time
		results := 0
		sink := api.SinkFunc[string, pair](func(_ context.Context, batch api.Batch[string, pair]) error {
			for _, r := range batch.Results {
				if results++; r.Time().Before(watermark) {
					return api.Permanent(fmt.Errorf("%s comes after the watermark %s", r.ID(), watermark))
				}
			}
			watermark = batch.Watermark
			return nil
		})
		stream, err := actors.Spawn(root, s.op(specOf(time.Duration(s.lags[0]), time.Duration(s.lags[1]))), sink, actors.Config{})
		for rest := script; len(rest) > 0 && err == nil; {
			var batch []event
			for n := rapid.IntRange(1, 9).Draw(t, "batch"); n > 0 && len(rest) > 0; n-- {
				batch, rest = append(batch, rest[0].event()), rest[1:]
			}
			_, err = stream.Send(context.Background(), batch...)
			err = errors.Join(err, stream.Flush(context.Background()))
		}
		if want, _ := s.loops(script); errors.Join(err, stream.Drain(context.Background())) != nil || results != len(want) {
			t.Fatalf("%d results of %d: %v, %v", results, len(want), err, stream.Err())
		}
	})
}

func TestAKeyHoldsOnlyWhatCanStillMatch(t *testing.T) {
	for name, c := range map[string]struct {
		op   op
		want int64
	}{
		"interval": {join.Interval(specOf(0, 0), 0, 10, join.FullOuter), 11 + 1},
		"as of":    {join.AsOf(specOf(0, 0), 500), 1 + 1},
	} {
		d := streamtest.New(t, c.op)
		for ts := range int64(1000) {
			d.Send(step{false, "a", ts, 1}.event(), step{true, "a", ts, 2}.event())
		}
		if stored := d.Stream().Stats().StoredEvents; stored != c.want {
			t.Errorf("%s: %d events are stored, want %d", name, stored, c.want)
		}
	}
}

func TestEventsThatCanMatchNoMoreNeitherFillAKeyNorOutlastTheirBatch(t *testing.T) {
	s := specOf(0, 0)
	s.MaxKeyEvents = 14
	d := streamtest.New(t, join.Interval(s, 0, 10, join.Inner))
	var batch []event
	for ts := range int64(1000) {
		batch = append(batch, step{false, "a", ts, 1}.event(), step{true, "a", ts, 2}.event())
	}
	d.Send(batch...)
	if stats := d.Stream().Stats(); stats.Rejected != 0 || stats.StoredEvents != 11+1 {
		t.Errorf("%d events were rejected, and %d are stored", stats.Rejected, stats.StoredEvents)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	good := join.Interval(specOf(0, 0), 0, 1, join.Inner)
	lagging, windowed := good.Spec(), good.Spec()
	lagging.KeyLag, windowed.Window = time.Hour, windowing.Tumbling(time.Hour)
	for want, bad := range map[string]op{
		"Spec.Left.Key is nil":               join.AsOf(spec{}, 0),
		"Spec.Right.MaxLag must be":          join.AsOf(specOf(0, -1), 0),
		"the interval ends before it begins": join.Interval(specOf(0, 0), 2, 1, join.Inner),
		"the kind of join is unknown":        join.Interval(specOf(0, 0), 0, 1, 9),
		"the greatest age must be":           join.AsOf(specOf(0, 0), -1),
		"Spec.KeyLag does not go with":       good.With(lagging),
		"Spec.Window and its panes":          good.With(windowed),
	} {
		if err := bad.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
