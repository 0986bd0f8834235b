package paged

import (
	"math/bits"
	"slices"

	"github.com/oriel-stream/oriel/internal/view"
)

// Events are sorted as words that have an offset in time above an index.
const indexBits, indexMask = 12, 1<<12 - 1

// maxSpan is how far apart the times of words can be.
const maxSpan = 1<<(63-indexBits) - 1

// manyEvents is how many are worth dealing into buckets.
const manyEvents = 40

// sorter puts a key's events in order of time. The words that it returns are valid until its next call.
type sorter struct {
	words, dealt []int64
	ends         []uint16
	few          [manyEvents]int64
}

// sortFew sorts up to manyEvents by insertion. It returns none if their times are too far apart.
func (s *sorter) sortFew(headers []view.Header) []int64 {
	words, least, greatest := s.few[:len(headers)], view.MaxTime, view.MinTime
	for i := range headers {
		ts := headers[i].TS
		least, greatest = min(least, ts), max(greatest, ts)
		insertWord(words, i, (ts-headers[0].TS)<<indexBits|int64(i))
	}
	if uint64(greatest-least) > maxSpan {
		return nil
	}
	return words
}

// sortMany sorts as many of the first events as words can tell apart. Comparing them would
// mispredict a branch at every other step. But times are spread about evenly, so dealing
// the words into as many buckets as there are words leaves only a few in each to compare.
func (s *sorter) sortMany(headers []view.Header) []int64 {
	words, base := s.words[:0], headers[0].TS
	from, to := view.Plus(base, -maxSpan), view.Plus(base, maxSpan)
	for i := range min(len(headers), indexMask+1) {
		ts := headers[i].TS
		if ts < from || ts > to {
			break
		}
		words = append(words, (ts-base)<<indexBits|int64(i))
	}
	s.words = words
	return s.deal()
}

func (s *sorter) deal() []int64 {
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
