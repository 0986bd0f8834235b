package machine

import (
	"unsafe"

	"github.com/oriel-stream/oriel/internal/view"
)

// horizonFactory makes machines that aggregate trailing windows. Out is one result, or a list.
type horizonFactory[T, A, R, Out any] struct {
	eventFactory[T, Out]
	reducer Reducer[T, A, R]
	lengths []int64
	pack    func([]R) Out
	// room is where results go, after those that are used. One allocation serves many answers.
	room []R
	used int
}

// NewHorizonFactory returns the factory of machines that aggregate trailing windows
// of some lengths. pack makes a value of their results, and may keep the slice.
func NewHorizonFactory[T, A, R, Out any](rules Rules, storage Storage[T], reducer Reducer[T, A, R], lengths []int64, pack func([]R) Out) Factory[T, Out] {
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
	results := f.roomForResults()
	m.store.(*horizonStore[T, A, R]).answer(p, f.lengths, results)
	*value = f.pack(results)
	return true
}

func (f *horizonFactory[T, A, R, Out]) roomForResults() []R {
	const answersPerAllocation = 32
	n := len(f.lengths)
	if f.used == len(f.room) {
		f.room, f.used = make([]R, answersPerAllocation*n), 0
	}
	f.used += n
	return f.room[f.used-n : f.used : f.used]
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
