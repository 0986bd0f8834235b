package shard

import (
	"slices"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/internal/deque"
)

const (
	// Mail of more than sortedBytes is split into bins of about binBytes.
	sortedBytes, binBytes = 2 << 20, 512 << 10
	// There are maxBins at most. Each has minBin events at least, so that most of its blocks are full.
	maxBins, minBin = 256, 4 * message.BlockSize
)

// bin is the events of some keys, in order of arrival.
type bin[K comparable] struct {
	keys   []uint32
	blocks []*message.Block[K]
}

// bins splits mail that is too large for the processor's cache into parts that are not. Sorting
// such mail at once would wait for memory at every event, which costs more than a second copy.
type bins[K comparable] struct {
	list []bin[K]
	// byID has the index of each key's bin.
	byID []uint8
	// spare is empty blocks. Those that have been split are filled next, while they are in the cache.
	spare []*message.Block[K]
}

// split empties the mail's blocks into bins. The addresses must have had their call to place.
func (b *bins[K]) split(blocks []*message.Block[K], a *addresses, sorter Sorter[K], eventBytes int, budgeted bool) []bin[K] {
	b.plan(a, max(binBytes/eventBytes, minBin, a.events/maxBins+1))
	var tails [maxBins]*message.Block[K]
	for _, block := range blocks {
		sorter.move(block, b, &tails)
		b.recycle(block, budgeted)
	}
	return b.list
}

// plan gives each bin keys until it has some number of events.
func (b *bins[K]) plan(a *addresses, events int) {
	b.list, b.byID = b.list[:0], slices.Grow(b.byID[:0], len(a.counts))[:len(a.counts)]
	for keys := a.keys; len(keys) > 0; {
		n, end := 0, a.counts[keys[0]]+uint32(events)
		for ; n < len(keys) && a.counts[keys[n]] < end; n++ {
			b.byID[keys[n]] = uint8(len(b.list))
		}
		i := len(b.list)
		b.list = slices.Grow(b.list, 1)[:i+1] // which keeps an earlier bin's room for blocks
		b.list[i].keys, keys = keys[:n], keys[n:]
	}
}

// extend gives a bin another block.
func (b *bins[K]) extend(index uint8, sorter Sorter[K]) *message.Block[K] {
	block := b.take(sorter)
	b.list[index].blocks = append(b.list[index].blocks, block)
	return block
}

func (b *bins[K]) take(sorter Sorter[K]) *message.Block[K] {
	if block := deque.Pop(&b.spare); block != nil {
		return block
	}
	return sorter.newBlock()
}

func (b *bins[K]) recycle(block *message.Block[K], budgeted bool) {
	block.Reset(budgeted)
	b.spare = append(b.spare, block)
}

// release empties the bins, and replaces the blocks that were split with as many others.
func (b *bins[K]) release(blocks []*message.Block[K], sorter Sorter[K], budgeted bool) {
	for i := range b.list {
		done := &b.list[i]
		for _, block := range done.blocks {
			b.recycle(block, budgeted)
		}
		clear(done.blocks)
		done.blocks = done.blocks[:0]
	}
	for i := range blocks {
		blocks[i] = b.take(sorter)
	}
}
