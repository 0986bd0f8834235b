// Package paged keeps a key's entries in order of time and arrival, in pages
// that can be saved and spilled one by one. The entries are events, the
// accumulators of slices, or windows.
//
// An insertion costs a search and a move within one page, whatever the order of
// arrival. Dropping from the front and walking cost O(1) a page.
package paged

import (
	"sort"

	"github.com/oriel-stream/oriel/internal/deque"
	"github.com/oriel-stream/oriel/internal/view"
)

// Sequence is the entries of one key. Its cursors, and the pointers that it
// returns, last until the next change. A failure to read or write a page is a
// panic with a [view.Fault].
type Sequence[V any] struct {
	// tail is the last page, which is always in memory. It is empty only if the
	// sequence is.
	tail []view.Entry[V]
	// head is how many entries of the first page have been dropped.
	head int
	// earlier is nil while the tail is the only page, as it is for most keys.
	earlier *pageList[V]
	pool    *Pool[V]
}

// pageList is the pages before a tail.
type pageList[V any] struct {
	pages deque.Deque[*page[V]]
	// entries counts those of all the pages, the dropped ones included.
	entries int
}

// New returns an empty sequence whose memory comes from pool.
func New[V any](pool *Pool[V]) Sequence[V] { return Sequence[V]{pool: pool} }

// Len returns the number of entries.
func (s *Sequence[V]) Len() int {
	if s.earlier == nil {
		return len(s.tail) - s.head
	}
	return s.earlier.entries + len(s.tail) - s.head
}

// Paged reports whether the sequence has more than one page.
func (s *Sequence[V]) Paged() bool { return s.earlier != nil }

func (s *Sequence[V]) pages() []*page[V] {
	if s.earlier == nil {
		return nil
	}
	return s.earlier.pages.All()
}

// entries returns page i, which then stays in memory until the next spill.
func (s *Sequence[V]) entries(i int) []view.Entry[V] {
	if pages := s.pages(); i < len(pages) {
		return s.resident(pages[i], s.droppedIn(i))
	}
	return s.tail
}

func (s *Sequence[V]) droppedIn(page int) int {
	if page == 0 {
		return s.head
	}
	return 0
}

// Recent returns the entries of the last page, which may be changed in place.
func (s *Sequence[V]) Recent() []view.Entry[V] {
	if s.earlier != nil {
		return s.tail
	}
	return s.tail[s.head:]
}

// Warm reads both ends of the sequence, and returns a sum of no meaning.
func (s *Sequence[V]) Warm() (sum int64) {
	first := s.tail
	if s.earlier != nil {
		first = s.pages()[0].entries
	}
	if s.head < len(first) {
		sum = first[s.head].TS + first[min(s.head+1, len(first)-1)].TS
	}
	if n := len(s.tail); n > 0 {
		sum += s.tail[n-1].TS + s.tail[max(n-3, 0)].TS + s.tail[:cap(s.tail)][min(n+1, cap(s.tail)-1)].TS
	}
	return sum
}

// Begin returns the cursor of the first entry.
func (s *Sequence[V]) Begin() view.Cursor { return view.Cursor{Index: s.head} }

// End returns the cursor after the last entry.
func (s *Sequence[V]) End() view.Cursor {
	return view.Cursor{Page: len(s.pages()), Index: len(s.tail)}
}

// At returns an entry for reading.
func (s *Sequence[V]) At(c view.Cursor) *view.Entry[V] {
	if s.earlier == nil {
		return &s.tail[c.Index]
	}
	return &s.entries(c.Page)[c.Index]
}

// Mutable returns an entry for changing, so that its page is saved afresh.
func (s *Sequence[V]) Mutable(c view.Cursor) *view.Entry[V] { return &(*s.writable(c.Page))[c.Index] }

// First returns the first entry, for reading, or nil.
func (s *Sequence[V]) First() *view.Entry[V] {
	entries := s.tail
	if s.earlier != nil {
		entries = s.entries(0)
	}
	if s.head == len(entries) {
		return nil
	}
	return &entries[s.head]
}

// PosAt returns the place of an entry.
func (s *Sequence[V]) PosAt(c view.Cursor) view.Pos { return s.At(c).Pos }

// LastPos returns the place of the last entry.
func (s *Sequence[V]) LastPos() view.Pos { return s.tail[len(s.tail)-1].Pos }

// EndsBefore reports whether all entries are before p.
func (s *Sequence[V]) EndsBefore(p view.Pos) bool {
	n := len(s.tail)
	return n == 0 || s.tail[n-1].Less(p)
}

// Seek returns the first entry at or after p, or the end.
func (s *Sequence[V]) Seek(p view.Pos) view.Cursor {
	pages := s.pages()
	c, entries := view.Cursor{Page: len(pages)}, s.tail
	if len(pages) > 0 && !entries[0].Less(p) {
		c.Page = pageOf(pages, p)
		entries = s.entries(c.Page)
	}
	low, high := s.droppedIn(c.Page), len(entries)
	switch {
	case low == high || !entries[low].Less(p):
		high = low
	case entries[high-1].Less(p):
		low = high
	}
	for low < high {
		if mid := int(uint(low+high) >> 1); entries[mid].Less(p) {
			low = mid + 1
		} else {
			high = mid
		}
	}
	c.Index = low
	return c
}

// SeekBack is Seek for a time whose later entries are about to be read. In the last page it walks back
// over them, since those loads overlap and a search's do not. The last skip entries must be later.
func (s *Sequence[V]) SeekBack(skip int, ts int64) view.Cursor {
	tail, c := s.tail, s.End()
	if s.earlier != nil && tail[0].TS >= ts {
		return s.Seek(view.Pos{TS: ts})
	}
	c.Index -= skip
	for first := s.droppedIn(c.Page); c.Index > first && tail[c.Index-1].TS >= ts; {
		c.Index--
	}
	return c
}

// pageOf returns the first page that ends at or after p. That is seldom far from either end.
func pageOf[V any](pages []*page[V], p view.Pos) int {
	switch n := len(pages); {
	case !pages[0].lastPos().Less(p):
		return 0
	case pages[n-1].lastPos().Less(p):
		return n
	case pages[n-2].lastPos().Less(p):
		return n - 1
	}
	return sort.Search(len(pages), func(i int) bool { return !pages[i].lastPos().Less(p) })
}

// nearby is how far a walk goes before it searches instead.
const nearby = 64

// SeekFrom is Seek for a place that is likely to be a little after c, and is not before it.
func (s *Sequence[V]) SeekFrom(c view.Cursor, p view.Pos) view.Cursor {
	entries := s.tail
	if pages := s.pages(); c.Page < len(pages) {
		entries = pages[c.Page].entries
	} else if len(entries) == 0 || entries[len(entries)-1].Less(p) {
		return view.Cursor{Page: c.Page, Index: len(entries)}
	}
	for end := min(c.Index+nearby, len(entries)); c.Index < end; c.Index++ {
		if !entries[c.Index].Less(p) {
			return c
		}
	}
	return s.Seek(p)
}

// Find returns the first entry at or after p, for reading, or nil.
func (s *Sequence[V]) Find(p view.Pos) *view.Entry[V] {
	if s.earlier == nil { // the answer is nearly always at the front, or near it
		switch entries := s.tail[s.head:]; {
		case len(entries) == 0:
			return nil
		case !entries[0].Less(p):
			return &entries[0]
		case len(entries) > 1 && !entries[1].Less(p):
			return &entries[1]
		}
	}
	if c := s.SeekFrom(s.Begin(), p); c != s.End() {
		return s.At(c)
	}
	return nil
}

// From returns the entries from a place up to the end of their page, for reading.
func (s *Sequence[V]) From(p view.Pos) []view.Entry[V] {
	const few = 16 // a walk back over so many beats a search
	if recent := s.Recent(); s.earlier == nil && len(recent) <= few || recent[max(len(recent)-few, 0)].Less(p) {
		i := len(recent)
		for i > 0 && !recent[i-1].Less(p) {
			i--
		}
		return recent[i:]
	}
	c := s.Seek(p)
	return s.entries(c.Page)[c.Index:]
}

// Forward returns the cursor n entries after c, or the end.
func (s *Sequence[V]) Forward(c view.Cursor, n int) view.Cursor {
	pages := s.pages()
	for c.Index += n; c.Page < len(pages) && c.Index >= pages[c.Page].len(); c.Page++ {
		c.Index -= pages[c.Page].len()
	}
	if c.Page == len(pages) {
		c.Index = min(c.Index, len(s.tail))
	}
	return c
}

// Back returns the cursor before c, which is not the beginning.
func (s *Sequence[V]) Back(c view.Cursor) view.Cursor {
	if c.Index == 0 {
		c.Page--
		c.Index = s.pages()[c.Page].len()
	}
	c.Index--
	return c
}

// FromEnd returns the place of the nth entry from the end, where the last is
// the first, or view.Beginning if there is none.
func (s *Sequence[V]) FromEnd(n int) view.Pos {
	if i := len(s.tail) - n; i >= s.head {
		return s.tail[i].Pos
	}
	return s.Before(s.End(), n)
}

// Before returns the place of the entry that is n before c, or view.Beginning if there is none.
func (s *Sequence[V]) Before(c view.Cursor, n int) view.Pos {
	for c.Index -= n; c.Index < 0 && c.Page > 0; {
		c.Page--
		c.Index += s.pages()[c.Page].len()
	}
	if c.Index < s.droppedIn(c.Page) {
		return view.Beginning
	}
	return s.PosAt(c)
}

// Distance returns how many entries lie from one cursor up to a later one.
func (s *Sequence[V]) Distance(from, to view.Cursor) int {
	n := to.Index - from.Index
	for i := from.Page; i < to.Page; i++ {
		n += s.earlier.pages.All()[i].len()
	}
	return n
}

// Walk visits the entries between two places, a page at a time. It leaves
// spilled pages spilled, so a long walk does not fill memory.
type Walk struct {
	next view.Cursor
	to   view.Pos
	done bool
}

// Between starts a walk from one place up to another.
func (s *Sequence[V]) Between(from, to view.Pos) Walk {
	return Walk{next: s.Seek(from), to: to, done: !from.Less(to)}
}

// Onward starts a walk from a cursor to the end.
func Onward(from view.Cursor) Walk { return Walk{next: from, to: view.Ending} }

// Next returns a walk's next entries, or none at its end.
func (s *Sequence[V]) Next(w *Walk) []view.Entry[V] {
	if w.done {
		return nil
	}
	entries, err := s.Page(w.next.Page)
	view.Must(err)
	entries = entries[w.next.Index:]
	w.next, w.done = view.Cursor{Page: w.next.Page + 1}, w.next.Page == len(s.pages())
	if n := len(entries); n > 0 && !entries[n-1].Less(w.to) {
		for n = 0; entries[n].Less(w.to); {
			n++
		}
		entries, w.done = entries[:n], true
	}
	return entries
}
