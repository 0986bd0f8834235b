package shard

const (
	minTableSize = 16
	// cachedTableSize is the size up to which a table stays in the processor's cache.
	cachedTableSize = 8192
)

// table gives each key of a shard a small ID. Unlike a map, it takes the hashes
// that ingress has computed already, and looks many keys up at a time.
type table[K comparable] struct {
	// slots is probed linearly. Its length is a power of two, and at most half is used.
	slots []slot
	// keys is by ID. Slots outnumber them, so a slot is kept small.
	keys  []K
	count int
	// touched keeps reads ahead from being optimised away.
	touched uint32
}

type slot struct {
	hash uint32
	// ref is the key's ID plus one, or 0 in an empty slot.
	ref uint32
}

func newTable[K comparable]() table[K] { return table[K]{slots: make([]slot, minTableSize)} }

// prefetch reads the slots of some hashes. No read waits for another, so their
// cache misses overlap, as those of lookUp cannot.
func (t *table[K]) prefetch(hashes []uint32) {
	if len(t.slots) <= cachedTableSize {
		return
	}
	slots, mask, sum := t.slots, uint32(len(t.slots)-1), uint32(0)
	for _, hash := range hashes {
		sum += slots[hash&mask].ref
	}
	t.touched = sum
}

// lookUp replaces the tags of some keys, which are their hashes, with their IDs. It
// stops at the first key that has none, and returns how many it replaced.
func (t *table[K]) lookUp(keys []K, tags []uint32) int {
	slots, known, mask := t.slots, t.keys, uint32(len(t.slots)-1)
	keys = keys[:len(tags)]
	for i, hash := range tags {
		for at := hash; ; at++ {
			s := &slots[at&mask]
			if s.ref == 0 {
				return i
			}
			if s.hash == hash && known[s.ref-1] == keys[i] {
				tags[i] = s.ref - 1
				break
			}
		}
	}
	return len(tags)
}

func (t *table[K]) find(key K, hash uint32) (id uint32, ok bool) {
	tags := []uint32{hash}
	n := t.lookUp([]K{key}, tags)
	return tags[0], n == 1
}

// add gives a key an ID that is free, or the next one.
func (t *table[K]) add(key K, hash, id uint32) {
	if t.count++; int(id) == len(t.keys) {
		t.keys = append(t.keys, key)
	}
	t.keys[id] = key
	// While the table fits in the cache, a collision costs more than room does.
	if 2*t.count > len(t.slots) || 8*t.count > len(t.slots) && len(t.slots) < cachedTableSize {
		old := t.slots
		t.slots = make([]slot, 2*len(old))
		for i := range old {
			if old[i].ref != 0 {
				*t.vacancy(old[i].hash) = old[i]
			}
		}
	}
	*t.vacancy(hash) = slot{hash, id + 1}
}

func (t *table[K]) vacancy(hash uint32) *slot {
	mask := uint32(len(t.slots) - 1)
	for t.slots[hash&mask].ref != 0 {
		hash++
	}
	return &t.slots[hash&mask]
}

// remove moves later slots back into the hole, so that no probe ends early.
func (t *table[K]) remove(hash, id uint32) {
	mask := uint32(len(t.slots) - 1)
	hole := hash & mask
	for t.slots[hole].ref != id+1 {
		hole = (hole + 1) & mask
	}
	for i := (hole + 1) & mask; t.slots[i].ref != 0; i = (i + 1) & mask {
		if (i-t.slots[i].hash)&mask >= (i-hole)&mask {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	var none K
	t.slots[hole], t.keys[id] = slot{}, none
	t.count--
}
