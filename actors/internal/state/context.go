package state

import (
	"maps"

	"github.com/oriel-stream/oriel/internal/deque"
	"github.com/oriel-stream/oriel/internal/view"
)

// Contexts is the context state and counters of a shard's keys. It is apart from
// their windows, which it outlives.
type Contexts[K comparable] struct {
	byKey map[K]map[string][]byte
	bytes int64
	// changed has the keys that the next checkpoint writes. It is nil without a store.
	changed map[K]bool
	// expiries has the keys with state that expires, each no later than the first of it.
	// An entry is stale unless its time is the key's in queuedAt.
	expiries deque.Agenda[K]
	queuedAt map[K]int64
}

// TrackChanges is for a stream with a store, which must Save them.
func (s *Contexts[K]) TrackChanges() { s.changed = map[K]bool{} }

// Len returns how many keys have state.
func (s *Contexts[K]) Len() int { return len(s.byKey) }

// Bytes estimates the memory that the state takes.
func (s *Contexts[K]) Bytes() int64 { return s.bytes }

// Of returns a key's state, for reading.
func (s *Contexts[K]) Of(key K) map[string][]byte {
	if len(s.byKey) == 0 {
		return nil
	}
	return s.byKey[key]
}

// Write makes an attempt's changes. A nil value deletes.
func (s *Contexts[K]) Write(key K, writes map[string][]byte) {
	if s.changed != nil {
		s.changed[key] = true
	}
	s.Restore(key, writes)
}

// Restore is Write for state that the store has already.
func (s *Contexts[K]) Restore(key K, writes map[string][]byte) {
	const keyOverhead = 400
	state := s.byKey[key]
	if state == nil {
		if s.byKey == nil {
			s.byKey = map[K]map[string][]byte{}
		}
		state = map[string][]byte{}
		s.byKey[key] = state
		s.bytes += keyOverhead
	}
	s.bytes += apply(state, writes)
	for name, data := range writes {
		if _, at, ok := view.Expiry(name, data); ok && data != nil {
			s.expireAt(key, at)
		}
	}
	if len(state) == 0 {
		delete(s.byKey, key)
		s.bytes -= keyOverhead
	}
}

func (s *Contexts[K]) expireAt(key K, at int64) {
	if queued, ok := s.queuedAt[key]; ok && queued <= at {
		return
	}
	if s.queuedAt == nil {
		s.queuedAt = map[K]int64{}
	}
	s.queuedAt[key] = at
	s.expiries.Push(at, key)
}

// Expire deletes the state that has expired at a watermark. No pane from before that may be still to come.
func (s *Contexts[K]) Expire(watermark int64) {
	for s.expiries.Len() > 0 && s.expiries.Next() <= watermark {
		first := s.expiries.Pop()
		if s.queuedAt[first.Value] == first.Due {
			delete(s.queuedAt, first.Value)
			s.expireKey(first.Value, watermark)
		}
		if s.expiries.Len() == 0 { // none of these shrinks
			s.expiries, s.queuedAt = deque.Agenda[K]{}, nil
		}
		if len(s.byKey) == 0 {
			s.byKey = nil
		}
	}
}

func (s *Contexts[K]) expireKey(key K, watermark int64) {
	deletions := map[string][]byte{}
	for name, data := range s.byKey[key] {
		switch of, at, ok := view.Expiry(name, data); {
		case !ok:
		case at <= watermark:
			deletions[name], deletions[of] = nil, nil
		default:
			s.expireAt(key, at)
		}
	}
	if len(deletions) > 0 {
		s.byKey[key] = maps.Clone(s.byKey[key]) // a Blocking function may be reading the old one
		s.Write(key, deletions)
	}
}

// apply returns by how many bytes the state grew.
func apply(state, writes map[string][]byte) (grown int64) {
	const entryOverhead = 48
	for name, data := range writes {
		if old, ok := state[name]; ok {
			grown -= int64(entryOverhead + len(name) + len(old))
			delete(state, name)
		}
		if data != nil {
			grown += int64(entryOverhead + len(name) + len(data))
			state[name] = data
		}
	}
	return grown
}

// Save passes write each key whose state has changed since the last call, with nil if it has none left.
func (s *Contexts[K]) Save(write func(key K, state map[string][]byte)) {
	for key := range s.changed {
		write(key, s.byKey[key])
	}
	s.changed = map[K]bool{}
}
