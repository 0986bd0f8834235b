package shard

import (
	"slices"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/internal/view"
)

// minWaitingKeys is how many keys may be in backoff, however small the buffer is.
const minWaitingKeys = 4096

// saturated reports whether enough panes wait for Blocking functions.
func (s *Shard[K]) saturated() bool { return s.env.Stalls.Calls >= s.config.MaxCalls }

func (s *Shard[K]) heldForKey() bool {
	return s.config.Throttle != nil && s.config.Throttle.Hold() == message.ForKey
}

// awaitTurn waits while egress holds too many results for a slower shard.
func (s *Shard[K]) awaitTurn() {
	throttle := s.config.Throttle
	if throttle == nil {
		return
	}
	s.noteProgress()
	if throttle.Hold() == message.ForShard {
		s.env.Out.Flush(true)
		throttle.Wait(s.env.Ctx)
	}
}

// noteProgress tells the outbox how far the shard has got, and returns that as a
// watermark. No window may be in the midst of its work.
func (s *Shard[K]) noteProgress() (watermark int64) {
	top := s.reached
	if s.latest.Draining {
		top = view.Pos{TS: lastDue}
	}
	frontier := top
	if next := s.byWatermark.next(); next <= top.TS {
		frontier = view.Pos{TS: view.Plus(next, -1)}
	}
	complete := s.env.Stalls.Limit(frontier)
	if s.saturated() {
		frontier = top // it is functions that the due windows wait for
	}
	watermark = min(complete.TS, s.reached.TS)
	s.env.Out.SetProgress(message.Progress{Complete: complete, Frontier: frontier, Watermark: watermark})
	return watermark
}

// meet does what a barrier asks for. All events before it have been delivered.
func (s *Shard[K]) meet(b *message.Barrier) {
	switch {
	case !s.env.Running():
		return
	case b.Kind == message.Checkpoint:
		s.retireIdle()
		b.Snapshots[s.config.Index] = s.snapshot()
	case b.Kind == message.Drain:
		s.latest.Draining, s.delivery.Now.Draining = true, true
		for id, state := range s.keys.states {
			if state == live {
				s.byWatermark.set(uint32(id), min(s.byWatermark.of(uint32(id)), lastDue))
			}
		}
		s.fireDue()
	}
	s.barriers = append(s.barriers, b)
}

// passes reports whether a barrier has nothing left to wait for here.
func (s *Shard[K]) passes(b *message.Barrier) bool {
	switch b.Kind {
	case message.Checkpoint:
		return true
	case message.Stop, message.Drain:
		return s.env.Stalls.Waiting() == 0 && !s.byWatermark.due(s.horizon())
	default:
		cut := view.Pos{TS: b.Moment.Watermark, Seq: b.Moment.Arrivals}
		return !s.env.Stalls.Calling(cut) && (!s.byWatermark.due(cut.TS) || s.heldForKey() && s.env.Stalls.Calls == 0)
	}
}

// conclude hands on what the shard has done, and with announce, how far it has
// got even if that is all.
func (s *Shard[K]) conclude(announce bool) {
	if !s.env.Running() {
		return
	}
	s.config.Watch.Leave()
	if watermark := s.noteProgress(); s.env.States.Len() > 0 {
		s.env.States.Expire(s.env.Rules.StreamWatermark(watermark))
	}
	s.barriers = slices.DeleteFunc(s.barriers, func(b *message.Barrier) bool {
		if !s.passes(b) {
			return false
		}
		if b.Kind == message.Flush && s.mail.events == 0 {
			s.retireIdle()
			s.stopSpares(len(s.keys.spare))
			s.compact()
			if cap(s.mail.blocks)*message.BlockSize*s.config.EventBytes > 2*sortedBytes {
				s.trim()
			}
		}
		s.report(s.due())
		s.env.Out.Pass(b)
		return true
	})
	s.report(s.due())
	s.env.Out.Flush(announce || s.config.Throttle != nil)
	if s.worked || s.keys.idle+len(s.keys.spare) > 0 {
		s.wantTick()
	}
}

// due returns the watermark at which the shard next has work.
func (s *Shard[K]) due() int64 {
	if s.quota() == 0 {
		return view.MaxTime // a reply or a Resume will wake the shard, and no watermark can help
	}
	return min(s.mail.due, s.byWatermark.next())
}

// report tells ingress and the timer what has changed.
func (s *Shard[K]) report(due int64) {
	env, report := s.env, &s.lastReport
	*report = message.Report{Credits: s.credits - env.Stalls.Charged, Bytes: s.freedBytes, Due: due, Counters: env.Counters}
	if s.saturated() || s.heldForKey() || env.Out.Overdrawn() || env.Stalls.Waiting() >= max(env.Buffer, minWaitingKeys) {
		report.Credits = min(report.Credits, 0)
	}
	usage, c := env.Operator.Usage(), &report.Counters
	c.Skipped += usage.Skipped
	c.Stored, c.Buffered = usage.Events, int64(s.mail.events+env.Stalls.Held)
	c.BackoffKeys = int64(env.Stalls.Waiting() - env.Stalls.Calls)
	if s.ledger != nil {
		cold, events := s.ledger.Cold()
		c.ColdKeys, c.Stored = int64(cold), c.Stored+events
	}
	report.Prompt = env.Reduces && s.budget == nil && s.config.Throttle == nil && c.ColdKeys+usage.SpilledPages == 0 && !env.Out.Overdrawn()
	c.LiveKeys = int64(s.keys.table.count-s.keys.idle) - c.ColdKeys
	s.ingress.Report(s.config.Index, report, s.freedBlocks, s.freedBatch)
	clear(s.freedBlocks)
	s.credits, s.freedBlocks, s.freedBytes, s.freedBatch = s.credits-report.Credits, s.freedBlocks[:0], 0, nil
	if deadline := s.byClock.next(); deadline != s.deadline {
		s.deadline = deadline
		s.config.Timer.PostUserMessage(message.Deadline{From: s.config.Index, At: deadline})
	}
}
