// Package deque has lists and queues that reuse their memory: a deque, a stack, a heap and an agenda.
package deque

import "slices"

// Deque is a list in one piece of memory. Its zero value is empty.
type Deque[E any] struct {
	buf  []E
	head int
}

// Len returns the number of elements.
func (d *Deque[E]) Len() int { return len(d.buf) - d.head }

// All returns the elements, valid until the next change.
func (d *Deque[E]) All() []E { return d.buf[d.head:] }

// Front returns the first element, in place.
func (d *Deque[E]) Front() *E { return &d.buf[d.head] }

// Back returns the last element, in place.
func (d *Deque[E]) Back() *E { return &d.buf[len(d.buf)-1] }

// Push appends e.
func (d *Deque[E]) Push(e E) {
	d.reclaim()
	d.buf = append(d.buf, e)
}

// reclaim reuses the room at the front, once that pays for the copy.
func (d *Deque[E]) reclaim() {
	if len(d.buf) == cap(d.buf) && d.head > d.Len()/2 {
		d.buf, d.head = slices.Delete(d.buf, 0, d.head), 0
	}
}

// Pop removes and returns the first element.
func (d *Deque[E]) Pop() E {
	var zero E
	e := d.buf[d.head]
	d.buf[d.head] = zero
	if d.head++; d.head == len(d.buf) {
		d.buf, d.head = d.buf[:0], 0
	}
	return e
}

// Insert puts e at index i, moving whichever side is shorter.
func (d *Deque[E]) Insert(i int, e E) {
	n := d.Len()
	if i >= n/2 {
		d.reclaim()
		d.buf = slices.Insert(d.buf, d.head+i, e)
		return
	}
	if d.head == 0 {
		d.buf, d.head = append(make([]E, n/2, 2*n), d.buf...), n/2
	}
	d.head--
	copy(d.buf[d.head:], d.buf[d.head+1:d.head+1+i])
	d.buf[d.head+i] = e
}

// Delete removes the element at index i.
func (d *Deque[E]) Delete(i int) {
	if i >= d.Len()/2 {
		d.buf = slices.Delete(d.buf, d.head+i, d.head+i+1)
		return
	}
	copy(d.buf[d.head+1:], d.buf[d.head:d.head+i])
	d.Pop()
}
