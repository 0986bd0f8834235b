package machine

import "github.com/oriel-stream/oriel/internal/view"

// twoStacks slides a window over slices without subtracting any.
//
// A pivot cuts the window in two. Each slice before it has the merge of itself
// and all later ones up to the pivot; the slices after it share one
// accumulator. A window is one merge of each. When its start reaches the pivot,
// the pivot moves to its end. So each slice is merged three times at most, and
// a slide costs amortised O(1). An event behind the watermark that lands before
// the pivot has the front built again.
type twoStacks[A any] struct {
	pivot  int64
	front  []suffix[A] // newest first
	stale  bool
	back   A
	backTo int64
}

func (t *twoStacks[A]) reset() {
	clear(t.front)
	*t = twoStacks[A]{pivot: view.MinTime, backTo: view.MinTime, front: t.front[:0]}
}

// slide returns a new accumulator of the window. Windows come in order.
func (s *sliceStore[T, A, R]) slide(from, to int64) A {
	f := s.factory
	if s.stacks == nil {
		s.stacks = &twoStacks[A]{pivot: view.MinTime, backTo: view.MinTime}
	}
	t := s.stacks
	pivot := t.pivot
	t.pivot = view.MinTime // so that a panic in user code leads to a flip
	if from >= pivot {
		pivot, t.stale, t.back, t.backTo = to, true, f.Zero(), to
	}
	if t.stale {
		s.buildFront(from, pivot)
	}
	if t.backTo < to {
		t.back, t.backTo = s.mergeLatest(t.back, t.backTo, to), to
	}
	n := len(t.front)
	for ; n > 0 && t.front[n-1].from.TS < from; n-- {
		t.front[n-1] = suffix[A]{}
	}
	t.front = t.front[:n]
	var acc A
	if n > 0 {
		acc = f.Merge(f.copyOf(t.front[n-1].acc), t.back)
	} else {
		acc = f.copyOf(t.back)
	}
	t.pivot = pivot
	return acc
}

// mergeLatest is mergeSlices for slices that are likely to be near the end.
func (s *sliceStore[T, A, R]) mergeLatest(acc A, from, to int64) A {
	recent := s.slices.Recent()
	i, bound := len(recent), max(len(recent)-32, 0)
	for i > bound && recent[i-1].TS >= from {
		i--
	}
	if i == bound {
		return s.mergeSlices(acc, timeSpan(from, to))
	}
	for ; i < len(recent) && recent[i].TS < to; i++ {
		acc = s.factory.Merge(acc, recent[i].Value)
	}
	return acc
}

func (s *sliceStore[T, A, R]) buildFront(from, pivot int64) {
	f, t := s.factory, s.stacks
	first, last := view.Pos{TS: from}, view.Pos{TS: pivot}
	n := s.slices.Distance(s.slices.Seek(first), s.slices.Seek(last))
	clear(t.front)
	f.shared.accumulators -= int64(cap(t.front))
	t.front = append(t.front[:0], make([]suffix[A], n)...)
	f.shared.accumulators += int64(cap(t.front))
	walk := s.slices.Between(first, last)
	for slices := s.slices.Next(&walk); len(slices) > 0; slices = s.slices.Next(&walk) {
		for i := range slices {
			n--
			t.front[n] = suffix[A]{slices[i].Pos, f.copyOf(slices[i].Value)}
		}
	}
	for i := 1; i < len(t.front); i++ {
		t.front[i].acc = f.Merge(t.front[i].acc, t.front[i-1].acc)
	}
	t.stale = false
}
