package deque

import "math"

// lanes is how many rising series of times an agenda can tell apart.
const lanes = 4

// Agenda yields values by due time. Deadlines mostly come as a few rising series, such as
// the ends of the open windows. Each of those has a lane, which costs O(1) and keeps the order
// of pushing. Other times go to a heap. The zero value is empty.
type Agenda[E any] struct {
	lanes [lanes]lane[E]
	heap  Heap[Timed[E]]
	len   int
	// leader is the lane with the earliest value, or lanes for the heap. first is that value's time.
	leader int
	first  int64
}

// lane is values in order of time. Many are due together, so it has each time only once.
type lane[E any] struct {
	values Deque[E]
	// times has the number of values that are due at each.
	times Deque[Timed[int]]
}

// Len returns the number of values.
func (a *Agenda[E]) Len() int { return a.len }

// Push adds a value.
func (a *Agenda[E]) Push(due int64, value E) {
	i := a.laneFor(due)
	if a.len == 0 || due < a.first {
		a.leader, a.first = i, due
	}
	if a.len++; i == lanes {
		a.heap.Push(Timed[E]{due, value})
		return
	}
	l := &a.lanes[i]
	if l.values.Push(value); l.times.Len() > 0 && l.times.Back().Due == due {
		l.times.Back().Value++
	} else {
		l.times.Push(Timed[int]{due, 1})
	}
}

// laneFor returns the first lane that stays in order with a time at its end, or lanes.
func (a *Agenda[E]) laneFor(due int64) int {
	for i := range a.lanes {
		if times := &a.lanes[i].times; times.Len() == 0 || times.Back().Due <= due {
			return i
		}
	}
	return lanes
}

// Next returns the earliest time, or the greatest number if there is no value.
func (a *Agenda[E]) Next() int64 {
	if a.len == 0 {
		return math.MaxInt64
	}
	return a.first
}

// First returns the earliest value. There must be one.
func (a *Agenda[E]) First() E {
	if a.leader == lanes {
		return a.heap[0].Value
	}
	return *a.lanes[a.leader].values.Front()
}

// Soon returns up to n of the values that are likely to come next, valid until the next change.
func (a *Agenda[E]) Soon(n int) []E {
	if a.leader == lanes {
		return nil
	}
	values := a.lanes[a.leader].values.All()
	return values[:min(n, len(values))]
}

// Pop removes and returns the earliest value.
func (a *Agenda[E]) Pop() (first Timed[E]) {
	if a.len--; a.leader == lanes {
		first = a.heap.Pop()
	} else {
		l := &a.lanes[a.leader]
		time := l.times.Front()
		first = Timed[E]{time.Due, l.values.Pop()}
		if time.Value--; time.Value > 0 {
			return first
		}
		l.times.Pop()
	}
	found := len(a.heap) > 0
	if found {
		a.leader, a.first = lanes, a.heap[0].Due
	}
	for i := range a.lanes {
		if times := &a.lanes[i].times; times.Len() > 0 && (!found || times.Front().Due < a.first) {
			found, a.leader, a.first = true, i, times.Front().Due
		}
	}
	return first
}
