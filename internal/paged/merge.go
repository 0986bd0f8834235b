package paged

import (
	"slices"

	"github.com/oriel-stream/oriel/internal/view"
)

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

// insertNearEnd merges a few events into the tail, which has room. It returns how
// many it added, which is none if the place of one is far back.
func (s *Sequence[V]) insertNearEnd(headers []view.Header, values []V, origins []*view.Origin) int {
	tail, floor, words := s.tail, s.droppedIn(len(s.pages())), s.pool.sorter.sortFew(headers)
	if len(words) == 0 {
		return 0
	}
	if far := len(tail) - 2*nearby; far > floor || s.earlier != nil {
		// The last entry is looked at first, since the far one may have left the cache.
		if ts := headers[words[0]&indexMask].TS; ts < tail[len(tail)-1].TS && ts < tail[max(far, floor)].TS {
			return 0
		}
	}
	s.tail = s.merge(tail, floor, words, headers, values, origins)
	return len(words)
}

// insertAnywhere serves a busy key, whose disorder spans pages. It sorts many events first, so
// that a page is moved up once for all that land in it. It returns how many it added.
func (s *Sequence[V]) insertAnywhere(headers []view.Header, values []V, origins []*view.Origin) int {
	words := s.pool.sorter.sortMany(headers)
	for rest := words; len(rest) > 0; {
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

// merge puts sorted events among a page's entries from an index on.
func (s *Sequence[V]) merge(page []view.Entry[V], floor int, words []int64, headers []view.Header, values []V, origins []*view.Origin) []view.Entry[V] {
	page = page[:len(page)+len(words)]
	merged := page[floor:]
	interleave(merged, words, headers, values)
	moves := words // as interleave has left them
	if origins != nil {
		for _, move := range moves {
			e := &merged[move>>indexBits]
			e.Origin = origins[move&indexMask]
			s.pool.noteOrigin(e)
		}
	}
	if s.pool.Measure != nil {
		for _, move := range moves {
			s.pool.measure(merged[move>>indexBits:][:1], 1)
		}
	}
	return page
}

// interleave fills the room at the end of some entries, and moves each of those once at most.
// It turns each word into a move, which has the index of the event's entry in place of the time.
func interleave[V any](entries []view.Entry[V], words []int64, headers []view.Header, values []V) {
	values = values[:len(headers)]
	for k, to := len(words)-1, len(entries)-1; k >= 0; k, to = k-1, to-1 {
		i := words[k] & indexMask
		h := &headers[i]
		// The event arrived after all that are stored, so it goes after any of the same time.
		for ; to > k && entries[to-k-1].TS > h.TS; to-- {
			entries[to] = entries[to-k-1]
		}
		words[k] = int64(to)<<indexBits | i
		e := &entries[to]
		e.TS, e.Seq, e.Origin = h.TS, h.Seq, nil
		e.Value = values[i]
	}
}
