package deque

// Pop removes and returns the last element of a stack, or the zero E if that is empty.
func Pop[E any](stack *[]E) (top E) {
	if n := len(*stack) - 1; n >= 0 {
		top, (*stack)[n] = (*stack)[n], top
		*stack = (*stack)[:n]
	}
	return top
}

// PopOrNew is Pop for a list of things that are kept for reuse. It makes one if there is none.
func PopOrNew[E any](spare *[]*E) *E {
	if top := Pop(spare); top != nil {
		return top
	}
	return new(E)
}
