package paged

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/oriel-stream/oriel/internal/testing/seeded"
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
		if want := slices.Sorted(slices.Values(s.words)); !slices.Equal(s.sort(), want) {
			t.Fatalf("%d words are out of order", len(want))
		}
	})
}
