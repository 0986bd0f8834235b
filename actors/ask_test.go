package actors_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/supervisor"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
	"github.com/oriel-stream/oriel/windowing"
	"github.com/oriel-stream/oriel/windowing/aggregate"
)

func lastMinute() beatSpec { return beatsIn(windowing.Trailing(time.Minute)) }

func sumOfBeats() windowing.Aggregator[beat, aggregate.Total, int64] {
	return aggregate.Sum(func(b beat) int64 { return int64(b.N) })
}

// askLater asks on a goroutine, and notes the answer or the error.
func askLater(t *testing.T, stream *beatStream, replies *journal[string], b beat) {
	go func() {
		if r, err := stream.Ask(context.WithoutCancel(t.Context()), b); err != nil {
			replies.add(err.Error())
		} else {
			replies.add(labelOf(r))
		}
	}()
	synctest.Wait()
}

func TestAnAskedEventsResultGoesToItsCallerAlone(t *testing.T) {
	eachWayToRun(t, func(t *testing.T, system *actor.ActorSystem, config actors.Config) {
		stream, sink := launchTaped(t, system, processBeats(lastMinute(), nil), config)
		sendAll(t, stream, beat{"a", 1, 1})
		answer, err := stream.Ask(t.Context(), beat{"a", 2, 2})
		expectError(t, err, nil)
		expectSame(t, "answer", labelOf(answer), "a@2=3")
		sendAll(t, stream, beat{"a", 61, 4})
		sink.expect(t, "a@1=1", "a@61=6")
	})
}

func TestWithNoSinkSendOnlyStoresAndOldEventsStillGo(t *testing.T) {
	eachWayToRun(t, func(t *testing.T, system *actor.ActorSystem, config actors.Config) {
		var calls journal[int]
		stream := launch(t, system, processBeats(lastMinute(), func(w beatWindow) error { calls.add(w.NewLen()); return nil }), nil, config)
		sendAll(t, stream, beat{"a", 1, 1}, beat{"a", 2, 2})
		answer, err := stream.Ask(t.Context(), beat{"a", 3, 4})
		expectError(t, err, nil)
		expectSame(t, "answer and calls", []any{answer.Value, calls.all()}, []any{7, []int{3}})
		for second := range 1000 {
			sendAll(t, stream, beat{"a", 4 + second, 1})
		}
		expectError(t, stream.Flush(t.Context()), nil)
		expectSame(t, "stored: a window, its lateness, and the last event", stream.Stats().StoredEvents, 121)
		answer, _ = stream.Ask(t.Context(), beat{"a", 1004, 1})
		expectSame(t, "answer", answer.Value, 60)
	})
}

func TestAskSaysWhyThereIsNoAnswer(t *testing.T) {
	eachWayToRun(t, func(t *testing.T, system *actor.ActorSystem, config actors.Config) {
		spec := lastMinute()
		spec.Filter, spec.OnDeadLetter = func(b beat) bool { return b.Key != "filtered" }, new(journal[api.DeadLetter[string, beat]]).hook
		stream := launch(t, system, processBeats(spec, func(w beatWindow) error {
			return map[string]error{"failing": errBoom, "skipping": api.ErrSkip}[w.Key()]
		}), nil, config)
		sendAll(t, stream, beat{"a", 100, 1})
		for b, want := range map[beat]error{
			{"a", 39, 1}: api.ErrLate, {"a", 40, 1}: nil, {"a", 1 << 40, 1}: api.ErrTimeRange,
			{"filtered", 100, 1}: api.ErrFiltered, {"failing", 100, 1}: errBoom, {"skipping", 100, 1}: api.ErrSkip,
		} {
			_, err := stream.Ask(t.Context(), b)
			expectError(t, err, want)
		}
		_, _, err := stream.AskIf(t.Context(), beat{"a", 100, 1}, func(int) bool { return true })
		expectMention(t, err, "needs a fold or an aggregate")
		expectError(t, stream.Stop(t.Context()), nil)
		_, err = stream.Ask(t.Context(), beat{"a", 100, 1})
		expectError(t, err, api.ErrStopped)

		tumbling, _ := launchTaped(t, system, foldBeats(everyTenSeconds()), actors.Config{})
		_, err = tumbling.Ask(t.Context(), beat{})
		expectMention(t, err, "trailing")
	})
}

func TestAnEventThatAnAggregateOrAPredicatePanicsOnIsNotCounted(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		spec, letters := lastMinute(), new(journal[api.DeadLetter[string, beat]])
		spec.OnDeadLetter = letters.hook
		stream := launch(t, system, windowing.Aggregate(spec, aggregate.Sum(func(b beat) int64 { return int64(60 / b.N) })), nil, actors.Config{})
		for i := range 30 {
			sendAll(t, stream, beat{"a", i, 60})
		}
		_, err := stream.Ask(t.Context(), beat{"a", 30, 0})
		expectMention(t, err, "divide by zero")
		_, stored, err := stream.AskIf(t.Context(), beat{"a", 30, 1}, func(int64) bool { panic(errBoom) })
		expectError(t, err, errBoom)
		answer, err := stream.Ask(t.Context(), beat{"a", 31, 60})
		expectError(t, errors.Join(err, stream.Flush(t.Context())), nil)
		expectSame(t, "answer, stored and letters", []any{answer.Value, stored, len(letters.all())}, []any{int64(31), false, 1})
	})
}

func TestSixteenCallersOfAskIfNeverPassAQuota(t *testing.T) {
	const callers, asks, quota = 16, 500, 1000
	stream := launch(t, actors.NewSystem(zerolog.Nop()), windowing.Horizons(lastMinute(), sumOfBeats(), time.Second, time.Minute), nil, actors.Config{})
	var granted [2]atomic.Int64
	var group sync.WaitGroup
	for caller := range callers {
		group.Go(func() {
			for i := range asks { // the callers' clocks disagree
				b := beat{strconv.Itoa(i % 2), (i*7 + caller*13) % 60, 1}
				sums, stored, err := stream.AskIf(t.Context(), b, func(sums []int64) bool { return sums[1] <= quota })
				if err != nil || stored != (sums.Value[1] <= quota) {
					t.Errorf("%v, stored %t: %v", sums.Value, stored, err)
				}
				if stored {
					granted[i%2].Add(1)
				}
			}
		})
	}
	group.Wait()
	expectSame(t, "granted", []int64{granted[0].Load(), granted[1].Load()}, []int64{quota, quota})
}

// failingUntil returns an operator whose key "a" fails until it is mended.
func failingUntil(mended *atomic.Bool) beatOp {
	return processBeats(lastMinute(), func(w beatWindow) error {
		if w.Key() == "a" && !mended.Load() {
			return errBoom
		}
		return nil
	})
}

func TestRequestsBehindABackoffAreAnsweredInOrderEvenIfTheyWereSpilled(t *testing.T) {
	eachWayToRun(t, func(t *testing.T, system *actor.ActorSystem, config actors.Config) {
		var mended atomic.Bool
		var replies journal[string]
		config.Policy.Backoff, config.Store, config.Buffer = time.Hour, checkpoint.NewMemory(), 8
		stream := launch(t, system, failingUntil(&mended), nil, config)
		askLater(t, stream, &replies, beat{"a", 1, 1})
		elapse(2 * time.Second)
		want := []string{"b@1=5", "a@1=1"}
		for i := range 600 {
			askLater(t, stream, &replies, beat{"a", 1, 1})
			want = append(want, fmt.Sprint("a@1=", i+2))
		}
		askLater(t, stream, &replies, beat{"b", 1, 5})
		expectSame(t, "replies during the backoff", replies.all(), want[:1])
		mended.Store(true)
		elapse(2 * time.Hour)
		expectSame(t, "replies", slices.Sorted(slices.Values(replies.all())), slices.Sorted(slices.Values(want)))
	})
}

func TestWaitingRequestsAreBoundedAndEachHearsOfAStop(t *testing.T) {
	eachWayToRun(t, func(t *testing.T, system *actor.ActorSystem, config actors.Config) {
		var mended atomic.Bool
		var replies journal[error]
		config.Policy.Backoff, config.Store = time.Hour, checkpoint.NewMemory()
		stream, _ := launchTaped(t, system, failingUntil(&mended), config)
		caller := spawnFunc(t, system, func(ctx actor.Context) { replies.add(ctx.Message().(error)) })
		for range 4096 {
			system.Root.RequestWithCustomSender(stream.PID(), actors.Ask[beat]{Event: beat{"a", 1, 1}}, caller)
		}
		_, err := stream.Ask(t.Context(), beat{"b", 1, 1})
		expectError(t, err, api.ErrFull)
		expectError(t, stream.Stop(t.Context()), nil)
		synctest.Wait()
		expectSame(t, "replies", len(replies.all()), 4096)
		expectError(t, replies.all()[4095], api.ErrStopped)

		// The events were admitted, so they count, but their results are not the sink's.
		mended.Store(true)
		stream, sink := launchTaped(t, system, failingUntil(&mended), config)
		sendAll(t, stream, beat{"a", 2, 1})
		sink.expect(t, "a@2=4097")
	})
}

func TestAnEventStillCountsIfItsCallerGivesUp(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		var mended atomic.Bool
		stream, sink := launchTaped(t, system, failingUntil(&mended), actors.Config{Policy: supervisor.Policy{Backoff: time.Minute}})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := stream.Ask(ctx, beat{"a", 1, 1})
		expectError(t, err, context.DeadlineExceeded)
		mended.Store(true)
		answer, err := stream.Ask(t.Context(), beat{"a", 2, 2})
		expectError(t, err, nil)
		expectSame(t, "answer", answer.Value, 3)
		sink.expect(t)
	})
}

func TestAPredicateIsNeverCalledOnceItsCallerHasGivenUp(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		free, called := make(chan struct{}), false
		slowSum := aggregate.Sum(func(b beat) int64 { <-free; return int64(b.N) })
		stream := launch(t, system, windowing.Aggregate(lastMinute(), slowSum), api.SinkFunc[string, int64](func(context.Context, api.Batch[string, int64]) error { return nil }), actors.Config{})
		sendAll(t, stream, beat{"a", 1, 1})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, _, err := stream.AskIf(ctx, beat{"a", 2, 10}, func(int64) bool { called = true; return true })
		expectError(t, err, context.DeadlineExceeded)
		close(free)
		answer, err := stream.Ask(t.Context(), beat{"a", 3, 100})
		expectError(t, err, nil)
		expectSame(t, "answer, and whether the predicate was called", []any{answer.Value, called}, []any{int64(101), false})
	})
}

func TestACallerThatGivesUpDuringItsPredicateHearsWhatCameOfIt(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		stream := launch(t, system, windowing.Aggregate(lastMinute(), sumOfBeats()), nil, actors.Config{MemoryBudget: 1 << 30}) // so the shard runs on its own goroutine
		ctx, cancel := context.WithCancel(t.Context())
		answer, stored, err := stream.AskIf(ctx, beat{"a", 1, 7}, func(int64) bool { cancel(); synctest.Wait(); return true })
		expectError(t, err, nil)
		expectSame(t, "answer and stored", []any{answer.Value, stored}, []any{int64(7), true})
	})
}

// slowCommits is a store whose commits take half a second.
type slowCommits struct{ checkpoint.Store }

func (s slowCommits) Write(ctx context.Context, batch checkpoint.Batch) error {
	if batch.Commit {
		<-time.After(500 * time.Millisecond)
	}
	return s.Store.Write(ctx, batch)
}

func TestNeitherASlowCommitNorAStalledSinkDelaysAnAnswer(t *testing.T) {
	stalled := newValve()
	for name, sink := range map[string]api.Sink[string, int]{"commits": new(tape), "sink": stalled} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
				stalled.open = make(chan struct{})
				config := actors.Config{Shards: 2, Buffer: 1000, Store: slowCommits{checkpoint.NewMemory()}, CheckpointEvery: time.Second}
				stream := launch(t, system, foldBeats(lastMinute()), sink, config)
				go func() {
					for i := 0; t.Context().Err() == nil; i++ {
						_, _ = stream.Send(t.Context(), slices.Repeat([]beat{{strconv.Itoa(i), 1, 1}}, 10)...) // it ends with the test
						<-time.After(time.Millisecond)
					}
				}()
				for range 1000 {
					<-time.After(5 * time.Millisecond)
					began := time.Now()
					_, err := stream.Ask(t.Context(), beat{"asked", 1, 1})
					expectError(t, err, nil)
					expectSame(t, "wait", time.Since(began), 0)
				}
				stats := stream.Stats()
				if name == "commits" && stats.Checkpoints < 3 || name == "sink" && stats.Received > 10_000 {
					t.Fatalf("%d checkpoints and %d events", stats.Checkpoints, stats.Received)
				}
			})
		})
	}
}

func TestAcksThatAreReleasedAtOnceToAStalledSinkDelayNoAnswer(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		var stalled atomic.Bool
		sink := api.SinkFunc[string, int64](func(ctx context.Context, _ api.Batch[string, int64]) error {
			if stalled.Load() {
				<-ctx.Done()
			}
			return nil
		})
		stream := launch(t, system, windowing.Aggregate(lastMinute(), sumOfBeats()), sink, actors.Config{Shards: 1, Buffer: 1000})
		_, err := stream.SendRecords(t.Context(), slices.Repeat([]api.Record[beat]{{Value: beat{"a", 1, 1}, Ack: func() {}}}, 50_000)...)
		expectError(t, errors.Join(err, stream.Flush(t.Context())), nil)
		stalled.Store(true)
		for _, second := range []int{2, 3, 4, 5, 6, 1000, 1001, 1002} { // the first few use up the shard's outputs
			sendAll(t, stream, beat{"a", second, 1})
			elapse(time.Second)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		answer, err := stream.Ask(ctx, beat{"a", 1002, 1})
		expectError(t, err, nil)
		expectSame(t, "answer", answer.Value, 4)
	})
}

func TestAFailedPaneOfATrailingAggregateIsMarkedAsItsResultWouldBe(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		var partial journal[bool]
		spec, sum, config := lastMinute(), sumOfBeats(), actors.Config{Store: checkpoint.NewMemory()}
		spec.OnDeadLetter = func(_ context.Context, letter api.DeadLetter[string, beat]) error {
			partial.add(letter.Failure.Pane.Partial)
			return nil
		}
		sum.Result = func(total aggregate.Total) int64 {
			if sumOfBeats().Result(total) != 0 {
				panic(errBoom)
			}
			return 0
		}
		sink := api.SinkFunc[string, int64](func(context.Context, api.Batch[string, int64]) error { return nil })
		for _, last := range [][]beat{nil, {{"a", 3, 1}, {"a", 4, 0}, {"a", 100, 1}}} {
			stream := launch(t, system, windowing.Aggregate(spec, sum), sink, config)
			sendAll(t, stream, append(slices.Repeat([]beat{{"a", 2, 0}}, 100), last...)...)
			expectError(t, stream.Drain(t.Context()), nil)
		}
		expectSame(t, "partial", partial.all(), []bool{true, true, false})
	})
}

func TestAnAskThroughThePIDComesAfterEarlierMessagesAndCarriesItsHeadersBack(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		var traces, replies journal[string]
		stream := launch(t, system, windowing.Records(lastMinute(), func(w beatWindow) (int, error) {
			for r := range w.AllRecords() {
				if trace := r.Properties["trace"]; trace != "" {
					traces.add(trace)
				}
			}
			return w.Len(), nil
		}), nil, actors.Config{Buffer: 4})
		caller := spawnFunc(t, system, func(ctx actor.Context) {
			replies.add(labelOf(ctx.Message().(api.Result[string, int])) + " " + ctx.MessageHeader().Get("trace"))
		})
		traced := func(message any, sender *actor.PID, trace string) {
			system.Root.Send(stream.PID(), &actor.MessageEnvelope{Message: message, Sender: sender, Header: map[string]string{"trace": trace}})
		}
		system.Root.Send(stream.PID(), slices.Repeat([]beat{{"a", 1, 1}}, 100))
		traced(beat{"a", 1, 1}, nil, "sent")
		traced(actors.Ask[beat]{Event: beat{"a", 2, 1}}, caller, "asked")
		synctest.Wait()
		expectSame(t, "replies", replies.all(), []string{"a@2=102 asked"})
		expectSame(t, "traces", traces.all(), []string{"sent", "asked"})
	})
}

func TestStateFromOutsideKeepsItsPlaceAmongEventsAcrossABackoffAndARestore(t *testing.T) {
	eachWayToRun(t, func(t *testing.T, system *actor.ActorSystem, config actors.Config) {
		var mended atomic.Bool
		limit := api.State[int]{Name: "limit"}
		op := windowing.Records(lastMinute(), func(w beatWindow) (int, error) {
			if !mended.Load() {
				return 0, errBoom
			}
			value, _ := limit.Get(w.Context())
			return value, nil
		})
		config.Policy.Backoff, config.Store = time.Hour, checkpoint.NewMemory()
		stream, _ := launchTaped(t, system, op, config)
		expectError(t, actors.PutState(t.Context(), stream, "b", limit, 9), nil)
		sendAll(t, stream, beat{"a", 1, 0})
		expectError(t, actors.PutState(t.Context(), stream, "a", limit, 5), nil)
		sendAll(t, stream, beat{"a", 2, 0})
		expectError(t, actors.DeleteState(t.Context(), stream, "a", limit), nil)
		sendAll(t, stream, beat{"a", 3, 0})
		expectError(t, stream.Stop(t.Context()), nil)

		mended.Store(true)
		stream, sink := launchTaped(t, system, op, config)
		sendAll(t, stream, beat{"b", 4, 0})
		sink.expect(t, "a@1=0", "a@2=5", "a@3=0", "b@4=9")
		folding, _ := launchTaped(t, system, foldBeats(lastMinute()), actors.Config{})
		expectMention(t, actors.PutState(t.Context(), folding, "a", limit, 1), "no context")
	})
}

func TestAWrongTimeNeitherDodgesAQuotaNorLocksItsKey(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		stream, now := launch(t, system, windowing.Aggregate(lastMinute(), sumOfBeats()), nil, actors.Config{}), int(time.Now().Unix())
		const year = 365 * 24 * 3600
		sendAll(t, stream, beat{"a", now + year, 1})
		var got []bool
		for _, second := range slices.Concat(slices.Repeat([]int{-500}, 40), []int{year, -400, year, -300}) {
			_, stored, err := stream.AskIf(t.Context(), beat{"a", now + second, 1}, func(sum int64) bool { return sum <= 30 })
			expectError(t, err, nil)
			got = append(got, stored)
		}
		expectSame(t, "stored", got, slices.Concat(slices.Repeat([]bool{true}, 30), make([]bool, 11), []bool{true, true, true}))
	})
}
