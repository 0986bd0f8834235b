package shard

import (
	"slices"

	"github.com/oriel-stream/oriel/actors/internal/window"
	"github.com/oriel-stream/oriel/internal/deque"
)

// keys is a shard's keys, by ID.
//
// A key whose window holds nothing is idle. Many come back within a slide, so an
// idle key is retired only at the end of the next round of mail. Its ID and its
// window then serve the next new key, until a whole tick has had no use for them.
type keys[K comparable] struct {
	table   table[K]
	entries []entry[K]
	idleKeys
	// spare is the free IDs that have a window, and vacant those that have none.
	// unneeded is the fewest spare that there have been since the last tick.
	spare, vacant []uint32
	unneeded      int
	// windows counts the window actors.
	windows int
}

type entry[K comparable] struct {
	// window is nil if the key is cold, or the ID is vacant.
	window *window.Window[K]
	key    K
	hash   uint32
	inUse  bool
	// idle is 0, or the mark of the round in which the key went idle.
	idle uint8
}

type idleKeys struct {
	idle int
	// recent has the keys that went idle in this round, and earlier those of the
	// last. Some may have had events since.
	recent, earlier []uint32
	round           uint8
}

// mark returns what tells this round's idle keys from the last one's.
func (i *idleKeys) mark() uint8 { return i.round%2 + 1 }

// add gives a new key an ID.
func (k *keys[K]) add(key K, hash uint32) uint32 {
	id := uint32(len(k.entries))
	switch {
	case len(k.spare) > 0:
		id = deque.Pop(&k.spare)
		k.unneeded = min(k.unneeded, len(k.spare))
	case len(k.vacant) > 0:
		id = deque.Pop(&k.vacant)
	default:
		k.entries = append(k.entries, entry[K]{})
	}
	e := &k.entries[id]
	e.key, e.hash, e.inUse = key, hash, true
	k.table.add(key, hash, id)
	return id
}

func (k *keys[K]) setIdle(id uint32, idle bool) {
	switch e := &k.entries[id]; {
	case idle && e.idle != k.mark():
		if e.idle == 0 {
			k.idle++
		}
		e.idle, k.recent = k.mark(), append(k.recent, id)
	case !idle && e.idle != 0:
		e.idle = 0
		k.idle--
	}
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
	e := &s.keys.entries[id]
	if e.window == nil {
		e.window = s.env.Spawn()
		s.keys.windows++
	}
	e.window.Assign(e.key)
	return e.window
}

// close stops a key's window.
func (s *Shard[K]) close(id uint32) {
	e := &s.keys.entries[id]
	e.window.Stop()
	e.window = nil
	s.keys.windows--
}

// endRound retires the keys that have been idle since the last round. The mail must be empty.
func (s *Shard[K]) endRound() {
	k := &s.keys
	k.round++
	s.config.Watch.Keys.Lock()
	defer s.config.Watch.Keys.Unlock()
	var none K
	for _, id := range k.earlier {
		if e := &k.entries[id]; e.idle == k.mark() {
			if s.ledger != nil {
				s.ledger.Retire(id)
			}
			k.table.remove(e.hash, id)
			e.window.Assign(none)
			*e = entry[K]{window: e.window}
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
	if len(was.vacant) < 1024 || 4*len(was.vacant) < 3*len(was.entries) {
		return
	}
	s.retireIdle()
	s.stopSpares(len(was.spare))
	now, old := keys[K]{table: newTable[K](), windows: was.windows}, make([]uint32, 0, was.table.count)
	for id := range was.entries {
		if e := &was.entries[id]; e.inUse {
			renumbered := now.add(e.key, e.hash)
			now.entries[renumbered].window = e.window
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
