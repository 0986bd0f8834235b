package window

import (
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
)

// add judges and stores the next event.
func (w *Window[K]) add(events *machine.Run, d *Delivery) {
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
	if env.inspects {
		if err := env.Operator.Inspect(events, i, &d.facts); err != nil {
			events.Next++
			env.dropAt(events, i, err)
			return
		}
	}
	d.adding, d.addingFrom = events, i
	verdict := w.machine.Add(events, &d.facts)
	d.adding = nil
	if extra.Request != nil && verdict <= machine.Duplicate {
		env.request = extra
	}
	switch verdict {
	case machine.PartlyLate:
		env.Counters.PartlyLate++
		fallthrough
	case machine.Stored:
		w.accept(events, i, i+1)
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

// accept counts some events that have been stored, and keeps their acks.
func (w *Window[K]) accept(run *machine.Run, from, to int) {
	w.env.Counters.Accepted += int64(to - from)
	if len(run.Metadata) == 0 {
		return
	}
	probes, headers := w.env.Rules.Pairing.AsOf, run.Headers[:to]
	for i := from; i < len(headers); i++ {
		switch ack := run.Metadata[i].Ack; {
		case ack == nil:
		case probes && w.machine.IsProbe(run, i):
			w.ensureExtras().probeAcks.push(pendingAck{headers[i].Pos, ack})
		default:
			w.ensureExtras().acks.push(pendingAck{headers[i].Pos, ack})
		}
	}
}
