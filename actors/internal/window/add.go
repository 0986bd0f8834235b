package window

import (
	"fmt"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/plan"
)

// add judges and stores the next event.
func (w *Window[K, T, R]) add(events *machine.Events[T], d *Delivery[T]) {
	env, i := w.env, events.Next
	extra := events.ExtraAt(i)
	if extra.Writes != nil {
		events.Next++
		env.States.Write(w.key, extra.Writes)
		return
	}
	d.facts = machine.Facts{Clock: d.Now.Clock}
	if env.byClock {
		d.facts.Clock = events.Headers[i].Watermark
	}
	if env.Plan.Gap != nil || env.Plan.Dedupe != nil {
		if err := env.inspect(&d.facts, events.Values[i]); err != nil {
			events.Next++
			env.dropAt(events, i, err)
			return
		}
	}
	d.adding, d.addingFrom = events, i
	verdict := w.machine.Add(&events.Run, &d.facts)
	d.adding = nil
	if extra.Request != nil && verdict <= machine.Duplicate {
		env.request = extra.Request
	}
	switch verdict {
	case machine.PartlyLate:
		env.Counters.PartlyLate++
		fallthrough
	case machine.Stored:
		w.accept(&events.Run, i, i+1)
	case machine.Skipped:
		env.Counters.Accepted++
		env.Counters.Skipped++
		env.Out.Ack(events.MetadataAt(i).Ack)
	case machine.Duplicate:
		env.Counters.Accepted++
		env.Counters.Duplicates++
		if ack := events.MetadataAt(i).Ack; ack != nil {
			w.ensureExtras().duplicateAcks.push(pendingAck{w.machine.FirstOf(d.facts.ID), ack})
			w.releaseAcks()
		}
	case machine.Late:
		env.dropAt(events, i, api.ErrLate)
	case machine.KeyFull:
		env.dropAt(events, i, api.ErrKeyFull)
	}
}

// inspect runs the spec's functions that only an event's window has use for.
func (e *Env[K, T, R]) inspect(facts *machine.Facts, event T) (err error) {
	defer fault.Catch(&err)
	if e.Plan.Gap != nil {
		gap := e.Plan.Gap(event)
		if gap <= 0 || gap > plan.MaxDuration {
			return fmt.Errorf("%w: %s", api.ErrGap, gap)
		}
		facts.Gap = int64(gap)
	}
	if e.Plan.Dedupe != nil {
		facts.ID = e.Plan.Dedupe(event)
	}
	return nil
}

// storedGap returns the gap of an event that has been accepted, and so must have one, whatever the function says now.
func (e *Env[K, T, R]) storedGap(event T) int64 {
	facts := machine.Facts{Gap: 1}
	_ = e.inspect(&facts, event)
	return facts.Gap
}

// accept counts some events that have been stored, and keeps their acks.
func (w *Window[K, T, R]) accept(run *machine.Run, from, to int) {
	w.env.Counters.Accepted += int64(to - from)
	if len(run.Metadata) == 0 {
		return
	}
	for i := from; i < to; i++ {
		switch ack := run.Metadata[i].Ack; {
		case ack == nil:
		case w.machine.IsProbe(run, i):
			w.ensureExtras().probeAcks.push(pendingAck{run.Headers[i].Pos, ack})
		default:
			w.ensureExtras().acks.push(pendingAck{run.Headers[i].Pos, ack})
		}
	}
}
