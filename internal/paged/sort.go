package paged

import (
	"math/bits"
	"slices"
)

// sorter sorts a busy key's words. Comparing them would mispredict a branch at every other
// step. But times are spread about evenly, so dealing the words into as many buckets
// as there are words leaves only a few in each to compare.
type sorter struct {
	words, dealt []int64
	ends         []uint16
}

// sort returns the words in order, valid until the next call.
func (s *sorter) sort() []int64 {
	const few = 32
	least := slices.Min(s.words)
	span := uint64(slices.Max(s.words) - least)
	shift := max(bits.Len64(span)-bits.Len(uint(len(s.words))), 0) % 64
	s.ends, s.dealt = append(s.ends[:0], make([]uint16, span>>shift+1)...), append(s.dealt[:0], s.words...)
	ends, dealt, fullest, start := s.ends, s.dealt, uint16(0), uint16(0)
	for _, word := range s.words {
		ends[uint64(word-least)>>shift]++
	}
	for i, n := range ends {
		ends[i], start, fullest = start, start+n, max(fullest, n)
	}
	for _, word := range s.words {
		end := &ends[uint64(word-least)>>shift]
		dealt[*end] = word
		*end++
	}
	if fullest > few {
		slices.Sort(dealt)
		return dealt
	}
	for n, word := range dealt {
		insertWord(dealt, n, word)
	}
	return dealt
}

// insertWord puts a word among the first n, which are in order.
func insertWord(words []int64, n int, word int64) {
	for ; n > 0 && words[n-1] > word; n-- {
		words[n] = words[n-1]
	}
	words[n] = word
}
