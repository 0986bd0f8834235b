package paged

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/oriel-stream/oriel/internal/testing/seeded"
	"github.com/oriel-stream/oriel/internal/view"
)

func TestWordsAreSortedHoweverTheyAreSpread(t *testing.T) {
	var s sorter
	seeded.Check(t, 300, func(t *rapid.T) {
		// Clusters lie up to the whole range of a word apart.
		centres := rapid.SliceOfN(rapid.Int64(), 1, 3).Draw(t, "centres")
		spread := int64(1) << rapid.IntRange(0, 62).Draw(t, "bits")
		step := rapid.Int64Range(1, 1<<40).Draw(t, "step")
		s.words = s.words[:0]
		for i := range rapid.SampledFrom([]int64{1, 2, 40, 300, indexMask + 1}).Draw(t, "words") {
			s.words = append(s.words, centres[i%int64(len(centres))]+i*i*step%spread)
		}
		if want := slices.Sorted(slices.Values(s.words)); !slices.Equal(s.deal(), want) {
			t.Fatalf("%d words are out of order", len(want))
		}
	})
}

func TestEventsAreInsertedInOrderHoweverFarApartTheirTimesAre(t *testing.T) {
	centres := []int64{view.MinTime + 3, -maxSpan, 0, maxSpan, 2 * maxSpan, view.MaxTime - 3}
	seeded.Check(t, 300, func(t *rapid.T) {
		s, used := New(new(Pool[uint64])), rapid.SliceOfN(rapid.SampledFrom(centres), 1, 3).Draw(t, "centres")
		var want []view.Entry[uint64]
		for range rapid.IntRange(1, 8).Draw(t, "runs") {
			var headers []view.Header
			var values []uint64
			for range rapid.SampledFrom([]int{1, 2, manyEvents - 1, 2 * manyEvents}).Draw(t, "events") {
				at := view.Pos{TS: rapid.SampledFrom(used).Draw(t, "centre") + rapid.Int64Range(-2, 2).Draw(t, "offset"), Seq: uint64(len(want) + 1)}
				headers, values = append(headers, view.Header{Pos: at}), append(values, at.Seq)
				want = append(want, view.Entry[uint64]{Pos: at, Value: at.Seq})
			}
			s.InsertAll(headers, values, nil)
		}
		slices.SortFunc(want, func(a, b view.Entry[uint64]) int { return a.Compare(b.Pos) })
		var got []view.Entry[uint64]
		for walk := Onward(s.Begin()); !walk.done; {
			got = append(got, s.Next(&walk)...)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
