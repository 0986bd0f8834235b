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
type bin[K comparable, T any] struct {
	keys   []uint32
	blocks []*message.Block[K, T]
}

// bins splits mail that is too large for the processor's cache into parts that are not. Sorting
// such mail at once would wait for memory at every event, which costs more than a second copy.
type bins[K comparable, T any] struct {
	list []bin[K, T]
	// byID has the index of each key's bin.
	byID []uint8
	// spare is empty blocks. Those that have been split are filled next, while they are in the cache.
	spare []*message.Block[K, T]
}

// split empties the mail's blocks into bins. The addresses must have had their call to place.
func (b *bins[K, T]) split(blocks []*message.Block[K, T], a *addresses, eventBytes int, budgeted bool) []bin[K, T] {
	b.plan(a, max(binBytes/eventBytes, minBin, a.events/maxBins+1))
	var tails [maxBins]*message.Block[K, T]
	for _, block := range blocks {
		b.move(block, &tails)
		b.recycle(block, budgeted)
	}
	return b.list
}

// plan gives each bin keys until it has some number of events.
func (b *bins[K, T]) plan(a *addresses, events int) {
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

// move copies a block's events to the last blocks of their bins.
func (b *bins[K, T]) move(block *message.Block[K, T], tails *[maxBins]*message.Block[K, T]) {
	byID, described := b.byID, len(block.Metadata) > 0
	for i, id := range block.Tags[:block.Len] {
		index := byID[id]
		to := tails[index]
		if to == nil || to.Len == message.BlockSize {
			to = deque.PopOrNew(&b.spare)
			tails[index], b.list[index].blocks = to, append(b.list[index].blocks, to)
		}
		at := uint(to.Len) % message.BlockSize
		to.Len++
		to.Tags[at], to.Headers[at] = id, block.Headers[i]
		to.Values[at] = block.Values[i]
		if described {
			*to.Describe() = block.Metadata[i]
		}
	}
}

func (b *bins[K, T]) recycle(block *message.Block[K, T], budgeted bool) {
	block.Reset(budgeted)
	b.spare = append(b.spare, block)
}

// release empties the bins, and replaces the blocks that were split with as many others.
func (b *bins[K, T]) release(blocks []*message.Block[K, T], budgeted bool) {
	for i := range b.list {
		done := &b.list[i]
		for _, block := range done.blocks {
			b.recycle(block, budgeted)
		}
		clear(done.blocks)
		done.blocks = done.blocks[:0]
	}
	for i := range blocks {
		blocks[i] = deque.PopOrNew(&b.spare)
	}
}
