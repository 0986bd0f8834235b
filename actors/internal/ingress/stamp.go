package ingress

import (
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// stamp gives the next staged events their watermarks, enqueues them, and returns the
// index after them. An event that may be late or untrusted goes alone.
func (a *Admitter[K, T]) stamp(values []T, records []api.Record[T], from, end int) int {
	g, s := a.Ingress, &a.staged
	n, mover := g.marks.ObserveRoutine(s.inputs[from:end], s.Times[from:end], s.Watermarks[from:])
	if n > 0 {
		for i, keyLag := from, g.env.Settings.Rules.KeyLag; keyLag > 0 && i < from+n; i++ {
			s.Watermarks[i] = view.Plus(s.Watermarks[i], -keyLag)
		}
		if mover >= 0 {
			a.noteMover(from+mover, g.arrivals+uint64(mover)+1, recordAt(records, from+mover))
		}
		a.enqueue(values, records, from, from+n)
		return from + n
	}
	extra := a.stampAlone(from, recordAt(records, from))
	a.enqueue(values, records, from, from+1)
	if shard, _ := message.Split(s.Hashes[from], len(a.tails)); !s.Filtered[from] {
		if s.Times[from] < s.Watermarks[from] {
			g.hurry(shard)
		}
		if extra != nil {
			a.tails[shard].Describe(int(s.Places[from])).Extra = extra
		}
	}
	return from + 1
}

var untrusted = machine.Extra{Untrusted: true}

// stampAlone gives the next event to arrive its watermark, and then moves that on. It returns
// what the event must carry if it is late or untrusted, which other events may share, or nil.
func (a *Admitter[K, T]) stampAlone(i int, record *api.Record[T]) (extra *machine.Extra) {
	g, s := a.Ingress, &a.staged
	g.marks.Hear(&a.input(i).Input)
	if s.Watermarks[i] = g.watermark(); s.Times[i] < s.Watermarks[i] {
		extra = a.mover.Describe(g.marks.Current())
	}
	switch {
	case a.pass(i, g.arrivals+1, record):
		return extra
	case extra == nil:
		return &untrusted
	}
	return &machine.Extra{MovedBy: extra.MovedBy, Untrusted: true}
}

// pass moves the watermark after a staged event, and reports whether that was trusted.
func (a *Admitter[K, T]) pass(i int, arrival uint64, record *api.Record[T]) (trusted bool) {
	g, in, ts := a.Ingress, a.input(i), a.staged.Times[i]
	if in.Covers(ts) {
		return true
	}
	before := g.marks.Current()
	if trusted = g.pass(in, ts); !trusted {
		g.followUp.key = a.staged.Keys[i]
	}
	if g.marks.Current() != before {
		a.noteMover(i, arrival, record)
	}
	return trusted
}

// noteMover remembers that a staged event has moved the watermark to where it is.
func (a *Admitter[K, T]) noteMover(i int, arrival uint64, record *api.Record[T]) {
	s := &a.staged
	a.mover = message.Mover[K]{
		To: a.Ingress.marks.Current(), At: view.Pos{TS: s.Times[i], Seq: arrival},
		Key: s.Keys[i], Keyed: a.functions.Key != nil && !s.Filtered[i], Input: a.input(i).Name,
	}
	if record != nil {
		a.mover.ID = record.ID
	}
}
