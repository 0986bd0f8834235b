package actors_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/oriel-stream/oriel/actors"
)

// pace sends a round of events each millisecond, to some keys in turn, and returns the most that waited after a round.
func pace(t *testing.T, stream *beatStream, keys, rounds, perRound int, secondOf func(i int) int) (waited int64) {
	t.Helper()
	for round := range rounds {
		batch := make([]beat, perRound)
		for j := range batch {
			i := round*perRound + j
			batch[j] = beat{strconv.Itoa(i % keys), secondOf(i), 1}
		}
		sendAll(t, stream, batch...)
		elapse(time.Millisecond)
		waited = max(waited, stream.Stats().Buffered)
	}
	return waited
}

func TestEventsThatMayFireLingerOnOnlyWhileTheyFloodIn(t *testing.T) {
	const keys = 10_000
	for name, c := range map[string]struct {
		perMillisecond int
		least, most    int64
	}{
		"flood":   {4000, keys, 4 * keys},
		"trickle": {400, 0, 400},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
				spec := everyTenSeconds()
				spec.KeyLag = time.Hour
				stream, sink := launchTaped(t, system, foldBeats(spec), actors.Config{Shards: 1})
				// Each key's later events fire the window of its first.
				waited := pace(t, stream, keys, 4*keys/c.perMillisecond, c.perMillisecond, func(i int) int { return min(i/keys, 1) * 10 })
				if waited < c.least || waited > c.most {
					t.Errorf("up to %d events waited, want %d to %d", waited, c.least, c.most)
				}
				elapse(32 * time.Millisecond)
				expectSame(t, "results", len(sink.all()), keys)
			})
		})
	}
}

func TestAFloodThatPassesAShardByDoesNotHoldItsResults(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		spec := everyTenSeconds()
		spec.KeyLag, spec.Filter = time.Hour, func(b beat) bool { return b.Key != "0" }
		stream, sink := launchTaped(t, system, foldBeats(spec), actors.Config{Shards: 1})
		first := func(int) int { return 0 }
		pace(t, stream, 5000, 1, 5000, first)
		pace(t, stream, 1, 50, 4000, first)
		sendAll(t, stream, beat{"1", 10, 1})
		pace(t, stream, 1, 20, 4000, first)
		sink.expect(t, "1@10=1")
	})
}

func TestACalmStreamKeepsLittleMailForWhenItsWindowsAreDue(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		stream, _ := launchTaped(t, system, foldBeats(everyTenSeconds()), actors.Config{Shards: 1})
		if waited := pace(t, stream, 100, 300, 100, func(int) int { return 1 }); waited > 4096 {
			t.Errorf("%d events waited, which is more than one batch", waited)
		}
	})
}

func TestAShardThatHasFallenBehindIsNotTakenForCalm(t *testing.T) {
	inBubble(t, func(t *testing.T, system *actor.ActorSystem) {
		const keys, burst, rounds, perRound = 1000, 10_000, 60, 200
		stream, _ := launchTaped(t, system, foldBeats(everyTenSeconds()), actors.Config{Shards: 1})
		first := func(int) int { return 1 }
		pace(t, stream, keys, 1, keys, first) // the first events are delivered at once
		pace(t, stream, keys, 1, burst, first)
		expectSame(t, "events that waited", pace(t, stream, keys, rounds, perRound, first), burst+rounds*perRound)
	})
}
