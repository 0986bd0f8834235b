package actors_test

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/supervisor"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
	"github.com/oriel-stream/oriel/windowing"
)

// giveOn has a tap return a beat on a named input.
func (s tap) giveOn(input string, b beat) {
	s <- tapRead{chunk: api.Chunk[beat]{Records: []api.Record[beat]{{Input: input, Value: b}}}}
	synctest.Wait()
}

func (s tap) fail(err error) { s.give(nil, err) }

func inputsThatAre(stream *beatStream, is func(actors.InputStats) bool) (names []string) {
	synctest.Wait()
	for _, in := range stream.Stats().Inputs {
		if is(in) {
			names = append(names, in.Name)
		}
	}
	return names
}

func isEnded(in actors.InputStats) bool { return in.Ended }

func isIdle(in actors.InputStats) bool { return in.Idle }

func TestOnlyEOFItselfEndsASource(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		spec, taps := tappedSpec("only")
		stream, results := launchTaped(t, system, foldBeats(spec), actors.Config{Policy: supervisor.Policy{Attempts: 2}})
		wrapped := fmt.Errorf("decode: %w", io.EOF)
		taps[0].fail(wrapped)
		taps[0].giveOn("", beat{"a", 1, 1})
		taps[0].fail(api.Permanent(io.EOF))
		expectMention(t, endOf(t, stream), `source "only"`)
		results.expect(t)
	})
}

func TestInputsThatGoIdleTogetherLetTheWatermarkMove(t *testing.T) {
	for _, names := range [][]string{{"P0", "P1"}, {"P1", "P0"}} {
		inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
			stream, results := launchTaped(t, system, foldBeats(idlingSpec(names...)), actors.Config{})
			sendOn(t, stream, "P0", beat{"a", 1, 1})
			sendOn(t, stream, "P0", beat{"a", 25, 2})
			elapse(idleAfter)
			results.expect(t, "a@10=1")
			elapse(5 * time.Second)
			results.expect(t, "a@10=1", "a@30=2")
		})
	}
}

func TestASourceEndsAllOfItsPartitions(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		finite, live, spec := make(tap), make(tap), everyTenSeconds()
		spec.Inputs = []windowing.Input[beat]{
			{Name: "P0", Source: &finite}, {Name: "named"}, {Name: "empty", Source: &finite}, {Name: "live", Source: live},
		}
		config := actors.Config{Store: checkpoint.NewMemory()}
		stream, _ := launchTaped(t, system, foldBeats(spec), config)
		finite.giveOn("named", beat{"a", 1, 1})
		expectError(t, stream.Stop(t.Context()), nil)

		stream, results := launchTaped(t, system, foldBeats(spec), config)
		live.giveOn("", beat{"a", 11, 2})
		finite.fail(io.EOF)
		expectSame(t, "ended", inputsThatAre(stream, isEnded), []string{"P0", "named", "empty"})
		results.expect(t, "a@10=1")
		live.fail(io.EOF)
		expectError(t, endOf(t, stream), nil)
		results.expect(t, "a@10=1", "a@20=2")
	})
}

func TestAFiniteSourceLeavesOtherInputsOpen(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		spec, taps := tappedSpec("file")
		spec.Inputs = append(spec.Inputs, windowing.Input[beat]{Name: "sent"}, windowing.Input[beat]{Name: "both"})
		stream, results := launchTaped(t, system, foldBeats(spec), actors.Config{})
		taps[0].giveOn("both", beat{"a", 1, 1})
		sendOn(t, stream, "both", beat{"a", 2, 2})
		taps[0].fail(io.EOF)
		expectSame(t, "ended", inputsThatAre(stream, isEnded), []string{"file"})
		sendOn(t, stream, "sent", beat{"a", 3, 4})
		expectError(t, stream.EndInput("sent"), nil)
		expectError(t, stream.EndInput("both"), nil)
		expectError(t, endOf(t, stream), nil)
		results.expect(t, "a@10=7")
	})
}

func TestAFailingSourceIsNotIdle(t *testing.T) {
	// In the second round each Read takes longer to fail than the input does to go idle.
	for _, takes := range []time.Duration{0, 3 * time.Second} {
		inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
			var down atomic.Bool
			events, spec := make(tap), everyTenSeconds()
			spec.IdleTimeout, spec.Inputs = time.Second, []windowing.Input[beat]{{Source: sourceFunc(func(ctx context.Context) (api.Chunk[beat], error) {
				if down.Load() {
					<-time.After(takes)
					return api.Chunk[beat]{}, errBoom
				}
				return events.Read(ctx)
			})}}
			stream, results := launchTaped(t, system, foldBeats(spec), actors.Config{})
			events.giveOn("", beat{"a", 1, 1})
			down.Store(true)
			events.fail(errBoom)
			elapse(2 * time.Minute)
			results.expect(t)
			down.Store(false)
			elapse(time.Minute) // its Read now waits, as a healthy one does
			results.expect(t, "a@10=1")
			expectSame(t, "idle", inputsThatAre(stream, isIdle), []string{""})
		})
	}
}

// broker is a tap that can say whether anything is unread.
type broker struct {
	tap
	backlog atomic.Pointer[func(context.Context, string) (bool, error)]
}

func (b *broker) Backlog(ctx context.Context, input string) (bool, error) {
	return (*b.backlog.Load())(ctx, input)
}

func (b *broker) answer(f func(context.Context, string) (bool, error)) { b.backlog.Store(&f) }

func nothingUnread(context.Context, string) (bool, error) { return false, nil }

func TestAnInputIsIdleOnlyWhileItsSourceConfirmsIt(t *testing.T) {
	for name, trouble := range map[string]func(context.Context, string) (bool, error){
		"backlog":   func(context.Context, string) (bool, error) { return true, nil },
		"error":     func(context.Context, string) (bool, error) { return false, errBoom },
		"no answer": func(ctx context.Context, _ string) (bool, error) { <-ctx.Done(); return false, ctx.Err() },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
				source, spec := &broker{tap: make(tap)}, everyTenSeconds()
				spec.IdleTimeout, spec.Inputs = time.Second, []windowing.Input[beat]{{Name: "P0", Source: source}, {Name: "P1", Source: source}}
				source.answer(func(ctx context.Context, input string) (bool, error) {
					if input == "P0" {
						return false, nil
					}
					return trouble(ctx, input)
				})
				stream, results := launchTaped(t, system, foldBeats(spec), actors.Config{})
				source.giveOn("P0", beat{"a", 1, 1})
				source.giveOn("P0", beat{"a", 11, 2})
				elapse(time.Hour)
				results.expect(t)
				source.giveOn("P1", beat{"a", 2, 4})

				source.answer(nothingUnread)
				for len(results.all()) == 0 {
					elapse(time.Second)
				}
				elapse(2 * time.Second)
				results.expect(t, "a@10=5")
				expectSame(t, "idle", inputsThatAre(stream, isIdle), []string{"P0", "P1"})

				source.answer(trouble) // which stops the drift
				elapse(time.Hour)
				results.expect(t, "a@10=5")
				source.giveOn("P0", beat{"a", 19, 8})
				expectNoneLate(t, stream, 4)
			})
		})
	}
}

// slowDecoder has taken a record from its broker, and is slow to return it.
type slowDecoder struct{ taken atomic.Bool }

func (*slowDecoder) Backlog(context.Context, string) (bool, error) { return false, nil }

func (s *slowDecoder) Read(ctx context.Context) (api.Chunk[beat], error) {
	if s.taken.Swap(true) {
		<-ctx.Done()
		return api.Chunk[beat]{}, ctx.Err()
	}
	<-time.After(time.Minute)
	return api.Chunk[beat]{Records: []api.Record[beat]{{Value: beat{"a", 1, 1}}}}, nil
}

func TestAnInputIsNotIdleWhileAReadHasItsRecordsInHand(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		spec := everyTenSeconds()
		spec.IdleTimeout, spec.Inputs = time.Second, []windowing.Input[beat]{{Name: "sent"}, {Name: "slow", Source: new(slowDecoder)}}
		stream, results := launchTaped(t, system, foldBeats(spec), actors.Config{})
		sendAll(t, stream, beat{"a", 11, 2})
		elapse(2 * time.Minute)
		results.expect(t, "a@10=1", "a@20=2")
	})
}

func TestAnIdleInputThatASourceFirstNamesWakesInItsTurn(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		spec, taps := tappedSpec("read")
		spec.Inputs, spec.IdleTimeout = append(spec.Inputs, windowing.Input[beat]{Name: "idle"}), time.Second
		stream, _ := launchTaped(t, system, foldBeats(spec), actors.Config{})
		for range 3 {
			taps[0].give(new(journal[int]), nil, beat{"a", 100, 1})
			elapse(600 * time.Millisecond)
		}
		taps[0] <- tapRead{chunk: api.Chunk[beat]{Records: []api.Record[beat]{{Value: beat{"a", 200, 1}}, {Value: beat{"a", 150, 1}, Input: "idle"}}}}
		elapse(time.Millisecond)
		expectSame(t, "late events", stream.Stats().Late, 1)
	})
}
