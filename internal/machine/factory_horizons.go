package machine

import (
	"slices"
	"unsafe"

	"github.com/oriel-stream/oriel/internal/footprint"
	"github.com/oriel-stream/oriel/internal/view"
)

// horizonFactory makes machines that aggregate trailing windows. Out is one result, or a list.
type horizonFactory[T, A, R, Out any] struct {
	eventFactory[T, Out]
	reducer Reducer[T, A, R]
	lengths []int64
	pack    func(values []Out, results []R)
	// results is where the store writes what pack reads.
	results []R
	// pivots is what a series needs to undo itself.
	pivots []view.Pos
	// declines is how many more calls ReduceRoutine declines after a series has panicked. Its
	// owner calls it once for each event, so the events of that series are then taken singly.
	declines int
}

// NewHorizonFactory returns the factory of machines that aggregate trailing windows
// of some lengths. pack makes a value of each event's results, one for each length. It must not keep their slice.
func NewHorizonFactory[T, A, R, Out any](rules Rules, storage Storage[T], reducer Reducer[T, A, R], lengths []int64, pack func([]Out, []R)) Factory[T, Out] {
	return &horizonFactory[T, A, R, Out]{eventFactory: newEventFactory[T, Out](rules, storage), reducer: reducer, lengths: lengths, pack: pack}
}

// New puts the schedule and the store side by side, since every event needs both.
func (f *horizonFactory[T, A, R, Out]) New() Machine {
	key := &struct {
		schedule trailingSchedule
		store    horizonStore[T, A, R]
	}{
		*newTrailingSchedule(),
		horizonStore[T, A, R]{folder: folder[T, A, R]{eventStore: f.newStore(), reducer: &f.reducer}, evictedTo: view.MinTime},
	}
	return Machine{shared: f.shared, schedule: &key.schedule, store: &key.store, reached: view.Beginning}
}

func (f *horizonFactory[T, A, R, Out]) Reduce(m *Machine, p *Pane, value *Out) bool {
	results := f.roomForResults(1)
	defer clear(results)
	m.store.(*horizonStore[T, A, R]).answer(p, f.lengths, results)
	f.pack(unsafe.Slice(value, 1), results)
	return true
}

// roomForResults returns the places for some events' results. The caller clears them when it is done.
func (f *horizonFactory[T, A, R, Out]) roomForResults(events int) []R {
	n := events * len(f.lengths)
	f.results = slices.Grow(f.results[:0], n)[:n]
	return f.results
}

func (f *horizonFactory[T, A, R, Out]) Blame(m *Machine) (view.Entry[T], bool) {
	return m.store.(*horizonStore[T, A, R]).blame()
}

func (f *horizonFactory[T, A, R, Out]) Peek(m *Machine) (Preview[T, Out], bool) {
	preview, p, ok := f.peek(m, &m.store.(*horizonStore[T, A, R]).eventStore)
	if ok {
		preview.HasValue = f.Reduce(m, &p, &preview.Value)
	}
	return preview, ok
}

func (f *horizonFactory[T, A, R, Out]) Usage() Usage {
	usage := f.eventFactory.Usage()
	usage.Bytes, usage.Accumulators = usage.Bytes+f.shared.accumulators*int64(unsafe.Sizeof(frontEvent[A]{})), f.shared.accumulators
	return usage
}

// Lists returns the pack that makes a list of each event's results. A few lists share an allocation
// if they are made of numbers alone. One that is kept then keeps little else alive.
func Lists[R any]() func(values [][]R, results []R) {
	sharing := choose(footprint.Whole[R](), 32, 1)
	return func(values [][]R, results []R) {
		width := len(results) / len(values)
		for part := range slices.Chunk(values, sharing) {
			lists := slices.Clone(results[:len(part)*width])
			results = results[len(lists):]
			for i := range part {
				part[i], lists = lists[:width:width], lists[width:]
			}
		}
	}
}
