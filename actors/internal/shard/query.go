package shard

import (
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/actors/internal/window"
)

func (s *Shard[K]) query(q *message.Query[K]) {
	if id, ok := s.keys.table.find(q.Key, q.Hash); ok && s.env.Running() {
		s.deliver(id, max(s.quota(), 1)) // it may be cold
		if s.keys.windows[id] == nil {
			s.load(id)
		}
		peek := &window.Peek{Window: q.Window}
		s.keys.windows[id].Post(peek)
		q.Found, q.Err = peek.Found, peek.Err
	}
	if s.env.Running() {
		close(q.Done)
	}
}

// pageSize is how many IDs a listing looks at, so that it holds the shard up only briefly.
const pageSize = 1024

func (s *Shard[K]) list(l *message.Listing[K]) {
	if l.Numbering != s.numbering {
		l.Next, l.Numbering = 0, s.numbering
	}
	end := min(l.Next+pageSize, len(s.keys.windows))
	for id := uint32(l.Next); int(id) < end; id++ {
		w := s.keys.windows[id]
		if s.keys.states[id] != live {
			continue
		}
		key := message.KeyState[K]{Key: s.keys.table.keys[id], Due: s.byWatermark.of(id), ClockDue: s.byClock.of(id), Cold: w == nil}
		if key.Cold {
			key.Events = s.ledger.ColdEvents(id)
		} else {
			w.Describe(&key)
		}
		l.Keys = append(l.Keys, key)
	}
	if l.Next = end; end == len(s.keys.windows) {
		l.Next = -1
	}
	if s.env.Running() {
		close(l.Done)
	}
}

// keyOf runs on other goroutines, under the lock of the shard's watch. That guards the keys, but not their states.
func (s *Shard[K]) keyOf(id uint32) (key any, ok bool) {
	if int(id) >= len(s.keys.table.keys) {
		return nil, false
	}
	return s.keys.table.keys[id], true
}
