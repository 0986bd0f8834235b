package deque

// Timed is a value with the time at which it is due.
type Timed[E any] struct {
	Due   int64
	Value E
}

// Agenda yields values by due time. Times that come in rising order, as most
// deadlines do, cost O(1); the others go to a heap. Its zero value is empty.
type Agenda[E any] struct {
	rising Deque[Timed[E]]
	heap   []Timed[E]
}

// Len returns the number of values.
func (a *Agenda[E]) Len() int { return a.rising.Len() + len(a.heap) }

// Push adds a value.
func (a *Agenda[E]) Push(due int64, value E) {
	t := Timed[E]{due, value}
	if a.rising.Len() == 0 || a.rising.Back().Due <= due {
		a.rising.Push(t)
		return
	}
	i := len(a.heap)
	a.heap = append(a.heap, t)
	for ; i > 0 && due < a.heap[(i-1)/2].Due; i = (i - 1) / 2 {
		a.heap[i] = a.heap[(i-1)/2]
	}
	a.heap[i] = t
}

func (a *Agenda[E]) heapIsFirst() bool {
	return len(a.heap) > 0 && (a.rising.Len() == 0 || a.heap[0].Due < a.rising.Front().Due)
}

// First returns the earliest value, or nil if there is none.
func (a *Agenda[E]) First() *Timed[E] {
	switch {
	case a.heapIsFirst():
		return &a.heap[0]
	case a.rising.Len() > 0:
		return a.rising.Front()
	}
	return nil
}

// Soon returns up to n of the values that are likely to come next, valid until the next change.
func (a *Agenda[E]) Soon(n int) []Timed[E] { return a.rising.All()[:min(n, a.rising.Len())] }

// Pop removes and returns the earliest value.
func (a *Agenda[E]) Pop() Timed[E] {
	if !a.heapIsFirst() {
		return a.rising.Pop()
	}
	h, n := a.heap, len(a.heap)-1
	first, last := h[0], h[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && h[child+1].Due < h[child].Due {
			child++
		}
		if last.Due <= h[child].Due {
			break
		}
		h[i], i = h[child], child
	}
	h[i], h[n] = last, Timed[E]{}
	a.heap = h[:n]
	return first
}
