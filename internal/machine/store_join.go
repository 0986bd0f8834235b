package machine

import (
	"encoding/binary"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/paged"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// Pairing is how a join pairs the events of its two sides.
type Pairing struct {
	// A right event matches a left one if it is from From to To after it. With
	// AsOf, only the latest such event does.
	From, To int64
	AsOf     bool
	// Outer says for each side whether its events are published if they have no partner.
	Outer [2]bool
}

// The sides of a join.
const (
	left = iota
	right
)

// Joiner is the part of a join that knows the types of its sides.
type Joiner[T, R any] struct {
	IsRight func(*T) bool
	// Pair writes a result. Either event may be nil.
	Pair func(result *R, left, right *T)
}

// sided is an event in a join's store.
type sided[T any] struct {
	event T
	// tie counts the earlier events of its side that have its time. Unlike its arrival
	// number, that does not depend on how the sides interleave, so results' IDs use it.
	tie uint32
	// paired is true once an event of an outer side has had a partner.
	paired bool
}

// joinStore keeps a history for each side, so that finding partners passes over no other event.
type joinStore[T any] struct {
	sides   [2]paged.Sequence[sided[T]]
	shared  *shared
	isRight func(*T) bool
	// pair is the events of the pane that was last described.
	pair [2]*T
	// located is false if events may have moved since the schedule last pointed to some.
	located bool
}

func (s *joinStore[T]) sideOf(run *Run, i int) int { return s.side(&valuesOf[T](run)[i]) }

func (s *joinStore[T]) side(event *T) int { return choose(s.isRight(event), right, left) }

func (s *joinStore[T]) add(run *Run, i int, _ int64) bool {
	if s.full() {
		return false
	}
	event := &valuesOf[T](run)[i]
	s.insert(s.side(event), run.Headers[i].Pos, event)
	return true
}

func (s *joinStore[T]) full() bool { return s.len() >= s.shared.MaxKeyEvents }

// insert stores an event on its side, and returns its entry.
func (s *joinStore[T]) insert(side int, p view.Pos, event *T) *view.Entry[sided[T]] {
	events := &s.sides[side]
	e, before := events.Open(p)
	if before == nil && events.Paged() {
		before = s.lastBefore(events, p)
	}
	e.Origin, e.Value.event, e.Value.tie, e.Value.paired = nil, *event, 0, false
	if before != nil && before.TS == p.TS {
		e.Value.tie = before.Value.tie + 1
	}
	events.Filled(e)
	s.shared.events++
	return e
}

func (s *joinStore[T]) notePaired(side int, p view.Pos) {
	s.sides[side].Mutable(s.sides[side].Seek(p)).Value.paired = true
}

// lastBefore returns the last of a side's events before a place, or nil.
func (s *joinStore[T]) lastBefore(events *paged.Sequence[sided[T]], p view.Pos) *view.Entry[sided[T]] {
	if at := events.Seek(p); at != events.Begin() {
		return events.At(events.Back(at))
	}
	return nil
}

func (s *joinStore[T]) first(side int) *view.Entry[sided[T]] { return s.sides[side].First() }

func (s *joinStore[T]) dropBefore(side int, p view.Pos) {
	s.shared.events -= int64(s.sides[side].DropBefore(p))
}

// describe makes p the pane of two events, either of which may be nil. Its bounds are left to the caller.
func (s *joinStore[T]) describe(p *Pane, l, r *view.Entry[sided[T]]) {
	const tieBits, kindBits = 31, 2
	var kind, ties uint64
	s.pair = [2]*T{}
	if l != nil {
		s.pair[left], ties = &l.Value.event, uint64(l.Value.tie)
	}
	if r != nil {
		s.pair[right] = &r.Value.event
	}
	switch {
	case s.shared.Pairing.AsOf:
	case l == nil:
		kind, ties = 3, uint64(r.Value.tie)
	case r == nil:
		kind = 2
	default:
		kind, ties = choose[uint64](l.TS > r.TS, 1, 0), ties|uint64(r.Value.tie)<<tieBits
	}
	p.action, p.emits, p.Arrival = fireOnTime, true, ties<<kindBits|kind
}

func (s *joinStore[T]) addAll(run *Run, end int, anchor int64) {
	for ; run.Next < end && s.add(run, run.Next, anchor); run.Next++ {
	}
}

func (s *joinStore[T]) firstFrom(t int64) int64 {
	first := view.MaxTime
	for side := range s.sides {
		if e := s.sides[side].Find(view.Pos{TS: t}); e != nil {
			first = min(first, e.TS)
		}
	}
	return first
}

// evict has nothing to do: each side has a floor of its own, so the schedule drops its events.
func (s *joinStore[T]) evict(view.Pos) {}

func (s *joinStore[T]) events() history { return nil }

func (s *joinStore[T]) len() int { return s.sides[left].Len() + s.sides[right].Len() }

func (s *joinStore[T]) warm() int64 { return s.sides[left].Warm() + s.sides[right].Warm() }

func (s *joinStore[T]) sample(Sampler) (room int) { return 0 }

func (s *joinStore[T]) spill() {
	s.located = false
	s.sides[left].Spill()
	s.sides[right].Spill()
}

func (s *joinStore[T]) close() {
	s.shared.events -= int64(s.len())
	s.sides[left].Close()
	s.sides[right].Close()
}

func (s *joinStore[T]) encode(w *wire.Writer, pages []uint64) []uint64 {
	return s.sides[right].Encode(w, s.sides[left].Encode(w, pages))
}

func (s *joinStore[T]) decode(r *wire.Reader) {
	s.sides[left].Decode(r)
	s.sides[right].Decode(r)
	s.shared.events += int64(s.len())
}

type sidedCodec[T any] struct{ events api.Codec[T] }

func (c sidedCodec[T]) Append(dst []byte, v sided[T]) ([]byte, error) {
	return c.events.Append(binary.AppendUvarint(dst, uint64(v.tie)<<1|choose[uint64](v.paired, 1, 0)), v.event)
}

func (c sidedCodec[T]) Decode(data []byte) (v sided[T], err error) {
	head, n := binary.Uvarint(data)
	if n <= 0 {
		return v, wire.ErrMalformed
	}
	v.tie, v.paired = uint32(head>>1), head&1 != 0
	v.event, err = c.events.Decode(data[n:])
	return v, err
}

// joinFactory makes machines that pair the events of two sides.
type joinFactory[T, R any] struct {
	Joiner[T, R]
	shared *shared
	sides  [2]sideRules
	pool   paged.Pool[sided[T]]
}

// NewJoinFactory returns the factory of a join's machines.
func NewJoinFactory[T, R any](rules Rules, storage Storage[T], joiner Joiner[T, R]) Factory[T, R] {
	f := &joinFactory[T, R]{Joiner: joiner, shared: newShared(rules, storage.Pager), sides: rules.Pairing.bySide()}
	f.pool.Options = paged.Options[sided[T]]{Codec: sidedCodec[T]{storage.Codec}, Pager: storage.Pager}
	if storage.Measure != nil {
		var scratch view.Entry[T]
		f.pool.Measure = func(e *view.Entry[sided[T]]) int64 {
			scratch.Value = e.Value.event
			return storage.Measure(&scratch)
		}
	}
	return f
}

func (f *joinFactory[T, R]) New() Machine {
	s := &joinStore[T]{sides: [2]paged.Sequence[sided[T]]{paged.New(&f.pool), paged.New(&f.pool)}, shared: f.shared, isRight: f.IsRight}
	m := Machine{shared: f.shared, store: s, reached: view.Beginning}
	if f.shared.Pairing.AsOf {
		m.schedule = &asOfSchedule[T]{store: s}
	} else {
		m.schedule = &intervalSchedule[T]{store: s, sides: &f.sides, judged: [2]view.Pos{view.Beginning, view.Beginning}, dropsFrom: view.MinTime}
	}
	return m
}

func (f *joinFactory[T, R]) Reduce(m *Machine, _ *Pane, value *R) bool {
	s := m.store.(*joinStore[T])
	f.Pair(value, s.pair[left], s.pair[right])
	s.pair = [2]*T{}
	return true
}

func (f *joinFactory[T, R]) Views(*Machine, *Pane, *view.Views[T]) {}

func (f *joinFactory[T, R]) Blame(*Machine) (none view.Entry[T], ok bool) { return none, false }

func (f *joinFactory[T, R]) Peek(*Machine) (none Preview[T, R], ok bool) { return none, false }

func (f *joinFactory[T, R]) Usage() Usage { return f.shared.usage(f.pool.Bytes()) }

func (f *joinFactory[T, R]) Trim() {
	f.shared.trim()
	f.pool.Trim()
}

// windowless is the part of a schedule that a join has no use for.
type windowless struct{}

func (windowless) upcoming(*Machine, *Pane) bool { return false }

func (windowless) warm() int64 { return 0 }

func (windowless) tracked() *timeWindows { return nil }

func (windowless) coherent(m *Machine) bool {
	return m.store.firstFrom(view.MaxTime-m.shared.Margin()+1) == view.MaxTime
}
