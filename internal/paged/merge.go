package paged

import (
	"slices"

	"github.com/oriel-stream/oriel/internal/view"
)

// Events are sorted as words that have an offset in time above an index.
const indexBits, indexMask = 12, 1<<12 - 1

// manyEvents is how many are worth sorting all together, and not one by one as they are merged.
const manyEvents = 40

// wordOf reports false if the offset does not fit.
func wordOf(ts, base int64, index int) (word int64, ok bool) {
	word = (ts-base)<<indexBits | int64(index)
	return word, word>>indexBits == ts-base && (ts < base) == (word < 0)
}

// InsertAll adds events that arrived in this order, after all that are stored.
// origins is nil, or has one for each event.
func (s *Sequence[V]) InsertAll(headers []view.Header, values []V, origins []*view.Origin) {
	for len(headers) > 0 {
		if cap(s.tail)-len(s.tail) < len(headers) {
			s.reserve(len(headers))
		}
		n := 0
		if len(headers) < manyEvents {
			n = s.insertNearEnd(headers[:min(len(headers), cap(s.tail)-len(s.tail))], values, origins)
		}
		if n == 0 {
			n = s.insertAnywhere(headers, values, origins)
		}
		headers, values, origins = headers[n:], values[n:], origins[min(n, len(origins)):]
	}
}

// insertNearEnd merges a few events into the tail, which has room. It stops at the
// first whose place is far back, and returns how many it added.
func (s *Sequence[V]) insertNearEnd(headers []view.Header, values []V, origins []*view.Origin) int {
	tail, floor := s.tail, s.droppedIn(len(s.pages()))
	var words [manyEvents]int64
	base, n := headers[0].TS, 0
	earliest, bounded := view.MinTime, false
	for ; n < len(headers); n++ {
		ts := headers[n].TS
		if !bounded && len(tail) > floor && ts < tail[len(tail)-1].TS {
			if far := len(tail) - 2*nearby; far > floor || s.earlier != nil {
				earliest = tail[max(far, floor)].TS
			}
			bounded = true
		}
		word, ok := wordOf(ts, base, n)
		if ts < earliest || !ok {
			break
		}
		insertWord(words[:], n, word)
	}
	s.tail = s.merge(tail, floor, words[:n], headers, values, origins)
	return n
}

// insertAnywhere serves a busy key, whose disorder spans pages. It sorts many events first, so
// that a page is moved up once for all that land in it. It returns how many it added.
func (s *Sequence[V]) insertAnywhere(headers []view.Header, values []V, origins []*view.Origin) int {
	words := s.pool.sorter.words[:0]
	for i := range min(len(headers), indexMask+1) {
		word, ok := wordOf(headers[i].TS, headers[0].TS, i)
		if !ok {
			break
		}
		words = append(words, word)
	}
	s.pool.sorter.words = words
	for rest := s.pool.sorter.sort(); len(rest) > 0; {
		entries, c := s.roomAt(headers[rest[0]&indexMask].Pos)
		n := min(len(rest), cap(*entries)-len(*entries))
		if entries != &s.tail {
			last := (*entries)[len(*entries)-1].TS
			if beyond := slices.IndexFunc(rest[:n], func(word int64) bool { return headers[word&indexMask].TS >= last }); beyond > 0 {
				n = beyond
			}
			s.earlier.entries += n
		}
		*entries, rest = s.merge(*entries, c.Index, rest[:n], headers, values, origins), rest[n:]
	}
	return len(words)
}

// merge puts sorted events among a page's entries from an index on, and moves each of those once at most.
func (s *Sequence[V]) merge(page []view.Entry[V], floor int, words []int64, headers []view.Header, values []V, origins []*view.Origin) []view.Entry[V] {
	stored := len(page)
	page = page[:stored+len(words)]
	counted := origins != nil || s.pool.Measure != nil // otherwise Filled has nothing to do
	for k := len(words) - 1; k >= 0; k-- {
		i := words[k] & indexMask
		ts := headers[i].TS
		// The event arrived after all that are stored, so it goes after any of the same time.
		for ; stored > floor && page[stored-1].TS > ts; stored-- {
			page[stored+k] = page[stored-1]
		}
		e := &page[stored+k]
		e.TS, e.Seq, e.Origin = ts, headers[i].Seq, nil
		e.Value = values[i]
		if counted {
			if origins != nil {
				e.Origin = origins[i]
			}
			s.Filled(e)
		}
	}
	return page
}
