package overload

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/testing/logtest"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
	"github.com/oriel-stream/oriel/windowing"
)

var errBroken = errors.New("this key is broken")

// failing counts each window's readings, but fails for the keys that broken picks.
func failing(broken func(key int) bool, attempts *atomic.Int64) op {
	s := specOf(windowing.Tumbling(10 * time.Second))
	s.OnDeadLetter = func(context.Context, api.DeadLetter[int, reading]) error { return nil }
	return windowing.Records(s, func(w window) (int, error) {
		if broken(w.Key()) {
			attempts.Add(1)
			return 0, errBroken
		}
		return w.Len(), nil
	})
}

func TestAKeyThatHasUsedUpItsAttemptsGetsOneTryAPane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const keys, brokenKeys, policyAttempts = 1000, 10, 5
		var attempts atomic.Int64
		var mended atomic.Bool
		j := start(t, failing(func(key int) bool { return key%100 == 0 && !mended.Load() }, &attempts), actors.Config{})
		began, panes := time.Now(), 40**scale
		j.send(panes*10*keys+1, inTurn(keys))
		atMost(t, "time that Send waited", time.Since(began), time.Second) // one series of backoffs

		<-time.After(time.Second)
		check(t, j.Flush(t.Context()))
		equal(t, "dead letters", j.Stats().DeadLetters, int64(brokenKeys*panes))
		equal(t, "attempts", attempts.Load(), int64(brokenKeys*(panes+policyAttempts-1)))
		equal(t, "results", j.results.Load(), int64((keys-brokenKeys)*panes))

		// One success gives a key all its attempts back.
		mended.Store(true)
		j.send((panes+1)*10*keys+1, inTurn(keys))
		mended.Store(false)
		attempts.Store(0)
		check(t, j.Drain(t.Context()))
		equal(t, "attempts at the last pane", attempts.Load(), policyAttempts)
	})
}

func TestAHungFunctionHoldsUpOnlyItsOwnKey(t *testing.T) {
	const hung, buffer = 7, 2048
	// Half of the readings are the hung key's.
	readings := func(i int) reading { return reading{Key: max(hung, i%2*(10+i%20)), Second: i / 100} }
	for _, way := range []string{"store", "hook", "neither"} {
		t.Run(way, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log logtest.Log
				var rejected atomic.Int64
				s, config := specOf(windowing.Tumbling(time.Second)), actors.Config{Blocking: true, Buffer: buffer, Logger: zerolog.New(&log)}
				switch way {
				case "store":
					config.Store = checkpoint.NewMemory()
				case "hook":
					s.OnRejected = func(_ context.Context, d api.Dropped[reading]) error {
						if d.Record.Value.Key != hung || !errors.Is(d.Reason, api.ErrFull) {
							t.Errorf("rejected %+v", d)
						}
						rejected.Add(1)
						return nil
					}
				}
				release := make(chan struct{})
				j := start(t, windowing.Records(s, func(w window) (int, error) {
					if w.Key() == hung {
						select {
						case <-release:
						case <-w.Context().Done():
						}
					}
					return w.Len(), nil
				}), config)

				n := 40_000 * *scale
				all := j.sendWithin(time.Minute, n, readings)
				<-time.After(time.Minute)
				if !log.Has("function has not returned", fmt.Sprintf(`"key":%d,`, hung)) {
					t.Error("no warning names the key")
				}
				if all == (way == "neither") {
					t.Fatalf("%d of %d readings were admitted", j.sent.Load(), n)
				}
				if all {
					equal(t, "readings in the other keys' results", j.total.Load(), int64(n/2-50))
				}
				if way != "store" {
					atMost(t, "readings that wait", j.Stats().Buffered, 2*buffer+500)
				}
				close(release)
				j.send(n, readings)
				check(t, j.Drain(t.Context()))
				equal(t, "readings in results, or rejected", j.total.Load()+rejected.Load(), int64(n))
			})
		})
	}
}

func TestEventsThatWaitBehindAFunctionKeepToTheBudget(t *testing.T) {
	const budget, buffer, perPane = 8 << 20, 4096, 10
	payload := make([]byte, 4000)
	readings := func(i int) reading { return reading{Key: i % 2, Second: i / 2, Payload: payload} }
	// Each pane must have its own readings, in order.
	count := func(t *testing.T, w window) int {
		next := int(w.Start().Unix())
		for r := range w.All() {
			equal(t, "second of a reading", int64(r.Second), int64(next))
			next++
		}
		return w.Len()
	}
	for name, pause := range map[string]time.Duration{"slow": 500 * time.Millisecond, "hung": time.Hour} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				config := actors.Config{Blocking: true, Buffer: buffer, Store: checkpoint.NewMemory(), MemoryBudget: budget, Shards: 2}
				opWith := func(pause time.Duration) op {
					return windowing.Records(specOf(windowing.Tumbling(perPane*time.Second)), func(w window) (int, error) {
						select {
						case <-time.After(pause):
							return count(t, w), nil
						case <-w.Context().Done():
							return 0, w.Context().Err()
						}
					})
				}
				j := start(t, opWith(pause), config)
				all := j.sendWithin(5250*time.Millisecond, 3*buffer**scale, readings)
				if all != (name == "hung") {
					t.Errorf("%d readings were admitted", j.sent.Load())
				}
				check(t, j.Checkpoint(t.Context()))
				atMost(t, "bytes in memory", j.Stats().MemoryBytes, budget/2)
				j.abort()

				restored := start(t, opWith(time.Millisecond), config)
				check(t, restored.Drain(t.Context()))
				equal(t, "readings in results", j.total.Load()+restored.total.Load(), j.sent.Load())
			})
		})
	}
}

// slowSessions takes 50 ms for each session. With oneEach, every reading is one.
func slowSessions() op {
	return windowing.Records(specOf(windowing.Session(time.Second)), func(w window) (int, error) {
		<-time.After(50 * time.Millisecond)
		return w.Len(), nil
	})
}

func oneEach(i int) reading { return reading{Key: i, Second: i / 100} }

func TestSendSlowsToThePaceOfBlockingFunctions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const buffer, perSecond = 4096, 64 * 20
		j := start(t, slowSessions(), actors.Config{Blocking: true, Buffer: buffer, Shards: 2})
		for range 4 * *scale {
			j.sendWithin(time.Second, math.MaxInt, oneEach)
			synctest.Wait()
			atMost(t, "sessions that wait", j.sent.Load()-j.results.Load(), 3*buffer)
		}
		atMost(t, "results short of the functions' pace", int64(4**scale*perSecond)-j.results.Load(), perSecond/10)
	})
}
