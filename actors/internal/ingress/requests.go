package ingress

import (
	"context"
	"unsafe"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/actors/internal/watch"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/watermark"
)

// Ask admits one event whose pane goes to a caller, who has filled in its record and its
// Extra. It takes no credit, so that it waits for no sink; the caller bounds how many
// wait. If the error is nil, its request will be answered, unless the run ends first.
//
// Waking a shard, and then the caller, takes longer than most answers. So a caller
// that would only wait runs the shard itself, if that is idle and waits for nothing.
func (a *Admitter[K, T]) Ask(m *message.Question[K, T], waits bool) error {
	borrowed, err := a.admitAsked(m, waits)
	if borrowed != nil {
		borrowed.RunOne()
	}
	return err
}

func (a *Admitter[K, T]) admitAsked(m *message.Question[K, T], waits bool) (borrowed message.Lender, err error) {
	g, s, record := a.Ingress, &a.staged, &m.Record
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, api.ErrStopped
	}
	returned := false
	defer g.failUnless(&returned)
	g.direct = true
	g.observe()
	a.stageFirstInput()
	if _, refusal := a.extract(unsafe.Slice(&record.Value, 1), unsafe.Slice(record, 1), 0); refusal != nil {
		g.credits, g.unclaimed = g.credits-1, g.unclaimed+1 // it goes in a batch, as any rejected event does
		a.refuse(0, record.Value, record, m.Metadata.Extra, refusal)
	} else if a.stampAsked(m); s.Filtered[0] {
		g.own.Accepted, g.own.Skipped, err = g.own.Accepted+1, g.own.Skipped+1, api.ErrFiltered
	} else {
		shard, hash := message.Split(s.Hashes[0], len(g.lanes))
		m.Key, m.Hash, m.Value, m.Metadata.Properties = a.staged.Keys[0], hash, &record.Value, record.Properties
		borrowed = g.postAsked(shard, &m.Asked, waits && g.followUp.verdict == watermark.Trusted) // a follow-up would hold the shard up
	}
	g.conclude()
	returned = true
	return borrowed, err
}

func (a *Admitter[K, T]) stampAsked(m *message.Question[K, T]) {
	g, s := a.Ingress, &a.staged
	a.router.Hash(a.staged.Keys[:1], s.Hashes[:])
	a.takeSamples(0, 1)
	if more := a.stampAlone(0, &m.Record); more != nil {
		m.Metadata.Extra.MovedBy, m.Metadata.Extra.Untrusted = more.MovedBy, more.Untrusted
	}
	g.arrivals++
	m.Header, m.Metadata.Input, m.After = view.Header{Pos: view.Pos{TS: s.Times[0], Seq: g.arrivals}, Watermark: s.Watermarks[0]}, a.input(0).Origin, g.moment()
}

// Write puts a change of a key's context state in the order of admission, when there is room.
func (a *Admitter[K, T]) Write(ctx context.Context, key K, writes map[string][]byte) error {
	shard, hash, err := a.Route(key)
	if err != nil {
		return err
	}
	g := a.Ingress
	g.mu.Lock()
	defer g.mu.Unlock()
	g.observe()
	for !g.hasRoom() && !g.closed {
		if err := g.awaitRoom(ctx, g.closing, nil); err != nil {
			return err
		}
	}
	if g.closed {
		return api.ErrStopped
	}
	g.direct, g.credits, g.unclaimed, g.moves = true, g.credits-1, g.unclaimed+1, g.moves+1
	block := a.tails[shard]
	if block.Full() {
		block = a.extend(shard, g.watermark())
	}
	var none T
	at := block.Len
	block.Len++
	block.Headers[at] = view.Header{Pos: view.Pos{TS: view.MinTime, Seq: g.arrivals + 1}, Watermark: g.watermark()}
	block.Keys[at], block.Tags[at], message.ValuesOf[T](block)[at] = key, hash, none
	block.Describe(at).Extra = &machine.Extra{Writes: writes}
	g.announce()
	return nil
}

// Now returns the stream's watermark or, while there is none, the clock.
func (g *Ingress) Now() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.readClock(); g.marks.Current() == view.MinTime {
		return g.now.Wall
	}
	return g.marks.Current()
}

// Sample returns the keys of some recent events.
func (a *Admitter[K, T]) Sample() []watch.Weighted[K] {
	a.Ingress.mu.Lock()
	defer a.Ingress.mu.Unlock()
	return a.sample.Copy()
}
