package machine

import (
	"unsafe"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/footprint"
	"github.com/oriel-stream/oriel/internal/paged"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// Supply makes the machines of one shard. They share memory pools and scratch
// space, so they are all for one goroutine.
type Supply interface {
	New() Machine
	Usage() Usage
	// Trim frees the memory that is kept for reuse.
	Trim()
}

// Factory is a supply that also reads its machines' panes: it is the side of a
// machine that knows the types of events and results.
type Factory[T, R any] interface {
	Supply
	// Views fills in a pane's events, if the machines are for a function.
	Views(m *Machine, p *Pane, views *view.Views[T])
	// Reduce writes a pane's value, and reports whether it has one. It runs user code.
	Reduce(m *Machine, p *Pane, value *R) bool
	// Blame returns the stored event that Reduce panicked on, if it was one,
	// and leaves it out from now on.
	Blame(m *Machine) (view.Entry[T], bool)
	// Peek describes the next on-time pane as it stands, and changes nothing.
	Peek(m *Machine) (Preview[T, R], bool)
}

// Preview is a window that has not fired yet.
type Preview[T, R any] struct {
	view.Bounds
	Events   []view.Entry[T]
	Value    R
	HasValue bool
}

// Usage is what a factory's machines hold.
type Usage struct {
	// Events are stored, in memory or spilled.
	Events int64
	// Skipped events were evicted without having been in a window.
	Skipped int64
	// Bytes is the memory that they take, less what accumulators point to.
	Bytes int64
	// SpilledPages of events or IDs are only in the store.
	SpilledPages int64
	// Accumulators is how many there is room for in memory.
	Accumulators int64
}

// Storage is where a shard's machines keep what is not in memory.
type Storage[T any] struct {
	// Pager and Codec are nil without a store.
	Pager paged.Pager
	Codec api.Codec[T]
	// Measure returns how many bytes an event points to. It is nil if no one asks.
	Measure func(*view.Entry[T]) int64
	// Gap returns the session gap of a stored event, if that depends on the event.
	Gap func(T) int64
}

// Reducer is a fold or an aggregate. It has one of Add and AddOrdered. A fold
// has Clone instead of Merge.
type Reducer[T, A, R any] struct {
	Zero       func() A
	Add        func(A, T) A
	AddOrdered func(A, T, view.Pos) A
	Merge      func(into, from A) A
	Clone      func(A) A
	Result     func(A) R
	Codec      api.Codec[A]
	// Whole is true if assigning an accumulator copies it. Any other is copied by merging it into a new one.
	Whole bool
}

// copyOf returns an accumulator that may be changed. Hot paths look at Whole first, which saves the call.
func (r *Reducer[T, A, R]) copyOf(acc A) A {
	if r.Whole {
		return acc
	}
	return r.Merge(r.Zero(), acc)
}

// unshownEvents is how a discarding window remembers what no pane has shown.
type unshownEvents interface {
	// note adds the event at index i.
	note(state *paneState, run *Run, i int)
	// merge moves the unshown events of one session to another.
	merge(into, from *paneState)
	encode(w *wire.Writer, state *paneState)
	decode(r *wire.Reader, state *paneState)
}

// shared is the part of a factory that needs no types.
type shared struct {
	Rules
	unshown unshownEvents
	windows paged.Pool[window]
	ids     paged.Pool[seenID]
	// gapOf is the Gap of the factory's Storage.
	gapOf any
	// timed is true if a trigger reads the clock, and needsOptional if every key that is not idle has optional state.
	timed, needsOptional bool
	// reshaping is true while a former machine's events are added, which fires no trigger.
	reshaping bool
	// places, accumulators and bytes count what is kept outside the pools.
	events, skipped, places, accumulators, bytes int64
	// The rest is scratch space.
	moment      Moment
	now, before []span
	origins     []*view.Origin
}

func newShared(rules Rules, pager paged.Pager) *shared {
	s := &shared{Rules: rules, timed: rules.Timed(), needsOptional: rules.KeyLag > 0 || rules.FillEmpty > 0 || rules.Dedupe}
	s.ids.Options = paged.Options[seenID]{Codec: seenIDCodec{}, Pager: pager, Seal: true}
	s.unshown = unshownPlaces{s}
	s.windows.Options = paged.Options[window]{Codec: windowCodec{s}, Pager: pager, Pinned: s.pinned, Seal: true}
	if s.refires() {
		s.windows.Measure = measureWindow
	}
	return s
}

// newMachine returns an idle machine with a store. A grid's schedule lies beside
// its store, which saves each key an allocation, and each message a cache miss.
func newMachine[S any, P interface {
	*S
	store
}](s *shared, empty S) Machine {
	if !s.Kind.OnGrid() {
		return s.newMachineWith(P(new(empty)))
	}
	key := &struct {
		schedule gridSchedule
		store    S
	}{newGridSchedule(s), empty}
	return Machine{shared: s, schedule: &key.schedule, store: P(&key.store), reached: view.Beginning}
}

// newMachineWith gives a store a schedule that lies apart from it.
func (s *shared) newMachineWith(store store) Machine {
	m := Machine{shared: s, store: store, reached: view.Beginning}
	switch s.Kind {
	case DurationByDuration, Calendar:
		m.schedule = new(newGridSchedule(s))
	case Session:
		m.schedule = newSessionSchedule(s)
	case Trailing:
		m.schedule = newTrailingSchedule()
	case CountByDuration:
		m.schedule = &clockedCountSchedule{countWindows: newCountWindows(store.events()), nextFiring: view.MaxTime}
	default:
		m.schedule = &countSlideSchedule{countWindows: newCountWindows(store.events())}
	}
	return m
}

func (s *shared) usage(poolBytes int64) Usage {
	bytes := poolBytes + s.bytes + s.ids.Bytes() + s.windows.Bytes() + s.places*int64(unsafe.Sizeof(view.Pos{}))*3/2
	return Usage{Events: s.events, Skipped: s.skipped, Bytes: bytes, SpilledPages: s.ids.Spilled()}
}

func (s *shared) trim() {
	s.windows.Trim()
	s.ids.Trim()
	s.now, s.before, s.origins = nil, nil, nil
}

// upcoming describes the next on-time pane in a way that lets no store change.
func (m *Machine) upcoming() (p Pane, ok bool) {
	ok = m.schedule.upcoming(m, &p)
	p.action, p.consumes, p.unshown = peek, false, false
	return p, ok
}

// eventFactory makes machines that store events for a function.
type eventFactory[T, R any] struct {
	shared *shared
	pool   paged.Pool[T]
}

// NewEventFactory returns the factory of machines whose panes go to a function.
func NewEventFactory[T, R any](rules Rules, storage Storage[T]) Factory[T, R] {
	return new(newEventFactory[T, R](rules, storage))
}

func newEventFactory[T, R any](rules Rules, storage Storage[T]) eventFactory[T, R] {
	f := eventFactory[T, R]{shared: newShared(rules, storage.Pager)}
	f.pool.Options = paged.Options[T]{Codec: storage.Codec, Pager: storage.Pager, Measure: storage.Measure, Flat: footprint.Whole[T]()}
	f.shared.gapOf = storage.Gap
	return f
}

func (f *eventFactory[T, R]) newStore() eventStore[T] {
	return eventStore[T]{paged.New(&f.pool), f.shared}
}

func (f *eventFactory[T, R]) New() Machine { return newMachine(f.shared, f.newStore()) }

func (f *eventFactory[T, R]) Views(m *Machine, p *Pane, views *view.Views[T]) {
	m.store.(*eventStore[T]).views(m, p, views)
}

func (f *eventFactory[T, R]) Reduce(*Machine, *Pane, *R) bool { return false }

func (f *eventFactory[T, R]) Blame(*Machine) (none view.Entry[T], ok bool) { return none, false }

func (f *eventFactory[T, R]) Peek(m *Machine) (Preview[T, R], bool) {
	preview, _, ok := f.peek(m, m.store.(*eventStore[T]))
	return preview, ok
}

func (f *eventFactory[T, R]) peek(m *Machine, s *eventStore[T]) (preview Preview[T, R], p Pane, ok bool) {
	f.pool.Peeking = true
	defer func() { f.pool.Peeking = false }()
	if p, ok = m.upcoming(); ok {
		preview.Start, preview.End, preview.Events = p.Start, p.End, s.appendBetween(nil, p.span)
	}
	return preview, p, ok
}

func (f *eventFactory[T, R]) Usage() Usage {
	usage := f.shared.usage(f.pool.Bytes())
	usage.SpilledPages += f.pool.Spilled()
	return usage
}

func (f *eventFactory[T, R]) Trim() {
	f.shared.trim()
	f.pool.Trim()
}

// refoldFactory makes machines that store events, and reduce them for each pane.
type refoldFactory[T, A, R any] struct {
	eventFactory[T, R]
	reducer Reducer[T, A, R]
}

// NewRefoldFactory returns the factory of machines that reduce stored events.
func NewRefoldFactory[T, A, R any](rules Rules, storage Storage[T], reducer Reducer[T, A, R]) Factory[T, R] {
	return &refoldFactory[T, A, R]{newEventFactory[T, R](rules, storage), reducer}
}

func (f *refoldFactory[T, A, R]) New() Machine {
	return newMachine(f.shared, refolder[T, A, R]{folder: folder[T, A, R]{eventStore: f.newStore(), reducer: &f.reducer}})
}

func (f *refoldFactory[T, A, R]) Reduce(m *Machine, p *Pane, value *R) (ok bool) {
	*value, ok = m.store.(*refolder[T, A, R]).reduce(p)
	return ok
}

func (f *refoldFactory[T, A, R]) Blame(m *Machine) (view.Entry[T], bool) {
	return m.store.(*refolder[T, A, R]).blame()
}

func (f *refoldFactory[T, A, R]) Peek(m *Machine) (Preview[T, R], bool) {
	s := m.store.(*refolder[T, A, R])
	preview, p, ok := f.peek(m, &s.eventStore)
	if ok {
		preview.Value, preview.HasValue = s.reduce(&p)
	}
	return preview, ok
}

// sliceFactory makes machines that store an accumulator for each slice of time.
type sliceFactory[T, A, R any] struct {
	Reducer[T, A, R]
	shared *shared
	pool   paged.Pool[A]
	slicer slicer
	// marksOnly is true if every pane is of unshown events, so that slices only
	// mark where events are.
	marksOnly bool
}

// NewSliceFactory returns the factory of machines that store no events.
func NewSliceFactory[T, A, R any](rules Rules, pager paged.Pager, reducer Reducer[T, A, R]) Factory[T, R] {
	f := &sliceFactory[T, A, R]{Reducer: reducer, shared: newShared(rules, pager)}
	f.pool.Options = paged.Options[A]{Codec: reducer.Codec, Pager: pager, Flat: reducer.Whole, Seal: true}
	f.shared.unshown, f.slicer = unshownAccumulator[T, A, R]{f}, newSlicer(&f.shared.Grid)
	f.marksOnly = rules.Discard && rules.refires() && (rules.HasEarly() || rules.Kind == Session)
	return f
}

func (f *sliceFactory[T, A, R]) include(acc A, event T, at view.Pos) A {
	if f.Add != nil {
		return f.Add(acc, event)
	}
	return f.AddOrdered(acc, event, at)
}

func (f *sliceFactory[T, A, R]) New() Machine {
	return newMachine(f.shared, sliceStore[T, A, R]{slices: paged.New(&f.pool), factory: f})
}

func (f *sliceFactory[T, A, R]) Views(*Machine, *Pane, *view.Views[T]) {}

func (f *sliceFactory[T, A, R]) Reduce(m *Machine, p *Pane, value *R) (ok bool) {
	*value, ok = m.store.(*sliceStore[T, A, R]).reduce(p)
	return ok
}

func (f *sliceFactory[T, A, R]) Blame(*Machine) (none view.Entry[T], ok bool) { return none, false }

func (f *sliceFactory[T, A, R]) Peek(m *Machine) (preview Preview[T, R], ok bool) {
	p, ok := m.upcoming()
	if ok {
		preview.Start, preview.End = p.Start, p.End
		preview.HasValue = f.Reduce(m, &p, &preview.Value)
	}
	return preview, ok
}

func (f *sliceFactory[T, A, R]) Usage() Usage {
	usage := f.shared.usage(f.pool.Bytes() + f.shared.accumulators*int64(unsafe.Sizeof(suffix[A]{})))
	usage.Accumulators = f.pool.Slots() + f.shared.accumulators
	return usage
}

func (f *sliceFactory[T, A, R]) Trim() {
	f.shared.trim()
	f.pool.Trim()
}
