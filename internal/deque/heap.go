package deque

// Timed is a value with the time at which it is due.
type Timed[E any] struct {
	Due   int64
	Value E
}

// Heap has the value with the earliest time at index 0. Unlike container/heap, it allocates nothing for a value.
type Heap[E any] []Timed[E]

// Push adds a value.
func (p *Heap[E]) Push(due int64, value E) {
	h, i := append(*p, Timed[E]{}), len(*p)
	for ; i > 0 && due < h[(i-1)/2].Due; i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i], *p = Timed[E]{due, value}, h
}

// Pop removes and returns the earliest value.
func (p *Heap[E]) Pop() Timed[E] {
	h, n := *p, len(*p)-1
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
	*p = h[:n]
	return first
}
