package paged

import (
	"fmt"
	"slices"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// Pager keeps immutable pages outside memory. Only Load is safe for concurrent use.
type Pager interface {
	// Save keeps a copy of data under a number that is not 0.
	Save(data []byte) uint64
	Load(id uint64) ([]byte, error)
	Free(id uint64)
}

// page is a part of a sequence: in memory, saved with the pager, or both.
type page[V any] struct {
	entries []view.Entry[V] // nil if spilled
	// The rest describes the saved copy. id is 0 if there is none.
	id    uint64
	count int
	last  view.Pos
}

func (p *page[V]) len() int {
	if p.entries == nil {
		return p.count
	}
	return len(p.entries)
}

func (p *page[V]) lastPos() view.Pos {
	if p.entries == nil {
		return p.last
	}
	return p.entries[len(p.entries)-1].Pos
}

// endsBefore walks from an index, since the entries there are about to be dropped,
// and the last one is less likely to be in the processor's cache.
func (p *page[V]) endsBefore(from int, at view.Pos) bool {
	if p.entries == nil {
		return p.last.Less(at)
	}
	for ; from < len(p.entries) && p.entries[from].Less(at); from++ {
	}
	return from == len(p.entries)
}

func (p *Pool[V]) unsave(saved *page[V]) {
	if saved.id != 0 {
		p.Pager.Free(saved.id)
		saved.id = 0
	}
}

// save gives a page a saved copy, without its dropped entries. It reports false
// if the page must stay in memory, or has an entry that the codec refuses.
func (p *Pool[V]) save(unsaved *page[V], dropped int) bool {
	if unsaved.id != 0 {
		return true
	}
	entries := unsaved.entries[dropped:]
	for i := 0; p.Pinned != nil && i < len(entries); i++ {
		if p.Pinned(&entries[i].Value) {
			return false
		}
	}
	w := &p.scratch
	w.Buf, w.Err = w.Buf[:0], nil
	if wire.PutEntries(w, p.Codec, entries); w.Err != nil {
		return false
	}
	unsaved.id, unsaved.count, unsaved.last = p.Pager.Save(w.Buf), len(unsaved.entries), unsaved.lastPos()
	if cap(w.Buf) > 64<<10 { // no estimate counts it, and it holds a large event three times over
		*w = wire.Writer{}
	}
	return true
}

// Page returns page i, from the pager if need be. It changes nothing, so a
// function may call it from its own goroutine.
func (s *Sequence[V]) Page(i int) ([]view.Entry[V], error) {
	pages := s.pages()
	switch {
	case i >= len(pages):
		return s.tail, nil
	case pages[i].entries != nil:
		return pages[i].entries, nil
	}
	return s.pool.read(pages[i])
}

func (p *Pool[V]) read(spilled *page[V]) ([]view.Entry[V], error) {
	data, err := p.Pager.Load(spilled.id)
	if err != nil {
		return nil, err
	}
	r := wire.Reader{Buf: data}
	entries := wire.GetEntries(&r, p.Codec, spilled.count)
	r.Require(len(entries) > 0 && entries[len(entries)-1].Pos == spilled.last && ascending(view.Beginning, entries))
	if err := r.End(); err != nil {
		return nil, api.Permanent(fmt.Errorf("oriel: decode page %d: %w", spilled.id, err))
	}
	if dropped := spilled.count - len(entries); dropped > 0 {
		entries = append(make([]view.Entry[V], dropped, spilled.count), entries...)
	}
	return entries, nil
}

func ascending[V any](after view.Pos, entries []view.Entry[V]) bool {
	for i := range entries {
		if !after.Less(entries[i].Pos) {
			return false
		}
		after = entries[i].Pos
	}
	return true
}

// resident returns a page's entries, and keeps them in memory.
func (s *Sequence[V]) resident(p *page[V], dropped int) []view.Entry[V] {
	if p.entries != nil {
		return p.entries
	}
	entries, err := s.pool.read(p)
	if view.Must(err); s.pool.Peeking {
		return entries
	}
	clear(entries[:dropped])
	p.entries = s.pool.adopt(entries)
	s.pool.spilled--
	return p.entries
}

// adopt moves decoded entries into the pool's memory.
func (p *Pool[V]) adopt(entries []view.Entry[V]) []view.Entry[V] {
	if len(entries) == 0 {
		return nil
	}
	p.measure(entries, 1)
	for i := range entries {
		p.noteOrigin(&entries[i])
	}
	return append(p.buffer(len(entries)), entries...)
}

// inMemory returns the entries of page i, or none if it is spilled.
func (s *Sequence[V]) inMemory(i int) []view.Entry[V] {
	entries := s.tail
	if pages := s.pages(); i < len(pages) {
		entries = pages[i].entries
	}
	return entries[min(s.droppedIn(i), len(entries)):]
}

// InMemory calls visit with each entry that is not spilled.
func (s *Sequence[V]) InMemory(visit func(*view.Entry[V])) {
	for i := range len(s.pages()) + 1 {
		entries := s.inMemory(i)
		for j := range entries {
			visit(&entries[j])
		}
	}
}

// Sample calls visit with a few of the values in memory, each with how many it stands
// for, and returns how many there is room for. The first and the last stand only for
// themselves, since a straggler or a slice that has just begun is unlike the rest.
func (s *Sequence[V]) Sample(visit func(value *V, count int)) (room int) {
	const strata = 4
	room, entries := cap(s.tail), len(s.Recent())
	for i, p := range s.pages() {
		room, entries = room+cap(p.entries), entries+len(s.inMemory(i))
	}
	page, before := 0, 0
	for from, to := 0, 1; from < entries; from, to = to, max(min(to+entries/strata, entries-1), to+1) {
		middle := (from + to) / 2
		for ; middle-before >= len(s.inMemory(page)); page++ {
			before += len(s.inMemory(page))
		}
		visit(&s.inMemory(page)[middle-before].Value, to-from)
	}
	return room
}

// Spill moves the pages before the tail to the pager.
func (s *Sequence[V]) Spill() {
	for i, p := range s.pages() {
		if p.entries != nil && s.pool.save(p, s.droppedIn(i)) {
			s.forget(p.entries, s.droppedIn(i))
			p.entries = nil
			s.pool.spilled++
		}
	}
}

// shortPage is how many entries Repage puts in a page.
const shortPage = 32

// Repage readies a sequence for a spill. A long tail becomes a page, and a first
// page that is being used up becomes short ones. Otherwise keys that take turns
// would each read a whole page back for the few entries of a turn. It frees saved
// pages, so the sequence must be encoded again for the next checkpoint.
func (s *Sequence[V]) Repage() {
	if len(s.Recent()) >= 2*shortPage {
		s.Seal()
	}
	if s.earlier == nil || s.head == 0 || len(s.pages()[0].entries)-s.head < 2*shortPage {
		return
	}
	first, at := s.pages()[0], 0
	for entries := range slices.Chunk(first.entries[s.head:], shortPage) {
		short := s.pool.page()
		short.entries = append(s.pool.buffer(len(entries)), entries...)
		s.earlier.pages.Insert(at, short)
		s.earlier.entries += len(entries)
		at++
	}
	s.head = 0
	s.deletePage(at)
}

// forget leaves a buffer to the garbage collector.
func (s *Sequence[V]) forget(entries []view.Entry[V], dropped int) {
	s.pool.measure(entries[min(dropped, len(entries)):], -1)
	s.pool.slots -= int64(cap(entries))
}

// Close takes the sequence out of its pool's count. Its saved pages stay.
func (s *Sequence[V]) Close() {
	for i, p := range s.pages() {
		if s.forget(p.entries, s.droppedIn(i)); p.entries == nil {
			s.pool.spilled--
		}
	}
	s.forget(s.tail, s.droppedIn(len(s.pages())))
	*s = New(s.pool)
}

// A tail of sealFrom entries is sealed, less the last sealKeep, which are the
// likeliest to change.
const sealFrom, sealKeep = 16, 4

// Seal makes a page of a long tail, if the pool asks for that. Pages of about
// the same size are then joined, so that a sequence that grows between
// checkpoints has O(log n) short pages, and each entry is written O(log n) times.
func (s *Sequence[V]) Seal() {
	if !s.pool.Seal || s.pool.Pager == nil || len(s.Recent()) < sealFrom {
		return
	}
	s.splitTail(len(s.tail)-sealKeep, 2*sealKeep)
	for pages := s.pages(); len(pages) > 1; pages = s.pages() {
		i := len(pages) - 2
		before, last := pages[i], pages[i+1]
		if before.entries == nil || before.len() > 3*last.len()/2 || before.len()+last.len() > PageSize {
			break
		}
		old := *s.writable(i)
		before.entries = append(append(s.pool.buffer(before.len()+last.len()), old...), last.entries...)
		s.pool.recycle(old)
		s.earlier.entries += last.len()
		s.deletePage(i + 1)
	}
}

// Encode writes the sequence, and appends the saved pages that it refers to.
func (s *Sequence[V]) Encode(w *wire.Writer, ids []uint64) []uint64 {
	pages := s.pages()
	w.Count(len(pages))
	ids = slices.Grow(ids, len(pages))
	for i, p := range pages {
		dropped := s.droppedIn(i)
		if !w.Bool(s.pool.Pager != nil && s.pool.save(p, dropped)) {
			wire.PutEntries(w, s.pool.Codec, p.entries[dropped:])
			continue
		}
		ids = append(ids, p.id)
		w.Uint(p.id)
		w.Count(p.count)
		w.Count(dropped)
		w.Pos(p.last)
	}
	wire.PutEntries(w, s.pool.Codec, s.Recent())
	return ids
}

// Decode fills an empty sequence. It reads no saved page.
func (s *Sequence[V]) Decode(r *wire.Reader) {
	before := view.Beginning
	for i, n := 0, r.Len(); i < n && r.Err == nil; i++ {
		p := new(page[V])
		if r.Bool() {
			p.id, p.count = r.Uint(), r.Count()
			dropped := r.Count()
			p.last = r.Pos()
			r.Require(s.pool.Pager != nil && p.id != 0 && p.count <= PageSize && dropped < p.count &&
				(i == 0 || dropped == 0) && before.Less(p.last))
			s.head += dropped
			s.pool.spilled++
		} else {
			p.entries = s.decodeInline(r, before)
			r.Require(len(p.entries) > 0)
		}
		if s.earlier == nil {
			s.earlier = new(pageList[V])
		}
		s.earlier.pages.Push(p)
		s.earlier.entries += p.len()
		before = p.lastPos()
	}
	s.tail = s.decodeInline(r, before)
	r.Require(len(s.tail) > 0 || s.earlier == nil)
}

func (s *Sequence[V]) decodeInline(r *wire.Reader, after view.Pos) []view.Entry[V] {
	entries := wire.GetEntries(r, s.pool.Codec, PageSize)
	r.Require(ascending(after, entries))
	return s.pool.adopt(entries)
}
