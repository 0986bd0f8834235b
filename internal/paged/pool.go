package paged

import (
	"math/bits"
	"unsafe"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/deque"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// PageSize is the most entries that a page holds.
const PageSize = 256

const (
	// minSpareSlots is how much spare room a pool may keep, however little is in use.
	minSpareSlots = 16 * PageSize
	// largeBytes is the size from which a pool no longer fits in the processor's
	// cache. From there on, it pays to move an emptied tail to a smaller buffer.
	largeBytes = 16 << 20
	// A large pool that has no spare of the right size keeps one spare slot for every
	// usedPerSpare in use. That is enough for the chance differences between keys.
	usedPerSpare = 16
)

// Options says how the entries of a pool are saved and measured.
type Options[V any] struct {
	Codec api.Codec[V]
	// Pager is nil if there is no store.
	Pager Pager
	// Measure, if set, returns how many bytes an entry points to. It must give
	// the same answer for as long as the entry is stored.
	Measure func(*view.Entry[V]) int64
	// Pinned, if set, says which entries must stay in memory, and be encoded with
	// their sequence.
	Pinned func(*V) bool
	// Flat is true if no entry points to other memory. The pool makes it false at the first that has an origin.
	Flat bool
	// Seal makes Encode move a long tail to a page, so that later checkpoints need
	// not write it again. It suits entries that change little once they are old.
	Seal bool
}

// Pool allocates and counts the memory of one shard's sequences. Buffers that
// one key gives up serve the next, so steady work makes no garbage.
type Pool[V any] struct {
	Options[V]
	// spare has the unused buffers of each size class.
	spare      [classes][][]view.Entry[V]
	sparePages []*page[V]
	spareLists []*pageList[V]
	// slots counts the room in all buffers, and spareSlots in the unused ones.
	slots, spareSlots int64
	// measured is the sum of Measure over the entries in memory.
	measured int64
	// spilled counts the pages that are not in memory.
	spilled int64
	scratch wire.Writer
	sorter  sorter
	// Peeking keeps spilled pages spilled when they are read, so that nothing
	// changes under a function that is reading on another goroutine.
	Peeking bool
}

// Buffers come in these sizes: 1 to 8, and then four steps to each doubling.
const classes = 8 + 4*5

func classOf(n int) (class, size int) {
	if n <= 8 {
		return n - 1, n
	}
	shift := bits.Len(uint(n-1)) - 3
	steps := (n-1)>>shift + 1
	return 4*shift + steps - 1, steps << shift
}

// Slots returns the room that sequences have, in entries.
func (p *Pool[V]) Slots() int64 { return p.slots - p.spareSlots }

// Spilled returns how many pages are only with the pager.
func (p *Pool[V]) Spilled() int64 { return p.spilled }

// Bytes returns the size of all buffers, and what Measure found behind them.
func (p *Pool[V]) Bytes() int64 {
	return p.slots*int64(unsafe.Sizeof(view.Entry[V]{})) + max(p.measured, 0)
}

// Trim frees the spare buffers.
func (p *Pool[V]) Trim() {
	p.slots -= p.spareSlots
	p.spare, p.sparePages, p.spareLists, p.spareSlots = [classes][][]view.Entry[V]{}, nil, nil, 0
}

func (p *Pool[V]) large() bool { return p.Slots()*int64(unsafe.Sizeof(view.Entry[V]{})) > largeBytes }

// grown returns the least size for a tail that has outgrown its room. Room saves moves and
// allocations, and is cheap while the pool is small.
func (p *Pool[V]) grown(entries, room int) int {
	if p.large() || entries == 0 {
		return entries + entries/4
	}
	return max(2*room, entries+3)
}

// buffer returns an empty buffer with room for n entries. n must not be over PageSize.
func (p *Pool[V]) buffer(n int) []view.Entry[V] {
	class, size := classOf(n)
	if buffer := deque.Pop(&p.spare[class]); buffer != nil {
		p.spareSlots -= int64(size)
		return buffer
	}
	if p.large() && p.spareSlots > p.Slots()/usedPerSpare {
		p.freeSpares(size)
	}
	p.slots += int64(size)
	return make([]view.Entry[V], 0, size)
}

// freeSpares makes up for a new buffer of some slots, from the size that has most to spare. Keys that grow
// together leave buffers that none will want again, and those would take the place of spares that are of use.
func (p *Pool[V]) freeSpares(slots int) {
	var most *[][]view.Entry[V]
	room := 0
	for class := range p.spare {
		if spare := &p.spare[class]; len(*spare) > 0 && len(*spare)*cap((*spare)[0]) > room {
			most, room = spare, len(*spare)*cap((*spare)[0])
		}
	}
	for slots > 0 && len(*most) > 0 {
		size := cap(deque.Pop(most))
		slots, p.slots, p.spareSlots = slots-size, p.slots-int64(size), p.spareSlots-int64(size)
	}
}

func (p *Pool[V]) recycle(buffer []view.Entry[V]) {
	size := int64(cap(buffer))
	if size == 0 || p.spareSlots > max(p.Slots()/2, minSpareSlots) {
		p.slots -= size
		return
	}
	p.wipe(buffer)
	class, _ := classOf(cap(buffer))
	p.spare[class] = append(p.spare[class], buffer[:0])
	p.spareSlots += size
}

// noteOrigin must see every entry that comes into the pool's memory.
func (p *Pool[V]) noteOrigin(e *view.Entry[V]) {
	if e.Origin != nil {
		p.Flat = false
	}
}

// wipe keeps entries that are no longer in use from keeping other memory alive.
func (p *Pool[V]) wipe(entries []view.Entry[V]) {
	if !p.Flat {
		clear(entries)
	}
}

func (p *Pool[V]) page() *page[V] { return deque.PopOrNew(&p.sparePages) }

func (p *Pool[V]) recyclePage(emptied *page[V]) {
	if emptied.entries == nil {
		p.spilled--
	}
	p.unsave(emptied)
	p.recycle(emptied.entries)
	if emptied.entries = nil; len(p.sparePages) < minSpareSlots {
		p.sparePages = append(p.sparePages, emptied)
	}
}

// list returns an empty list. A window of about a page gains and loses one over and over.
func (p *Pool[V]) list() *pageList[V] { return deque.PopOrNew(&p.spareLists) }

func (p *Pool[V]) recycleList(emptied *pageList[V]) {
	if len(p.spareLists) < minSpareSlots {
		p.spareLists = append(p.spareLists, emptied)
	}
}

func (p *Pool[V]) measure(entries []view.Entry[V], sign int64) {
	if p.Measure == nil {
		return
	}
	for i := range entries {
		p.measured += sign * p.Measure(&entries[i])
	}
}
