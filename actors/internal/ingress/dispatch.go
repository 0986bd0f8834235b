package ingress

import (
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

const (
	// busyEvents is how many events in one tick make a stream busy.
	busyEvents = 4096
	// largeBatch is how many blocks a batch has when it is posted for its size alone.
	largeBatch = 16
)

// lane is what ingress knows of one shard.
type lane struct {
	mailbox message.Lender
	// prompt is that of the shard's last report.
	prompt bool
	// batch is the one that is being filled, or nil, and head is its head.
	batch any
	head  *message.Head
	// posted is true if that batch is in the shard's mailbox, and large if it should be.
	posted, large bool
	// due is the watermark at which the shard next has work, and quietUntil the
	// one at which the batch's events may give it some.
	due, quietUntil int64
	counters        message.Counters
}

// dispatcher decides when shards and the timer get their messages.
type dispatcher struct {
	lanes []lane
	// nextMark is a watermark before which no lane needs a look, unless changed is true.
	nextMark int64
	changed  bool
	// unclaimed counts the events in batches that their shards have yet to claim.
	unclaimed int
	// deadline is the last one that the timer was told.
	deadline           int64
	linger             linger
	prompted, tickOwed bool
	// atTick is the arrivals at the last tick, and wasBusy is true if the time before that tick was busy.
	atTick  uint64
	wasBusy bool
}

func (g *Ingress) busy() bool { return g.wasBusy || g.arrivals-g.atTick >= busyEvents }

// open notes that a shard has a new batch.
func (g *Ingress) open(shard int, batch any, head *message.Head, watermark int64) {
	l := &g.lanes[shard]
	l.batch, l.head, l.quietUntil = batch, head, g.env.Settings.Rules.QuietUntil(watermark)
	g.changed = true
}

// hurry has a shard's batch posted, and its mail delivered, without delay.
func (g *Ingress) hurry(shard int) {
	if head := g.lanes[shard].head; !head.Urgent {
		head.Urgent, g.changed = true, true
	}
}

// announce tells whoever has work after a change.
func (g *Ingress) announce() {
	g.checkDrift()
	if g.changed || g.watermark() >= g.nextMark || !g.hasRoom() {
		g.dispatch()
	} else if g.env.Settings.IdleTimeout > 0 {
		g.tellDeadline()
	}
	g.wantTick()
	g.offerRoom()
}

// dispatch posts the batches that should not wait, and prompts the timer for the shards that have none.
func (g *Ingress) dispatch() {
	current, eager := g.watermark(), !g.busy() || !g.hasRoom()
	g.nextMark, g.changed = view.MaxTime, false
	for i := range g.lanes {
		l := &g.lanes[i]
		switch mark := min(l.due, l.quietUntil); {
		case l.posted: // the shard learns the time when it claims the batch
		case l.head != nil && (eager || l.large || l.head.Urgent):
			l.post()
		case l.head != nil && g.lingers():
		case l.head != nil && mark <= current:
			l.post()
		case l.head != nil:
			g.nextMark = min(g.nextMark, mark)
		case l.due > current || l.due == view.MaxTime:
			g.nextMark = min(g.nextMark, l.due)
		case !g.prompted && g.linger.until == view.MaxTime:
			g.prompted = true
			g.env.Timer.PostUserMessage(message.Prompt{})
		}
	}
	g.tellDeadline()
}

func (l *lane) post() {
	if l.head != nil && !l.posted {
		l.posted = true
		l.mailbox.PostUserMessage(l.batch)
	}
}

// detach ends the filling of a shard's batch, if it has one.
func (g *Ingress) detach(shard int) {
	if l := &g.lanes[shard]; l.head != nil {
		l.head.Credits, l.head.After, l.head.Busy = g.batches.detach(shard), g.moment(), g.busy()
		l.batch, l.head, l.posted, l.large = nil, nil, false, false
	}
}

// tellDeadline tells the timer when the clock alone next matters, unless it will ring before.
func (g *Ingress) tellDeadline() {
	mark := min(view.Plus(g.nextMark, g.env.Settings.Rules.KeyLag), g.wakeAt)
	if at := min(g.marks.NextDeadline(), g.marks.ReachedAt(mark), g.linger.until); at < g.deadline && !g.sealed {
		g.deadline = at
		g.env.Timer.PostUserMessage(message.Deadline{From: message.FromIngress, At: at})
	}
}

func (g *Ingress) wantTick() {
	if !g.tickOwed {
		g.tickOwed = true
		g.env.Timer.PostUserMessage(message.WantTick{})
	}
}

// Advance is for the timer, which then tells every shard the time that it returns.
// It posts all batches first, so that no watermark overtakes an event.
func (g *Ingress) Advance(tick bool) (now message.Watermark, running bool) {
	if tick {
		defer g.warnOfStandstill()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.readClock()
	g.checkDrift()
	for i := range g.lanes {
		g.lanes[i].post()
		g.lanes[i].due = view.MaxTime // the shard reports it afresh
	}
	if tick {
		if g.arrivals == g.atTick {
			g.batches.trim(0)
		}
		g.wasBusy, g.atTick, g.tickOwed = g.arrivals-g.atTick >= busyEvents, g.arrivals, false
	}
	if g.marks.Moving() && !g.sealed {
		g.wantTick() // the sink should hear that the watermark moves
	}
	g.prompted, g.nextMark, g.deadline = false, view.MaxTime, view.MaxTime
	now = message.Watermark{Moment: g.moment(), Lingers: g.endLinger(tick)}
	g.tellDeadline()
	return now, !g.frozen
}

func (g *Ingress) claimBatch(shard int, head *message.Head) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.acking > 0 {
		g.acked.Wait()
	}
	l := &g.lanes[shard]
	if l.head == head {
		g.readClock()
		g.detach(shard)
		head.Lingers = !head.Urgent && g.lingers()
	}
	l.due = view.MaxTime
	l.counters.Buffered += int64(head.Credits)
	g.unclaimed -= head.Credits
}

func (g *Ingress) noteReport(shard int, report *message.Report) {
	l := &g.lanes[shard]
	l.due, l.prompt, l.counters = report.Due, report.Prompt, report.Counters
	g.credits += report.Credits
	g.bytes -= report.Bytes
	if report.Due < g.nextMark || !g.hasRoom() {
		g.dispatch()
	}
	g.offerRoom()
}

// Post cuts the order of admission with a barrier.
func (g *Ingress) Post(b *message.Barrier) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.post(b)
}

func (g *Ingress) post(b *message.Barrier) {
	g.readClock()
	b.Moment = g.moment()
	for i := range g.lanes {
		g.postBehindEvents(i, b)
	}
	g.dispatch()
}

// PostQuery posts a query or a listing to one shard, once it has set the query's moment.
func (g *Ingress) PostQuery(shard int, query any, moment *machine.Moment) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.readClock()
	*moment = g.moment()
	g.postBehindEvents(shard, query)
}

// postAsked posts an asked event. With lend, it may return the shard's mailbox for the caller to run.
func (g *Ingress) postAsked(shard int, asked any, lend bool) message.Lender {
	l := &g.lanes[shard]
	if !lend || !l.prompt || l.head != nil {
		g.postBehindEvents(shard, asked)
	} else if l.due = view.MaxTime; l.mailbox.Borrow(asked) {
		return l.mailbox
	}
	return nil
}

func (g *Ingress) postBehindEvents(shard int, m any) {
	l := &g.lanes[shard]
	l.post()
	g.detach(shard)
	l.due = view.MaxTime
	l.mailbox.PostUserMessage(m)
}
