package shard

import (
	"slices"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/actors/internal/window"
	"github.com/oriel-stream/oriel/internal/deque"
)

// keys is a shard's keys, by ID.
//
// A key whose window holds nothing is idle. Many come back within a slide, so an
// idle key is retired only at the end of the next round of mail. Its ID and its
// window then serve the next new key, until a whole tick has had no use for them.
type keys[K comparable] struct {
	table table[K]
	// windows has nil for a key that is cold, and for a vacant ID.
	windows []*window.Window[K]
	states  []keyState
	idleKeys
	// spare is the free IDs that have a window, and vacant those that have none.
	// unneeded is the fewest spare that there have been since the last tick.
	spare, vacant []uint32
	unneeded      int
	// spawned counts the window actors.
	spawned int
}

type keyState uint8

const (
	free keyState = iota
	live
	// An idle key has one of two states, by the round in which it went idle.
	idleInEvenRound
	idleInOddRound
)

type idleKeys struct {
	idle int
	// recent has the keys that went idle in this round, and earlier those of the
	// last. Some may have had events since.
	recent, earlier []uint32
	round           uint8
}

// idleNow returns the state that tells this round's idle keys from the last one's.
func (i *idleKeys) idleNow() keyState { return idleInEvenRound + keyState(i.round%2) }

// add gives a new key an ID.
func (k *keys[K]) add(key K, hash uint32) uint32 {
	id := uint32(len(k.states))
	switch {
	case len(k.spare) > 0:
		id = deque.Pop(&k.spare)
		k.unneeded = min(k.unneeded, len(k.spare))
	case len(k.vacant) > 0:
		id = deque.Pop(&k.vacant)
	default:
		k.windows, k.states = append(k.windows, nil), append(k.states, free)
	}
	k.states[id] = live
	k.table.add(key, hash, id)
	return id
}

func (k *keys[K]) setIdle(id uint32, idle bool) {
	switch state := &k.states[id]; {
	case idle && *state != k.idleNow():
		if *state == live {
			k.idle++
		}
		*state, k.recent = k.idleNow(), append(k.recent, id)
	case !idle && *state != live:
		*state = live
		k.idle--
	}
}

// hashOf works a key's hash out again, which is seldom needed and would take room to keep.
func (s *Shard[K]) hashOf(id uint32) uint32 {
	s.router.Hash(s.keys.table.keys[id:id+1], s.hashed[:])
	_, hash := message.Split(s.hashed[0], s.router.Shards)
	return hash
}

// admitKey gives a new key an ID and a window.
func (s *Shard[K]) admitKey(key K, hash uint32) (id uint32) {
	s.config.Watch.Keys.Lock()
	id = s.keys.add(key, hash)
	s.config.Watch.Keys.Unlock()
	s.open(id)
	return id
}

// open gives a key a window, unless its ID has a spare one.
func (s *Shard[K]) open(id uint32) *window.Window[K] {
	k := &s.keys
	if k.windows[id] == nil {
		k.windows[id] = s.env.Spawn()
		k.spawned++
	}
	k.windows[id].Assign(k.table.keys[id])
	return k.windows[id]
}

// close stops a key's window.
func (s *Shard[K]) close(id uint32) {
	s.keys.windows[id].Stop()
	s.keys.windows[id] = nil
	s.keys.spawned--
}

// endRound retires the keys that have been idle since the last round. The mail must be empty.
func (s *Shard[K]) endRound() {
	k := &s.keys
	k.round++
	s.config.Watch.Keys.Lock()
	defer s.config.Watch.Keys.Unlock()
	var none K
	for _, id := range k.earlier {
		if k.states[id] == k.idleNow() {
			if s.ledger != nil {
				s.ledger.Retire(id)
			}
			k.table.remove(s.hashOf(id), id)
			k.windows[id].Assign(none)
			k.states[id] = free
			k.idle--
			k.spare = append(k.spare, id)
		}
	}
	k.recent, k.earlier = k.earlier[:0], k.recent
}

// retireIdle retires every idle key. The mail must be empty.
func (s *Shard[K]) retireIdle() {
	s.endRound()
	s.endRound()
}

// stopSpares stops the n spare windows that have been unused for longest.
func (s *Shard[K]) stopSpares(n int) {
	k := &s.keys
	for _, id := range k.spare[:n] {
		s.close(id)
	}
	k.vacant, k.spare = append(k.vacant, k.spare[:n]...), slices.Delete(k.spare, 0, n)
	k.unneeded = len(k.spare)
}

// compact gives back the memory of vacant IDs, if they are most of them, by
// numbering the keys afresh. The mail must be empty.
func (s *Shard[K]) compact() {
	was := &s.keys
	if len(was.vacant) < 1024 || 4*len(was.vacant) < 3*len(was.states) {
		return
	}
	s.retireIdle()
	s.stopSpares(len(was.spare))
	now, old := keys[K]{table: newTable[K](), spawned: was.spawned}, make([]uint32, 0, was.table.count)
	for id, state := range was.states {
		if state != free {
			renumbered := now.add(was.table.keys[id], s.hashOf(uint32(id)))
			now.windows[renumbered] = was.windows[id]
			old = append(old, uint32(id))
		}
	}
	s.config.Watch.Keys.Lock()
	s.keys = now
	s.config.Watch.Keys.Unlock()
	s.trim()
	s.numbering++
	s.byWatermark.renumber(old)
	s.byClock.renumber(old)
	if s.ledger != nil {
		s.ledger.Renumber(old)
	}
}
