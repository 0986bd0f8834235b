package message

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/oriel-stream/oriel/internal/testing/seeded"
	"github.com/oriel-stream/oriel/internal/view"
)

func TestStagedEventsReachTheirShardsBlocksInOrder(t *testing.T) {
	const firstArrival = 1000
	seeded.Check(t, 200, func(t *rapid.T) {
		shards, place := rapid.IntRange(1, 5).Draw(t, "shards"), Deal[int, string]
		together := rapid.Bool().Draw(t, "together")
		if together {
			place = Append[int, string]
		}
		var s Stage[int]
		values := rapid.SliceOfN(rapid.StringN(0, 2, -1), 1, StageSize).Draw(t, "values")
		for i := range values {
			s.Keys[i], s.Times[i], s.Watermarks[i], s.Hashes[i] = i, int64(2*i), int64(3*i), rapid.Uint64().Draw(t, "hash")
			if together {
				s.Hashes[i] = s.Hashes[0]>>32<<32 | uint64(i)
			} else {
				s.Filtered[i] = rapid.Bool().Draw(t, "filtered")
			}
		}
		blocks := make([]*Block[int], shards)
		for from := rapid.IntRange(0, len(values)-1).Draw(t, "from"); ; {
			next := make([]int, shards)
			for shard, b := range blocks {
				if b != nil {
					next[shard] = b.Len
				}
			}
			end := place(&s, values, from, uint64(firstArrival+from), blocks)
			for i := from; i < end; i++ {
				if s.Filtered[i] {
					continue
				}
				shard, hash := Split(s.Hashes[i], shards)
				b, at := blocks[shard], next[shard]
				next[shard]++
				want := view.Header{Pos: view.Pos{TS: s.Times[i], Seq: uint64(firstArrival + i)}, Watermark: s.Watermarks[i]}
				if int(s.Places[i]) != at || b.Headers[at] != want || b.Keys[at] != i || b.Tags[at] != hash || ValuesOf[string](b)[at] != values[i] {
					t.Fatalf("event %d is not at %d in its block", i, at)
				}
			}
			for shard, b := range blocks {
				if b != nil && b.Len != next[shard] {
					t.Fatalf("shard %d has %d events, want %d", shard, b.Len, next[shard])
				}
			}
			if from = end; from == len(values) {
				return
			}
			shard, _ := Split(s.Hashes[from], shards)
			if !blocks[shard].Full() {
				t.Fatalf("stopped at event %d, which has room", from)
			}
			blocks[shard] = NewBlock[int, string]()
			blocks[shard].Len = rapid.IntRange(BlockSize-StageSize, BlockSize-1).Draw(t, "taken")
		}
	})
}
