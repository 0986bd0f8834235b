package machine

import (
	"maps"
	"slices"

	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// folder is stored events that a reducer is run over. An event that the reducer
// panics on is blamed, and left out from then on.
type folder[T, A, R any] struct {
	eventStore[T]
	reducer *Reducer[T, A, R]
	// adding is the event that Add has been called with and has not returned from.
	adding view.Pos
	// poisoned is the events that Add has panicked on.
	poisoned poisoned
}

// fold adds the events of a span to acc.
func (f *folder[T, A, R]) fold(acc A, part span) A {
	walk := f.history.Between(part.from, part.to)
	for entries := f.history.Next(&walk); len(entries) > 0; entries = f.history.Next(&walk) {
		acc = f.foldEntries(acc, entries)
	}
	return acc
}

func (f *folder[T, A, R]) foldEntries(acc A, entries []view.Entry[T]) A {
	add := f.adder()
	for i := range entries {
		acc = f.include(add, acc, &entries[i])
	}
	return acc
}

// include adds one event to acc, with what adder returned.
func (f *folder[T, A, R]) include(add func(A, T) A, acc A, e *view.Entry[T]) A {
	f.adding = e.Pos
	acc = add(acc, e.Value)
	f.adding.Seq = 0
	return acc
}

// adder returns the function for include. A loop asks once, so that most events cost only the call to Add.
func (f *folder[T, A, R]) adder() func(A, T) A {
	if f.poisoned == nil && f.reducer.Add != nil {
		return f.reducer.Add
	}
	return f.addUnlessPoisoned
}

func (f *folder[T, A, R]) addUnlessPoisoned(acc A, event T) A {
	switch {
	case f.poisoned[f.adding]:
		return acc
	case f.reducer.Add != nil:
		return f.reducer.Add(acc, event)
	}
	return f.reducer.AddOrdered(acc, event, f.adding)
}

func (f *folder[T, A, R]) blame() (culprit view.Entry[T], ok bool) {
	if f.adding.Seq == 0 {
		return culprit, false
	}
	culprit, f.adding = *f.history.Find(f.adding), view.Pos{}
	f.poisoned.add(culprit.Pos)
	return culprit, true
}

func (f *folder[T, A, R]) evict(floor view.Pos) {
	f.eventStore.evict(floor)
	if f.poisoned != nil {
		f.poisoned.evict(floor)
	}
}

func (f *folder[T, A, R]) encode(w *wire.Writer, pages []uint64) []uint64 {
	f.poisoned.encode(w)
	return f.eventStore.encode(w, pages)
}

func (f *folder[T, A, R]) decode(r *wire.Reader) {
	f.poisoned.decode(r)
	f.eventStore.decode(r)
}

type poisoned map[view.Pos]bool

func (p *poisoned) add(at view.Pos) {
	if *p == nil {
		*p = poisoned{}
	}
	(*p)[at] = true
}

// covers reports whether a span has no other events.
func (p poisoned) covers(events history, part span) bool {
	inside := 0
	for at := range p {
		if part.holds(at) {
			inside++
		}
	}
	return len(p) > 0 && inside == events.Distance(events.Seek(part.from), events.Seek(part.to))
}

func (p poisoned) evict(floor view.Pos) {
	maps.DeleteFunc(p, func(at view.Pos, _ bool) bool { return at.Less(floor) })
}

func (p poisoned) encode(w *wire.Writer) {
	wire.PutList(w, slices.SortedFunc(maps.Keys(p), view.Pos.Compare), w.Pos)
}

func (p *poisoned) decode(r *wire.Reader) {
	for _, at := range wire.GetList(r, r.Pos) {
		p.add(at)
	}
}
