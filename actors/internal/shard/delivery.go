package shard

import (
	"math"
	"unsafe"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// Windows get their messages in groups of up to so many, with about so many events.
const groupKeys, groupEvents = 16, 256

// deliverBefore delivers the mail at the moment just before an event.
func (s *Shard[K]) deliverBefore(next *view.Header) { s.advance(s.latest.Before(next), true) }

// deliverAsked gives an asked event to its window at once, after the mail.
func (s *Shard[K]) deliverAsked(m *message.Asked[K]) {
	if s.worked = true; s.mail.events > 0 {
		s.deliverBefore(&m.Header)
	}
	if s.hearOf(&m.After); !s.env.Running() {
		return
	}
	id, ok := s.keys.table.find(m.Key, m.Hash)
	if !ok {
		id = s.admitKey(m.Key, m.Hash)
	}
	s.warm(id)
	s.awaitTurn()
	s.delivery.Events, s.delivery.Now = s.sorter.alone(m), s.latest
	s.deliver(id, s.quota())
	s.emptyDelivery()
	s.catchUp()
}

// deliverMail sends each window one message with all of its events.
func (s *Shard[K]) deliverMail() {
	m := &s.mail
	s.allowOverdraft()
	m.listKeys()
	if len(m.keys) == 1 {
		s.deliverBlocks(m.keys[0])
	} else {
		s.deliverSorted()
	}
	s.emptyDelivery()
	s.freedBlocks, s.freedBytes = append(s.freedBlocks, m.blocks...), s.freedBytes+m.bytes
	clear(m.blocks)
	m.blocks, m.described, m.behind, m.bytes, m.due, m.emptiedAt = m.blocks[:0], false, false, 0, view.MaxTime, s.latest.Clock
	m.keys, m.events = m.keys[:0], 0
}

// allowOverdraft lets a shard that answers callers go on while the sink is stalled, until it has
// delivered its mail and used up its credits. Each event gives a result, or two calls to hooks.
func (s *Shard[K]) allowOverdraft() {
	if s.env.Rules.Kind == machine.Trailing {
		s.env.Out.AllowOverdraft(4*min(s.env.Buffer, math.MaxInt/8) + max(2*s.mail.events, minMail))
	}
}

// deliverBlocks serves mail that is all for one key, as in a stream that has no keys.
// That is in order already, so the window reads each block where it is.
func (s *Shard[K]) deliverBlocks(id uint32) {
	d, blocks := &s.delivery, s.mail.blocks
	now := d.Now
	for i, block := range blocks {
		if d.Now = now; i+1 < len(blocks) {
			d.Now = now.Before(&blocks[i+1].Headers[0])
		}
		if d.Events = s.sorter.inPlace(block); s.env.Running() {
			s.deliver(id, s.quota())
		}
	}
	s.mail.counts[id] = 0
}

func (s *Shard[K]) deliverSorted() {
	m, size := &s.mail, s.config.EventBytes
	if m.described {
		size += int(unsafe.Sizeof(machine.Metadata{}))
	}
	m.place()
	if m.events*size <= sortedBytes {
		s.deliverBin(bin[K]{m.keys, m.blocks})
	} else {
		for _, b := range m.bins.split(m.blocks, &m.addresses, s.sorter, size, s.budget != nil) {
			s.deliverBin(b)
		}
		m.bins.release(m.blocks, s.sorter, s.budget != nil)
	}
}

func (s *Shard[K]) deliverBin(b bin[K]) {
	m := &s.mail
	base := m.counts[b.keys[0]]
	events := s.sorter.scatter(b.blocks, m.counts, base, m.described)
	headers := events.Headers
	s.delivery.Events = events
	for keys, start := b.keys, base; len(keys) > 0 && s.env.Running(); {
		n := 1
		for n < min(len(keys), groupKeys) && m.counts[keys[n]]-start <= groupEvents {
			n++
		}
		end := m.counts[keys[n-1]]
		for i := 0; i < n && n > 1; i++ {
			s.warm(keys[i])
		}
		for _, id := range keys[:n] {
			events.Headers = headers[:m.counts[id]-base]
			s.deliver(id, s.quota())
			m.counts[id] = 0
		}
		keys, start = keys[n:], end
	}
}

func (s *Shard[K]) emptyDelivery() {
	events := s.delivery.Events
	events.Headers, events.Next = events.Headers[:0], 0
	if s.budget != nil {
		s.sorter.wipe() // no estimate counts what they point to
	}
}

// warm reads what a window is about to. Few of those reads wait for another, so their cache
// misses overlap, also with those of the next windows, as they would not during a message.
func (s *Shard[K]) warm(id uint32) {
	if w := s.keys.windows[id]; w != nil {
		s.warmed += w.Warm() + s.byWatermark.of(id)
	}
}

// warmDue warms the next windows that are due.
func (s *Shard[K]) warmDue() {
	for _, id := range s.byWatermark.agenda.Soon(groupKeys) {
		if s.byWatermark.of(id) <= s.horizon() {
			s.warm(id)
		}
	}
}

// deliver posts the delivery to a key's window, which handles it at once, and then
// files the key under its next deadlines.
func (s *Shard[K]) deliver(id uint32, quota int) {
	w, d := s.keys.windows[id], &s.delivery
	if w == nil {
		w = s.load(id)
	}
	d.Quota, d.Done = quota, false
	s.wantTick() // the timer then looks whether the window has hung
	s.config.Watch.Enter(id)
	for w.Post(d); !d.Done; w.Post(d) {
		if !s.env.Running() {
			return
		}
	}
	if d.Now.Draining && d.Quota <= 0 && d.Due == view.MaxTime && !d.Idle {
		if waiting, _ := w.Waiting(); !waiting {
			d.Due = lastDue // a drain also fires windows that no watermark would
		}
	}
	s.byWatermark.set(id, d.Due)
	s.byClock.set(id, d.ClockDue)
	s.keys.setIdle(id, d.Idle)
	if s.ledger != nil {
		s.ledger.NoteChange(id)
	}
	if s.budget != nil {
		s.watchBudget(id)
	}
}

// panesPerRound is about how many panes a stream's windows may be ahead of the
// slowest of them, if results are in order.
const panesPerRound = 16384

// quota returns how many panes a window may fire now.
func (s *Shard[K]) quota() int {
	switch {
	case s.config.Throttle == nil && s.env.Limiter == nil:
		return math.MaxInt
	case s.saturated() || s.heldForKey():
		return 0
	}
	return max(2, panesPerRound/(s.router.Shards*(s.keys.table.count+1)))
}
