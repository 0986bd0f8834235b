package shard

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/oriel-stream/oriel/actors/internal/message"
)

// An event's value is its arrival. Key 0 has a third of the events, and every fifth block has metadata.
func TestBinsKeepEachKeysEventsInOrderWithTheirMetadata(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	b, sorter := bins[int]{}, NewSorter[int, uint64]()
	for _, size := range []struct{ keys, blocks int }{{50, 40}, {5000, 1500}, {2, 9}, {700, 100}} {
		var a addresses
		var blocks []*message.Block[int]
		want, arrival := map[uint32][]uint64{}, uint64(0)
		described := map[uint64]bool{}
		for n := range size.blocks {
			block := sorter.newBlock()
			for i := range max(message.BlockSize-random.IntN(4)*random.IntN(100), 1) {
				id := uint32(random.IntN(size.keys) * min(random.IntN(3), 1))
				arrival++
				block.Len, block.Tags[i], block.Headers[i].Seq, message.ValuesOf[uint64](block)[i] = i+1, id, arrival, arrival
				if want[id] = append(want[id], arrival); n%5 == 0 {
					block.Describe(i).ID, described[arrival] = "id", true
				}
			}
			a.count(block.Tags[:block.Len], size.keys)
			blocks = append(blocks, block)
		}
		a.listKeys()
		a.place()
		list, got := b.split(blocks, &a, sorter, binBytes, true), map[uint32][]uint64{}
		for _, bin := range list {
			for _, block := range bin.blocks {
				for i, id := range block.Tags[:block.Len] {
					value := message.ValuesOf[uint64](block)[i]
					if !slices.Contains(bin.keys, id) || block.Headers[i].Seq != value || (block.MetadataAt(i).ID != "") != described[value] {
						t.Fatalf("%+v: event %d is in the wrong bin, or has another's header or metadata", size, value)
					}
					got[id] = append(got[id], value)
				}
			}
		}
		for id := range want {
			if !slices.Equal(got[id], want[id]) {
				t.Fatalf("%+v: key %d has the events %v, want %v", size, id, got[id], want[id])
			}
		}
		b.release(blocks, sorter, true)
		distinct := map[*message.Block[int]]bool{}
		for _, block := range slices.Concat(blocks, b.spare) {
			if distinct[block] || block.Len > 0 {
				t.Fatalf("%+v: a block is given out twice, or is not empty", size)
			}
			distinct[block] = true
		}
		if len(list) > maxBins || len(b.spare) > maxBins+1 {
			t.Errorf("%+v: %d bins leave %d spare blocks", size, len(list), len(b.spare))
		}
	}
}
