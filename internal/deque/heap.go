package deque

// Timed is a value with the time at which it is due.
type Timed[E any] struct {
	Due   int64
	Value E
}

// Before reports whether t is due before other.
func (t Timed[E]) Before(other Timed[E]) bool { return t.Due < other.Due }

// Heap has its first value at index 0. Unlike container/heap, it allocates nothing for a value.
type Heap[E interface{ Before(E) bool }] []E

// Push adds a value.
func (p *Heap[E]) Push(value E) {
	h, i := append(*p, value), len(*p)
	for ; i > 0 && value.Before(h[(i-1)/2]); i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i], *p = value, h
}

// Pop removes and returns the first value.
func (p *Heap[E]) Pop() E {
	h, n := *p, len(*p)-1
	first, last := h[0], h[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && h[child+1].Before(h[child]) {
			child++
		}
		if !h[child].Before(last) {
			break
		}
		h[i], i = h[child], child
	}
	var none E
	h[i], h[n] = last, none
	*p = h[:n]
	return first
}
