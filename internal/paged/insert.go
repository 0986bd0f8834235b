package paged

import (
	"slices"

	"github.com/oriel-stream/oriel/internal/view"
)

// Insert adds a copy of e, whose place is not taken.
func (s *Sequence[V]) Insert(e *view.Entry[V]) {
	room, _ := s.Open(e.Pos)
	room.Origin, room.Value = e.Origin, e.Value
	s.Filled(room)
}

// Extend adds as many of n entries as the last page has room for, and one at least. The caller
// must give them places after all others, set their other fields, and call Filled with each.
func (s *Sequence[V]) Extend(n int) []view.Entry[V] {
	if room := cap(s.tail) - len(s.tail); room == 0 || room < n && cap(s.tail) < PageSize {
		s.reserve(n)
	}
	from := len(s.tail)
	s.tail = s.tail[:min(from+n, cap(s.tail))]
	return s.tail[from:]
}

// Open adds an entry at a place that is not taken. The caller must set all its other
// fields, and then call Filled. before is the entry before it, if that is in the same page.
func (s *Sequence[V]) Open(p view.Pos) (e, before *view.Entry[V]) {
	if len(s.tail) == cap(s.tail) && (s.earlier == nil || s.tail[0].Less(p)) {
		s.reserve(1)
	}
	entries, at, floor := &s.tail, len(s.tail), s.head
	if s.earlier != nil {
		floor = 0
	}
	// Most places are at the end or close to it, where moving entries up one by one finds them soonest.
	const few = 4
	if tail := s.tail; s.earlier == nil && at-floor <= few || tail[max(at-few, floor)].Less(p) {
		tail = tail[:at+1]
		for ; at > floor && p.Less(tail[at-1].Pos); at-- {
			tail[at] = tail[at-1]
		}
		s.tail = tail
	} else {
		entries, at, floor = s.openFarBack(p)
	}
	if e = &(*entries)[at]; at > floor {
		before = &(*entries)[at-1]
	}
	e.Pos = p
	return e, before
}

// openFarBack makes room for a place, and returns its page, its index, and that of the page's first entry.
func (s *Sequence[V]) openFarBack(p view.Pos) (entries *[]view.Entry[V], at, floor int) {
	entries, c := s.roomAt(p)
	*entries = (*entries)[:len(*entries)+1]
	copy((*entries)[c.Index+1:], (*entries)[c.Index:])
	if entries != &s.tail {
		s.earlier.entries++
	}
	return entries, c.Index, s.droppedIn(c.Page)
}

// roomAt returns the page for a place, with room for one more entry at least, and the place's cursor.
func (s *Sequence[V]) roomAt(p view.Pos) (entries *[]view.Entry[V], c view.Cursor) {
	for {
		c = s.Seek(p)
		switch entries = s.writable(c.Page); {
		case len(*entries) < cap(*entries):
			return entries, c
		case entries == &s.tail:
			s.reserve(1)
		default:
			s.makeRoomIn(c.Page)
		}
	}
}

// Filled counts an entry that has been added, once all its fields are set.
func (s *Sequence[V]) Filled(e *view.Entry[V]) {
	if s.pool.noteOrigin(e); s.pool.Measure != nil {
		s.pool.measured += s.pool.Measure(e)
	}
}

// reserve makes room in the tail: for n entries if a page can hold them, and
// for one at least.
func (s *Sequence[V]) reserve(n int) {
	live, room := s.Recent(), cap(s.tail)-len(s.tail)
	dropped := len(s.tail) - len(live)
	switch {
	case dropped > 0 && dropped >= len(live)/4 && (dropped+room >= n || cap(s.tail) == PageSize):
		copy(s.tail, live)
		s.pool.wipe(s.tail[len(live):])
		s.tail, s.head = s.tail[:len(live)], 0
	case cap(s.tail) < PageSize:
		s.resizeTail(min(max(len(live)+n, s.pool.grown(len(live), cap(s.tail))), PageSize))
	case room == 0:
		// The page is left nearly full, with a little room for stragglers.
		s.splitTail(PageSize*7/8, PageSize)
	}
}

// resizeTail moves the tail's entries to a buffer with room for n.
func (s *Sequence[V]) resizeTail(n int) {
	old := s.tail
	s.tail = append(s.pool.buffer(n), s.Recent()...)
	if s.earlier == nil {
		s.head = 0
	}
	s.pool.recycle(old)
}

// splitTail makes a page of the tail's entries before an index.
func (s *Sequence[V]) splitTail(at, room int) {
	if s.earlier == nil {
		s.earlier = s.pool.list()
	}
	p := s.pool.page()
	p.entries, s.tail = s.tail[:at], append(s.pool.buffer(room), s.tail[at:]...)
	s.pool.wipe(p.entries[at:cap(p.entries)])
	s.earlier.pages.Push(p)
	s.earlier.entries += at
}

// makeRoomIn grows or halves a full page that is not the tail.
func (s *Sequence[V]) makeRoomIn(i int) {
	p := s.pages()[i]
	switch old := p.entries; {
	case s.droppedIn(i) > 0:
		s.earlier.entries -= s.head
		p.entries, s.head = slices.Delete(old, 0, s.head), 0
	case len(old) < PageSize:
		p.entries = append(s.pool.buffer(min(2*len(old), PageSize)), old...)
		s.pool.recycle(old)
	default:
		later := s.pool.page()
		later.entries, p.entries = append(s.pool.buffer(PageSize), old[PageSize/2:]...), old[:PageSize/2]
		s.pool.wipe(old[PageSize/2:])
		s.earlier.pages.Insert(i+1, later)
	}
}

// writable returns page i for changing, which ends the use of its saved copy.
func (s *Sequence[V]) writable(i int) *[]view.Entry[V] {
	pages := s.pages()
	if i == len(pages) {
		return &s.tail
	}
	s.resident(pages[i], s.droppedIn(i))
	s.pool.unsave(pages[i])
	return &pages[i].entries
}

// Remove deletes the entry at c.
func (s *Sequence[V]) Remove(c view.Cursor) {
	entries := s.writable(c.Page)
	s.pool.measure((*entries)[c.Index:c.Index+1], -1)
	*entries = slices.Delete(*entries, c.Index, c.Index+1)
	if entries != &s.tail {
		s.earlier.entries--
	}
	switch {
	case len(*entries) > s.droppedIn(c.Page):
	case s.earlier == nil:
		s.tail, s.head = s.tail[:0], 0
	case entries == &s.tail: // the page before becomes the tail
		before := s.writable(c.Page - 1)
		s.earlier.entries -= len(*before)
		s.tail, *before = *before, s.tail
		s.deletePage(c.Page - 1)
	default:
		s.head -= s.droppedIn(c.Page)
		s.deletePage(c.Page)
	}
}

func (s *Sequence[V]) deletePage(i int) {
	p := s.pages()[i]
	s.earlier.entries -= p.len()
	s.earlier.pages.Delete(i)
	s.pool.recyclePage(p)
	if s.earlier.pages.Len() == 0 {
		s.pool.recycleList(s.earlier)
		s.earlier = nil
	}
}

// DropBefore deletes the entries before p, and returns how many.
func (s *Sequence[V]) DropBefore(p view.Pos) int {
	dropped := 0
	for s.earlier != nil && s.pages()[0].endsBefore(s.head, p) {
		first := s.pages()[0]
		if first.entries != nil {
			s.pool.measure(first.entries[s.head:], -1)
		}
		dropped += first.len() - s.head
		s.head = 0
		s.deletePage(0)
	}
	entries := s.tail
	if s.earlier != nil {
		entries = s.entries(0)
	}
	const stride = 16 // the entries to drop are old, and most need not be loaded into the cache
	to := s.head
	for to+stride < len(entries) && entries[to+stride].Less(p) {
		to += stride
	}
	for to < len(entries) && entries[to].Less(p) {
		to++
	}
	if to == s.head {
		return dropped
	}
	s.pool.measure(entries[s.head:to], -1)
	s.pool.wipe(entries[s.head:to])
	dropped += to - s.head
	s.head = to
	switch live := len(entries) - to; {
	case s.earlier != nil:
	case live == 0:
		s.pool.recycle(s.tail[:0])
		s.tail, s.head = nil, 0
	case 8*live <= 5*cap(s.tail) && cap(s.tail) > 8 && s.pool.large(): // a tail that has just grown is fuller than that
		s.resizeTail(live)
	}
	return dropped
}
