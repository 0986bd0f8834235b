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
	// room is where the next results go. One allocation serves many answers.
	room []R
	// pivots is what a series needs to undo itself, and singly how many events it then leaves alone.
	pivots []view.Pos
	singly int
}

// NewHorizonFactory returns the factory of machines that aggregate trailing windows
// of some lengths. pack makes a value of each event's results, one for each length, and may keep their slice.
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
	m.store.(*horizonStore[T, A, R]).answer(p, f.lengths, results)
	f.pack(unsafe.Slice(value, 1), results)
	return true
}

func (f *horizonFactory[T, A, R, Out]) roomForResults(answers int) (results []R) {
	const answersPerAllocation = 32
	n := answers * len(f.lengths)
	if len(f.room) < n {
		f.room = make([]R, max(n, answersPerAllocation*len(f.lengths)))
	}
	results, f.room = f.room[:n:n], f.room[n:]
	return results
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

// Lists returns the pack that makes a list of each event's results. The lists share memory
// only if they point to nothing, so that one which is kept does not keep much else alive.
func Lists[R any]() func(values [][]R, results []R) {
	share := footprint.Flat[R]()
	return func(values [][]R, results []R) {
		width := len(results) / len(values)
		for i := range values {
			list := results[:width:width]
			if values[i], results = list, results[width:]; !share {
				values[i] = slices.Clone(list)
				clear(list)
			}
		}
	}
}
