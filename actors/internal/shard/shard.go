// Package shard has the actor that owns some of a stream's keys. Its windows, and
// their functions unless those are Blocking, run on its goroutine.
//
// # Mail
//
// A message to a window costs as much as several events, and more if the window
// has left the processor's cache. So a shard looks each event's key up as it
// comes, and keeps the event in its mail. It delivers the mail, with one message
// to each window, only when it has a reason to: when the watermark reaches a point
// at which a window can fire, when an event is behind the watermark, when the mail
// is full, and before a barrier, a query, an asked event or a tick. On a grid that
// makes one message to a window for each slide. A stream that is not busy delivers
// at once, and a shard with time to spare early. Where any event may fire a pane,
// ingress says how long the mail may linger. To deliver it, the shard sorts it by key,
// and large mail first into bins that fit in the processor's cache.
//
// Each event carries the watermark that it is judged against, so when the mail is
// delivered decides how soon results appear, and never what they are.
//
// After the mail, the shard sends an empty message to each window that is still
// due, earliest first. An idle key is in no queue, and costs no time.
//
// # Backpressure
//
// A shard stops firing panes while too many wait for Blocking functions, or while
// egress holds too many results for the spec's Order. Windows that are due then stay
// in their queue, and the shard keeps the credits of its events, so senders wait.
package shard

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/oriel-stream/oriel/actors/internal/mailbox"
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/actors/internal/state"
	"github.com/oriel-stream/oriel/actors/internal/watch"
	"github.com/oriel-stream/oriel/actors/internal/window"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// Ingress is what a shard asks of ingress.
type Ingress[K comparable] interface {
	// Claim ends the filling of a batch.
	Claim(shard int, batch *message.Batch[K])
	// Report gives back credits, and the blocks and the batch that are done with, which may be nil.
	Report(shard int, report *message.Report, blocks []*message.Block[K], batch *message.Batch[K])
}

// Config is a shard's place in its stream.
type Config struct {
	Index int
	// Mailbox is the shard's own.
	Mailbox       *mailbox.Parent
	Egress, Timer message.Mailbox
	// Throttle is nil unless the spec has an Order.
	Throttle *message.Throttle
	// MaxCalls is how many panes may wait for Blocking functions.
	MaxCalls int
	// Pager is nil without a store, and Budget without a memory budget.
	Pager  *state.Pager
	Budget *state.Budget
	Watch  *watch.Shard
	// EventBytes is the room that an event takes in a block. MailBytes bounds the mail under a budget.
	EventBytes int
	MailBytes  int64
}

// lastDue is the latest watermark that a key can be due at.
const lastDue = view.MaxTime - 1

// Shard is the actor.
type Shard[K comparable] struct {
	config  Config
	ingress Ingress[K]
	router  message.Router[K]
	env     *window.Env[K]
	keys    keys[K]
	mail    mail[K]
	sorter  Sorter[K]
	// byWatermark and byClock queue the keys that have a deadline.
	byWatermark, byClock deadlines
	// ledger is nil without a store, and budget without a memory budget.
	ledger *state.Ledger
	budget *estimator

	// delivery is the message to windows. Its moment is that of the last delivery
	// of the mail. latest is the newest that the shard has heard of.
	delivery window.Delivery
	latest   machine.Moment
	// reached is the stamp up to which no event is yet to fire anything.
	reached view.Pos
	// barriers is those that wait here.
	barriers []*message.Barrier

	// credits is how many the shard has. The freed things go back with its next report.
	credits     int
	freedBlocks []*message.Block[K]
	freedBytes  int64
	freedBatch  *message.Batch[K]
	lastReport  message.Report
	// deadline is the last one that the timer was told.
	deadline int64
	// worked is true if there have been events since the last tick, and wantsTick if another has been asked for.
	worked, wantsTick bool
	// warmed keeps reads ahead from being optimised away.
	warmed int64
	// hashed is room for hashOf. As a variable it would be allocated.
	hashed [1]uint64
	// numbering counts the times that the keys have had new IDs.
	numbering int
}

// New returns a shard to spawn with its Props.
func New[K comparable](config Config, env *window.Env[K], sorter Sorter[K], ingress Ingress[K], router message.Router[K]) *Shard[K] {
	s := &Shard[K]{
		config: config, env: env, sorter: sorter, ingress: ingress, router: router, reached: view.Beginning, deadline: view.MaxTime,
		latest: machine.Moment{Watermark: view.MinTime, Clock: view.MinTime, Latest: view.MinTime},
	}
	s.keys.table, s.mail.due = newTable[K](), view.MaxTime
	s.delivery.Events, s.delivery.Now = new(machine.Run), s.latest
	config.Watch.KeyOf, config.Watch.WaitsForSink = s.keyOf, env.Out.Waiting
	if config.Pager != nil {
		s.ledger = state.NewLedger(config.Pager, s)
	}
	if config.Budget != nil {
		s.budget = new(estimator)
	}
	s.env.Watch = config.Watch
	s.allowOverdraft()
	s.env.OnFail = func(err error) {
		s.report(view.MaxTime)
		env.Out.Fail(err)
	}
	return s
}

// Props returns the shard's props.
func (s *Shard[K]) Props() *actor.Props {
	return mailbox.Props(s, s.config.Mailbox, actor.WithSupervisor(s.config.Mailbox.Supervise(s.env.Strategy())))
}

// Receive implements [actor.Actor].
func (s *Shard[K]) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started:
		s.env.Start(ctx, s.config.Mailbox)
		if s.env.Reshaping() {
			s.reshape()
		}
		s.conclude(false) // restored keys have deadlines
	case *actor.Stopping:
		s.env.Stop()
		for id := range s.keys.windows {
			if s.keys.windows[id] != nil {
				s.close(uint32(id))
			}
		}
	case *actor.Stopped:
		s.config.Watch.Leave()
		s.config.Watch.Keys.Lock()
		defer s.config.Watch.Keys.Unlock()
		s.config.Watch.KeyOf = nil
		*s = Shard[K]{} // the stream's handle outlives its windows
	default:
		if s.env.Running() {
			s.handle(ctx.Message())
		}
	}
}

func (s *Shard[K]) handle(m any) {
	switch m := m.(type) {
	case *message.Batch[K]:
		s.ingress.Claim(s.config.Index, m)
		s.credits, s.worked = s.credits+m.Credits, true
		s.noteClock(m.After.Clock)
		s.collect(m)
		after, deliver, lingers := m.After, m.Urgent || !m.Busy, m.Lingers
		s.freedBatch = m
		if m.Credits >= message.BlockSize {
			s.report(view.MaxTime) // senders may fill the next batch meanwhile
		}
		if deliver = deliver || s.mailIsFull() || s.isCalm(); deliver || !lingers {
			s.advance(after, deliver)
		}
		s.conclude(false)
	case *message.Asked[K]:
		s.deliverAsked(m)
		s.conclude(false)
	case *message.Watermark:
		if m.Lingers && s.mayLinger(m.Moment.Clock) {
			s.noteClock(m.Moment.Clock)
		} else {
			s.advance(m.Moment, false)
		}
		s.conclude(true)
	case *message.Tick:
		s.wantsTick = false
		s.advance(m.Moment, true)
		s.tidy()
		s.conclude(true)
	case *message.Barrier:
		s.advance(m.Moment, true)
		s.meet(m)
		s.conclude(false)
	case *message.Query[K]:
		s.advance(m.Moment, true)
		s.query(m)
		s.conclude(false)
	case *message.Listing[K]:
		s.advance(m.Moment, true)
		s.list(m)
		s.conclude(false)
	case *window.Call[K]:
		s.settle(m)
	case message.Resume:
		s.advance(s.latest, false)
		s.conclude(true)
	}
}

// noteClock moves the clock on, and does what that makes due.
func (s *Shard[K]) noteClock(clock int64) {
	s.latest.Clock = max(s.latest.Clock, clock)
	s.delivery.Now.Clock = s.latest.Clock
	for s.byClock.due(s.latest.Clock) && s.env.Running() {
		s.deliver(s.byClock.pop(), max(s.quota(), 1))
	}
}

// advance moves on to a moment, unless the shard is past it, and does all that is
// due. It delivers the mail if that might change anything, or if told to.
func (s *Shard[K]) advance(to machine.Moment, deliver bool) {
	s.hearOf(&to)
	now := &s.latest
	if s.mail.events == 0 {
		s.delivery.Now = *now
	} else if deliver || min(s.mail.due, s.byWatermark.next()) <= now.Watermark {
		s.awaitTurn()
		s.delivery.Now = *now
		s.deliverMail()
		s.endRound()
	}
	s.catchUp()
}

func (s *Shard[K]) hearOf(m *machine.Moment) {
	s.noteClock(m.Clock)
	now := &s.latest
	now.Watermark, now.Arrivals, now.Latest = max(now.Watermark, m.Watermark), max(now.Arrivals, m.Arrivals), max(now.Latest, m.Latest)
}

// catchUp does what is due at the latest moment, once no event that bears on that is still to be delivered.
func (s *Shard[K]) catchUp() {
	s.reached = view.Pos{TS: s.latest.Watermark, Seq: s.latest.Arrivals}
	s.fireDue()
	s.config.Watch.Leave()
}

// fireDue has the windows that are due fire, for as long as they may.
func (s *Shard[K]) fireDue() {
	for fired := 0; s.byWatermark.due(s.horizon()) && s.env.Running(); fired++ {
		if fired%groupKeys == 1 {
			s.warmDue()
		}
		s.awaitTurn()
		quota := s.quota()
		if quota == 0 {
			break
		}
		s.deliver(s.byWatermark.pop(), quota)
	}
	if s.budget != nil {
		s.enforceBudget()
	}
}

// horizon returns the watermark up to which windows fire now.
func (s *Shard[K]) horizon() int64 {
	if s.latest.Draining {
		return lastDue
	}
	return s.delivery.Now.Watermark
}

// settle passes a Blocking function's reply to its window.
func (s *Shard[K]) settle(reply *window.Call[K]) {
	_, hash := s.router.Route(reply.Key)
	id, _ := s.keys.table.find(reply.Key, hash)
	s.keys.windows[id].Post(reply)
	if !s.env.Running() {
		return
	}
	s.deliver(id, 0) // its next pane takes its turn with those of other keys
	s.advance(s.latest, false)
	if s.config.Mailbox.UserMessageCount() == 0 || s.env.Stalls.Calls < s.config.MaxCalls/2 {
		s.conclude(false)
	}
}

// tidy frees what a whole tick had no use for.
func (s *Shard[K]) tidy() {
	if s.worked {
		s.worked = false
		s.endRound()
		s.stopSpares(s.keys.unneeded)
		s.wantTick()
	} else {
		s.retireIdle()
		s.stopSpares(len(s.keys.spare))
		s.trim()
	}
	s.compact()
}

// trim frees the memory that is kept for reuse. The mail must be empty.
func (s *Shard[K]) trim() {
	s.mail, s.delivery.Events, s.freedBlocks = mail[K]{due: view.MaxTime}, new(machine.Run), nil
	s.sorter.trim()
	s.env.Trim()
	s.env.Out.Trim()
}

func (s *Shard[K]) wantTick() {
	if !s.wantsTick {
		s.wantsTick = true
		s.config.Timer.PostUserMessage(message.WantTick{})
	}
}
