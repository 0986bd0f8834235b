package shard

import "slices"

// Once one ID in scanShare has events, a scan of the counts finds those sooner than noting each does.
const scanShare = 16

// addresses counts each key's events in the mail, in order to sort them by key.
type addresses struct {
	// counts is by ID. It has each key's number of events, until sorting makes that
	// the end of the key's events among the sorted ones.
	counts []uint32
	// keys is the IDs that have events. If many is true it lacks some, until listKeys.
	keys   []uint32
	many   bool
	events int
}

// count counts events to their keys, whose IDs are less than limit.
func (a *addresses) count(ids []uint32, limit int) {
	if limit > len(a.counts) {
		a.counts = append(a.counts, make([]uint32, limit-len(a.counts))...)
	}
	a.events += len(ids)
	n, counts := len(a.keys), a.counts
	if a.many {
		for _, id := range ids {
			counts[id]++
		}
		return
	}
	keys := slices.Grow(a.keys, len(ids))[:n+len(ids)]
	for _, id := range ids {
		// Whether a key has had an event yet is hard to predict, so this has no branch.
		count := counts[id]
		counts[id], keys[n] = count+1, id
		n += int((count - 1) >> 31)
	}
	a.keys, a.many = keys[:n], scanShare*n > len(counts)
}

// awaits reports whether a key has events that are yet to be delivered.
func (a *addresses) awaits(id uint32) bool { return int(id) < len(a.counts) && a.counts[id] > 0 }

// listKeys completes keys. If they are many it puts them in order of ID, which is about their order in memory.
func (a *addresses) listKeys() {
	if !a.many {
		return
	}
	room := min(a.events, len(a.counts)) + 1
	n, keys := 0, slices.Grow(a.keys[:0], room)[:room]
	for id, count := range a.counts {
		keys[n] = uint32(id)
		n += int(-count >> 31)
	}
	a.keys, a.many = keys[:n], false
}

// place begins a counting sort of the listed keys' events, which keeps each key's order of arrival. It makes
// counts the start of each key's events. The first key's is 0, so awaits misses that key until it is scattered.
func (a *addresses) place() {
	counts, start := a.counts, uint32(0)
	for _, id := range a.keys {
		counts[id], start = start, start+counts[id]
	}
}
