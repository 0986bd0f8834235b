// Package watch shows what a stream's shards are doing without asking them, so
// that it works while one is blocked.
package watch

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/internal/view"
)

const (
	// StuckAfter is how long one pane takes before its key counts as stuck.
	StuckAfter = int64(time.Second)
	// WarnAfter is how long a function runs before it is named in the log.
	WarnAfter = int64(10 * time.Second)
	warnEvery = int64(time.Minute)
)

// Stuck is a key that has been at one pane for long.
type Stuck struct {
	Key any
	// Since is a steady time.
	Since int64
	// Backoff is true if the key waits for another attempt, and false if its function is running.
	Backoff bool
}

// Shard is what can be seen of one shard.
type Shard struct {
	// Keys must be held to change which key has which ID. KeyOf is called with it held.
	Keys  sync.Mutex
	KeyOf func(id uint32) (key any, ok bool)
	// WaitsForSink is true while it is egress, and no function, that holds the shard up.
	WaitsForSink func() bool

	// delivery numbers the message that a window is handling, above that window's ID. It is 0 if there is none.
	// An atomic store for each message would cost a tenth of a small pane, so the word is written and
	// read plainly. A reader may get an old value, which at worst names a key a moment late.
	delivery   uint64
	deliveries uint32

	mu sync.Mutex
	// waiting has the stuck keys that do not hold the shard up.
	waiting map[any]Stuck
	// seen is the delivery that was under way at the last look.
	seen              uint64
	seenSince, warnAt int64
}

// Enter notes that a window is about to handle a message. It is for the shard's goroutine.
//
//go:norace
func (s *Shard) Enter(id uint32) {
	s.deliveries++
	s.delivery = uint64(s.deliveries|1<<31)<<32 | uint64(id)
}

// Leave notes that no window is handling any.
//
//go:norace
func (s *Shard) Leave() { s.delivery = 0 }

//go:norace
//go:noinline
func (s *Shard) current() uint64 { return s.delivery }

// Note records a stuck key that the shard goes on without.
func (s *Shard) Note(stuck Stuck) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting = map[any]Stuck{}
	}
	s.waiting[stuck.Key] = stuck
}

// Clear notes that such a key has moved on.
func (s *Shard) Clear(key any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.waiting, key); len(s.waiting) == 0 {
		s.waiting = nil
	}
}

// look returns the key that the shard is at, if any, and since when it is known to have been.
func (s *Shard) look(now int64) (stuck Stuck, busy bool) {
	s.Keys.Lock()
	defer s.Keys.Unlock()
	delivery := s.current()
	if delivery == 0 || s.KeyOf == nil || s.WaitsForSink() {
		s.seen = 0
		return stuck, false
	}
	if delivery != s.seen {
		s.seen, s.seenSince, s.warnAt = delivery, now, view.Plus(now, WarnAfter)
	}
	stuck.Key, busy = s.KeyOf(uint32(delivery))
	stuck.Since = s.seenSince
	return stuck, busy
}

// Shards is all of a stream's.
type Shards []*Shard

// Stuck returns up to so many stuck keys, the longest first.
func (all Shards) Stuck(now int64, most int) (keys []Stuck) {
	for _, s := range all {
		s.mu.Lock()
		keys = slices.AppendSeq(keys, maps.Values(s.waiting))
		if stuck, busy := s.look(now); busy && now-stuck.Since >= StuckAfter {
			keys = append(keys, stuck)
		}
		s.mu.Unlock()
	}
	slices.SortFunc(keys, func(a, b Stuck) int { return cmp.Compare(a.Since, b.Since) })
	return keys[:min(len(keys), most)]
}

// Patrol warns of each function that has long held its shard up. It reports whether any shard is at work.
func (all Shards) Patrol(now int64, log *zerolog.Logger) (again bool) {
	for _, s := range all {
		s.mu.Lock()
		stuck, busy := s.look(now)
		warn := busy && now >= s.warnAt
		if warn {
			s.warnAt = view.Plus(now, warnEvery)
		}
		s.mu.Unlock()
		again = again || s.current() != 0
		if warn {
			log.Warn().Interface("key", stuck.Key).Dur("running_for", time.Duration(now-stuck.Since)).
				Msg("function has not returned, and holds up the other keys of its shard")
		}
	}
	return again
}
