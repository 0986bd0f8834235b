// Package ingress is the one way into a stream.
//
// # Admission
//
// Under one lock, each event gets its time, its key, its arrival number and the
// watermark that it is judged against, and joins a batch for its key's shard.
// That order decides every result. Nothing that happens later can change one.
//
// # Credits
//
// The stream has Config.Buffer credits. An event takes one when it is admitted,
// and its shard gives that back when it has room for more. A sender waits while
// there are none. So a slow sink or function ends in senders that wait, and not in
// a mailbox that grows. Under a memory budget, senders also wait while the events
// on their way to windows point to too many bytes.
//
// # Marks
//
// Waking a shard costs as much as a hundred events. So in a busy stream a batch is
// posted only when that can matter: when the watermark reaches the batch's mark,
// which is the first point at which one of the shard's windows can fire. It is also
// posted when it is large or urgent, and before a barrier, a query or a tick. A
// stream that is not busy posts at once. A shard that has no batch hears of its
// mark from the timer.
//
// linger.go says what takes their place where any event may fire a pane.
package ingress

import (
	"context"
	"sync"

	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/actors/internal/inputs"
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/actors/internal/timer"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/watermark"
	"github.com/oriel-stream/oriel/supervisor"
)

// Env is what ingress works with.
type Env struct {
	// Ctx ends with the run, and Fail ends it.
	Ctx      context.Context
	Fail     func(error)
	Settings *plan.Settings
	Policy   supervisor.Policy
	Clock    *timer.Steady
	Timer    message.Mailbox
	Shards   []message.Lender
	// Buffer is the number of credits. MaxBytes, unless it is 0, bounds what events on their way point to.
	Buffer     int
	MaxBytes   int64
	AtMostOnce bool
	// Linger is how long events may wait in a busy stream that has no marks, or 0.
	Linger int64
	// Durable is true if the stream has a store.
	Durable bool
	// The logs are rate-limited.
	RetryLog, TrustLog zerolog.Logger
	// OnEnd hears that all inputs have ended, and OnSourceFailure that a source was given up on. Neither may block.
	OnEnd           func()
	OnSourceFailure func(error)
	// AfterPlainSends runs an action in its turn with what was sent to the stream's PID.
	AfterPlainSends func(action func())
}

// Ingress is the part of admission that needs no types. [Admitter] is the rest.
type Ingress struct {
	env Env
	// room wakes one of the senders that wait for credits.
	room chan struct{}
	// closing is closed when senders are turned away. Sources go on a little longer.
	closing chan struct{}
	// ackTurn keeps AtMostOnce acks to one at a time.
	ackTurn sync.Mutex

	// mu guards all that follows, and the admitter.
	mu     sync.Mutex
	marks  *watermark.Tracker
	inputs inputs.Set
	dispatcher
	batches  batches
	credits  int
	bytes    int64
	waiters  int
	arrivals uint64
	fed      fedCounts
	drift
	// now is the last reading of the clock. nowIsFresh is true if the admission in hand took it.
	now                    watermark.Now
	readsClock, nowIsFresh bool
	// followUp is what the admission in hand has left to do without the lock.
	followUp followUp
	// acking counts the admissions whose AtMostOnce acks are running. Shards wait
	// on acked for it to be 0, so that no event is processed before its ack.
	acking int
	acked  sync.Cond
	// own counts the events that reach no shard.
	own       message.Counters
	untrusted int64
	// moves counts changes that a checkpoint should record, other than events.
	moves uint64
	// direct is true once an event has come from anything but a source.
	direct bool
	closed bool
	// sealed is true once nothing more can come, and the watermark stands still.
	// frozen is true if the clock stands still too.
	sealed, frozen bool
}

// batches is what ingress needs of the admitter, which knows the types in a batch.
type batches interface {
	// detach ends the filling of a shard's batch, and returns its number of events.
	detach(shard int) int
	// trim frees all but some of the blocks that are kept for reuse.
	trim(keep int)
}

func newIngress(env Env, b batches) *Ingress {
	s := env.Settings
	g := &Ingress{
		env: env, batches: b, room: make(chan struct{}, 1), closing: make(chan struct{}), credits: env.Buffer,
		now: env.Clock.Read(), readsClock: !s.EventTime() || s.IdleTimeout > 0 || s.MaxFuture > 0,
		fed:        fedCounts{admitted: map[string]uint64{}, committed: make(chan struct{})},
		dispatcher: dispatcher{nextMark: view.MaxTime, deadline: view.MaxTime, linger: linger{until: view.MaxTime}},
		drift:      drift{wakeAt: view.MaxTime},
	}
	for _, mailbox := range env.Shards {
		g.lanes = append(g.lanes, lane{mailbox: mailbox, due: view.MaxTime})
	}
	g.acked.L = &g.mu
	g.marks = watermark.New(watermark.Rules{
		ByClock: !s.EventTime(), MaxLag: s.MaxLag, IdleTimeout: s.IdleTimeout, MaxLeap: s.MaxLeap, TrustFuture: s.TrustFuture,
		Slack: s.Rules.Slack(), LatestOfAll: s.Rules.FillEmpty > 0,
	}, g.now)
	g.inputs.Declare(g.marks, s.Inputs)
	return g
}

// observe begins an admission. It reads the clock, if all events depend on it.
func (g *Ingress) observe() {
	g.nowIsFresh = false
	if g.readsClock {
		g.readClock()
	}
}

func (g *Ingress) readClock() {
	if g.frozen {
		return
	}
	g.now, g.nowIsFresh = g.env.Clock.Read(), true
	if !g.sealed {
		g.marks.SetClock(g.now)
	}
}

// watermark is the one that shards and events are given: the stream's, less KeyLag.
func (g *Ingress) watermark() int64 {
	return view.Plus(g.marks.Current(), -g.env.Settings.Rules.KeyLag)
}

func (g *Ingress) moment() machine.Moment {
	return machine.Moment{Watermark: g.watermark(), Clock: g.now.Steady, Arrivals: g.arrivals, Latest: g.marks.Latest()}
}

// hasRoom reports whether an event may be admitted.
func (g *Ingress) hasRoom() bool { return g.credits > 0 && g.bytes <= g.env.MaxBytes }

// awaitRoom gives up the lock until there may be room. The inputs do not go idle meanwhile.
func (g *Ingress) awaitRoom(ctx context.Context, closing <-chan struct{}, blocked []*inputs.Input) (err error) {
	g.waiters++
	g.hold(blocked)
	g.announce()
	g.mu.Unlock()
	select {
	case <-g.room:
	case <-closing:
	case <-ctx.Done():
		err = ctx.Err()
	}
	g.mu.Lock()
	g.waiters--
	g.observe()
	g.release(blocked)
	if err != nil {
		g.announce()
	}
	return err
}

func (g *Ingress) offerRoom() {
	if g.waiters > 0 && g.hasRoom() {
		select {
		case g.room <- struct{}{}:
		default:
		}
	}
}

// Close turns senders away.
func (g *Ingress) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.close()
}

func (g *Ingress) close() {
	if !g.closed {
		g.closed = true
		close(g.closing)
	}
}

// Seal stops the watermark where it is now, and with freeze, the clock.
func (g *Ingress) Seal(freeze bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.readClock()
	g.sealed, g.frozen = true, freeze
}

// Free drops all events, once the run's actors have stopped. The stream's handle outlives them.
func (g *Ingress) Free() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := range g.lanes {
		g.detach(i)
	}
	g.batches.trim(0)
}

// Trim frees the memory that a burst has left for reuse.
func (g *Ingress) Trim() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.batches.trim(g.env.Buffer/message.BlockSize + len(g.lanes))
}
