package deque_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/oriel-stream/oriel/internal/deque"
	"github.com/oriel-stream/oriel/internal/testing/seeded"
)

func TestADequeIsASlice(t *testing.T) {
	seeded.Check(t, 300, func(t *rapid.T) {
		var d deque.Deque[int]
		var want []int
		next := 0
		t.Repeat(map[string]func(*rapid.T){
			"push": func(*rapid.T) {
				next++
				d.Push(next)
				want = append(want, next)
			},
			"insert": func(t *rapid.T) {
				next++
				i := rapid.IntRange(0, len(want)).Draw(t, "index")
				d.Insert(i, next)
				want = slices.Insert(want, i, next)
			},
			"pop": func(t *rapid.T) {
				if len(want) == 0 {
					t.Skip()
				}
				if got := d.Pop(); got != want[0] {
					t.Fatalf("popped %d from %v", got, want)
				}
				want = want[1:]
			},
			"delete": func(t *rapid.T) {
				if len(want) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(want)-1).Draw(t, "index")
				d.Delete(i)
				want = slices.Delete(want, i, i+1)
			},
			"": func(t *rapid.T) {
				n := len(want)
				if d.Len() != n || !slices.Equal(d.All(), want) || n > 0 && (*d.Front() != want[0] || *d.Back() != want[n-1]) {
					t.Fatalf("got %v, want %v", d.All(), want)
				}
			},
		})
	})
}

// When an element's address changes, the whole deque has been copied.
func TestGrowingAtEitherEndMovesEachElementAFewTimes(t *testing.T) {
	const n = 20_000
	for name, atFront := range map[string]func(i int) bool{
		"front": func(int) bool { return true }, "back": func(int) bool { return false }, "both": func(i int) bool { return i%3 == 0 },
	} {
		var d deque.Deque[int]
		d.Push(0)
		moved, first := 0, 0
		for i := range n {
			before := &d.All()[first]
			if atFront(i) {
				d.Insert(0, i)
				first++
			} else {
				d.Push(i)
			}
			if &d.All()[first] != before {
				moved += d.Len()
			}
		}
		if moved > 10*n {
			t.Errorf("%s: %d moves for %d elements", name, moved, n)
		}
	}
}

func TestAQueueOfSteadyLengthReusesItsMemory(t *testing.T) {
	var d deque.Deque[int]
	for i := range 100 {
		d.Push(i)
	}
	allocations := testing.AllocsPerRun(1, func() {
		for range 10_000 {
			d.Push(d.Pop())
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAnAgendaYieldsTheEarliestValue(t *testing.T) {
	seeded.Check(t, 300, func(t *rapid.T) {
		var agenda deque.Agenda[int]
		var want []deque.Timed[int]
		next := 0
		pop := func(t *rapid.T) {
			first := deque.Timed[int]{Due: agenda.Next(), Value: agenda.First()}
			got := agenda.Pop()
			i := slices.Index(want, got)
			if got != first || i < 0 || slices.ContainsFunc(want, func(w deque.Timed[int]) bool { return w.Due < got.Due }) {
				t.Fatalf("First is %v and Pop %v, of %v", first, got, want)
			}
			want = slices.Delete(want, i, i+1)
		}
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				for _, due := range rapid.SliceOf(rapid.Int64Range(-20, 20)).Draw(t, "times") {
					next++
					agenda.Push(due, next)
					want = append(want, deque.Timed[int]{Due: due, Value: next})
				}
			},
			"pop": func(t *rapid.T) {
				if len(want) == 0 {
					t.Skip()
				}
				pop(t)
			},
		})
		for len(want) > 0 {
			pop(t)
		}
		if agenda.Len() != 0 || agenda.Next() != math.MaxInt64 {
			t.Fatalf("%d values are left", agenda.Len())
		}
	})
}
