package deque

// lanes is how many rising series of times an agenda can tell apart.
const lanes = 4

// Agenda yields values by due time. Deadlines mostly come as a few rising series, such as
// the ends of the open windows. Each of those has a lane, which costs O(1) and keeps the order
// of pushing. Other times go to a heap. The zero value is empty.
type Agenda[E any] struct {
	lanes [lanes]Deque[Timed[E]]
	heap  Heap[Timed[E]]
	len   int
	// leader is the lane with the earliest value, or lanes for the heap.
	leader int
}

// Len returns the number of values.
func (a *Agenda[E]) Len() int { return a.len }

// Push adds a value.
func (a *Agenda[E]) Push(due int64, value E) {
	first, lane := a.First(), a.laneFor(due)
	if first == nil || due < first.Due {
		a.leader = lane
	}
	if a.len++; lane < lanes {
		a.lanes[lane].Push(Timed[E]{due, value})
	} else {
		a.heap.Push(Timed[E]{due, value})
	}
}

// laneFor returns the first lane that stays in order with a time at its end, or lanes.
func (a *Agenda[E]) laneFor(due int64) int {
	for i := range a.lanes {
		if lane := &a.lanes[i]; lane.Len() == 0 || lane.Back().Due <= due {
			return i
		}
	}
	return lanes
}

// First returns the earliest value, or nil if there is none.
func (a *Agenda[E]) First() *Timed[E] {
	switch {
	case a.len == 0:
		return nil
	case a.leader == lanes:
		return &a.heap[0]
	}
	return a.lanes[a.leader].Front()
}

// Soon returns up to n of the values that are likely to come next, valid until the next change.
func (a *Agenda[E]) Soon(n int) []Timed[E] {
	if a.leader == lanes {
		return nil
	}
	values := a.lanes[a.leader].All()
	return values[:min(n, len(values))]
}

// Pop removes and returns the earliest value.
func (a *Agenda[E]) Pop() (first Timed[E]) {
	if a.len--; a.leader == lanes {
		first = a.heap.Pop()
	} else {
		lane := &a.lanes[a.leader]
		if first = lane.Pop(); lane.Len() > 0 && lane.Front().Due == first.Due {
			return first
		}
	}
	var next *Timed[E]
	if len(a.heap) > 0 {
		next, a.leader = &a.heap[0], lanes
	}
	for i := range a.lanes {
		if lane := &a.lanes[i]; lane.Len() > 0 && (next == nil || lane.Front().Due < next.Due) {
			next, a.leader = lane.Front(), i
		}
	}
	return first
}
