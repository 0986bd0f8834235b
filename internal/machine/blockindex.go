package machine

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/oriel-stream/oriel/internal/view"
)

// blockIndex groups a key's events into blocks, and those into larger ones, as a
// skip list does. Any span is then O(log n) whole blocks and a few events.
//
// Whether an event begins a block depends only on its arrival number. So the index
// need not be saved: a restored key groups its events, and rounds its floats, as before.
type blockIndex[A any] struct {
	// levels has the blocks of each size, smallest first. A block ends where the
	// next of its level begins, so the last one is never whole.
	levels [][]block[A]
	blocks int
	// closed is true if a block has become whole since the store last looked.
	closed bool
}

type block[A any] struct {
	from view.Pos
	// acc is of the block's events, if known.
	acc   A
	known bool
}

// heightOf returns at how many levels an event begins a block. The smallest have 16
// events on average, and each larger one has 8 smaller.
func heightOf(arrival uint64) int {
	const golden = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(arrival, golden)
	high, low = bits.Mul64(high^low, golden)
	return max(bits.LeadingZeros64(high^low|1<<32)-1, 0) / 3
}

// find returns the first block of a level that begins at or after p. That is mostly one
// of the newest, and the search then keeps away from memory that is not in the cache.
func (x *blockIndex[A]) find(level int, p view.Pos) int {
	const newest = 32
	blocks, skipped := x.levels[level], 0
	if older := len(blocks) - newest; older > 0 && blocks[older-1].from.Less(p) {
		blocks, skipped = blocks[older:], older
	}
	return skipped + sort.Search(len(blocks), func(i int) bool { return !blocks[i].from.Less(p) })
}

// push notes an event that is the key's latest.
func (x *blockIndex[A]) push(at view.Pos) {
	for level := range heightOf(at.Seq) {
		if level == len(x.levels) {
			x.levels = append(x.levels, nil)
		}
		x.levels[level] = append(x.levels[level], block[A]{from: at})
		x.blocks, x.closed = x.blocks+1, true
	}
}

// pop undoes push.
func (x *blockIndex[A]) pop(at view.Pos) {
	for level := range heightOf(at.Seq) {
		n := len(x.levels[level]) - 1
		x.levels[level] = slices.Delete(x.levels[level], n, n+1)
		x.blocks--
		if n > 0 { // the block before is open again
			x.levels[level][n-1] = block[A]{from: x.levels[level][n-1].from}
		}
	}
}

// insert notes any other event.
func (x *blockIndex[A]) insert(at view.Pos) {
	height := heightOf(at.Seq)
	for len(x.levels) < height {
		x.levels = append(x.levels, nil)
	}
	for level, blocks := range x.levels {
		i := x.find(level, at)
		if i > 0 {
			blocks[i-1] = block[A]{from: blocks[i-1].from}
		}
		if level < height {
			x.levels[level] = slices.Insert(blocks, i, block[A]{from: at})
			x.blocks++
		}
	}
}

// remove undoes insert.
func (x *blockIndex[A]) remove(at view.Pos) {
	for level, blocks := range x.levels {
		i := x.find(level, at)
		if i > 0 {
			blocks[i-1] = block[A]{from: blocks[i-1].from}
		}
		if level < heightOf(at.Seq) {
			x.levels[level] = slices.Delete(blocks, i, i+1)
			x.blocks--
		}
	}
}

// evict drops the blocks that begin before floor, since they are whole no more.
func (x *blockIndex[A]) evict(floor view.Pos) {
	for level, blocks := range x.levels {
		n := 0
		for n < len(blocks) && blocks[n].from.Less(floor) {
			n++
		}
		if n == 0 {
			return // a larger block begins only where a smaller one does
		}
		clear(blocks[:n])
		x.levels[level], x.blocks = blocks[n:], x.blocks-n
	}
}
