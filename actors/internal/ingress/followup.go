package ingress

import (
	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/actors/internal/inputs"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/watermark"
)

// followUp is the part of an admission that runs user code, and so must not hold the lock.
type followUp struct {
	// acks is those of AtMostOnce.
	acks []func()
	// verdict, unless it is Trusted, is why the last such event was not, and the rest describes it.
	verdict watermark.Verdict
	key     any
	ts      int64
	input   string
}

// pass moves the watermark after an event, and reports whether the event was trusted.
// If not, the caller gives the follow-up the event's key.
func (g *Ingress) pass(in *inputs.Input, ts int64) bool {
	if !g.nowIsFresh && g.marks.NeedsClock(&in.Input, ts) {
		g.readClock()
	}
	verdict := g.marks.Observe(&in.Input, ts)
	if verdict != watermark.Trusted {
		g.untrusted++
		g.followUp.verdict, g.followUp.ts, g.followUp.input = verdict, ts, in.Name
		g.changed = true // the input may have begun its trial, which has a deadline
	}
	return verdict == watermark.Trusted
}

// keepAck returns the ack for an event to carry: nil, if that is called on admission.
func (g *Ingress) keepAck(ack func()) func() {
	if ack != nil && g.env.AtMostOnce {
		g.followUp.acks = append(g.followUp.acks, ack)
		return nil
	}
	return ack
}

// conclude ends an admission. It gives up the lock while it does the follow-up.
func (g *Ingress) conclude() {
	g.announce()
	if g.followUp.acks != nil || g.followUp.verdict != watermark.Trusted {
		g.doFollowUp()
	}
}

func (g *Ingress) doFollowUp() {
	f, returned := g.followUp, false
	g.followUp = followUp{}
	g.acking++
	g.mu.Unlock()
	g.ackTurn.Lock()
	defer func() {
		g.failUnless(&returned)
		g.ackTurn.Unlock()
		g.mu.Lock()
		g.acking--
		g.acked.Broadcast()
	}()
	fault.Ack(f.acks, g.env.Fail)
	if f.verdict != watermark.Trusted {
		reason := "more than a minute ahead of the clock"
		if f.verdict == watermark.Leapt {
			reason = "past MaxLeap"
		}
		g.env.TrustLog.Warn().Interface("key", f.key).Time("event_time", view.Time(f.ts)).Str("input", f.input).
			Str("reason", reason).Msg("event is kept, but not trusted to move the watermark")
	}
	returned = true
}
