package machine

import (
	"unsafe"

	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// persistentSchedule is how a schedule is saved. encode appends the saved pages that it refers to.
type persistentSchedule interface {
	encode(m *Machine, w *wire.Writer, pages []uint64) []uint64
	decode(m *Machine, r *wire.Reader)
	// coherent reports whether what was decoded, the store included, can come to an end.
	coherent(m *Machine) bool
}

// persistentStore is how a store is saved and measured.
type persistentStore interface {
	encode(w *wire.Writer, pages []uint64) []uint64
	decode(r *wire.Reader)
	sample(sampler Sampler) (room int)
	spill()
	close()
}

// The flags that follow a machine's stamp.
const (
	isReleasing = 1 << iota
	hasPassed
	hasOptional
	allFlags = 1<<iota - 1
)

// Encode writes the machine, and returns the pages that it refers to.
func (m *Machine) Encode(w *wire.Writer) (pages []uint64) {
	passed := m.reached.Seq != 0 || m.optional != nil // only a pane that an event has set off needs it
	w.Pos(m.reached)
	w.Uint(choose[uint64](m.releasing(), isReleasing, 0) | choose[uint64](passed, hasPassed, 0) | choose[uint64](m.optional != nil, hasOptional, 0))
	if w.Bool(m.reader != nil && m.reader.owing) {
		w.Int(m.reader.owed.Start)
		w.Int(m.reader.owed.End)
	}
	if passed {
		w.Int(m.passed)
	}
	if m.optional != nil {
		pages = m.optional.encode(m, w, pages)
	}
	return m.store.encode(w, m.schedule.encode(m, w, pages))
}

// Decode fills a new machine, whose function is fresh. It may read pages.
func (m *Machine) Decode(r *wire.Reader) {
	m.reached, m.passed = r.Pos(), view.MinTime
	flags, owing := r.Uint(), r.Bool()
	r.Require(flags <= allFlags)
	if flags&isReleasing != 0 || owing {
		m.reader = newReader()
		m.reader.releasing, m.reader.owing = flags&isReleasing != 0, owing
		if owing {
			m.reader.owed = view.Bounds{Start: r.Int(), End: r.Int()}
		}
	}
	if flags&hasPassed != 0 {
		m.passed = r.Int()
	}
	if flags&hasOptional != 0 {
		m.ensureOptional().decode(m, r)
	}
	m.schedule.decode(m, r)
	m.store.decode(r)
	r.Require(r.Err == nil && m.schedule.coherent(m))
	if m.shared.needsOptional && !m.Idle() {
		m.ensureOptional()
	}
}

// Spill moves all pages but the last of each sequence to the pager. If the next
// checkpoint will save the key anyway, its pages may be cut differently first.
func (m *Machine) Spill(changed bool) {
	if s, ok := m.store.(interface{ repage() }); ok && changed {
		s.repage()
	}
	m.store.spill()
	if t := m.schedule.tracked(); t != nil {
		t.windows.Spill()
	}
	if m.optional != nil && m.optional.ids != nil {
		m.optional.ids.byPlace.Spill()
	}
}

// Sampler is given a pointer to an accumulator, and how many of the key's it stands for.
type Sampler interface {
	Visit(accumulator any, count int)
}

// Sample shows some of the key's accumulators, and returns how many it has room for in memory.
func (m *Machine) Sample(sampler Sampler) (room int) { return m.store.sample(sampler) }

// Close takes the machine out of its factory's usage. Its saved pages stay.
func (m *Machine) Close() {
	m.store.close()
	if t := m.schedule.tracked(); t != nil {
		t.countUnshown(m.shared, -1)
		t.windows.Close()
	}
	if o := m.optional; o != nil && o.ids != nil {
		o.ids.close(m.shared)
		o.ids = nil
	}
	m.dropOptional()
}

// inPages stands where a few windows have their number, and says that a paged sequence follows.
const inPages = 1 << 62

func (t *timeWindows) encode(s *shared, w *wire.Writer, pages []uint64) []uint64 {
	t.windows.Seal()
	if t.windows.Paged() {
		w.Uint(inPages)
		pages = t.windows.Encode(w, pages)
	} else {
		w.Count(t.windows.Len())
		for _, e := range t.windows.Recent() {
			w.Int(e.TS)
			w.Int(e.TS - e.Value.opening)
			s.encodeState(w, e.Value.state)
		}
	}
	if t.triggers != nil {
		wire.PutList(w, t.triggers.fired.All(), w.Int)
	}
	return pages
}

func (t *timeWindows) decode(s *shared, r *wire.Reader) {
	n := r.Uint()
	if n == inPages {
		n = 0
		t.windows.Decode(r)
	}
	for ; n > 0 && r.Err == nil; n-- {
		e := view.Entry[window]{Pos: view.Pos{TS: r.Int()}}
		e.Value = window{e.TS - r.Int(), s.decodeState(r)}
		t.windows.Insert(&e)
	}
	t.countUnshown(s, 1)
	if t.triggers == nil || r.Err != nil {
		return
	}
	t.resetAlarms(&s.Rules)
	for _, firing := range wire.GetList(r, r.Int) {
		r.Require(t.state(firing) != nil)
		t.triggers.fired.Push(firing)
	}
}

func (s *shared) encodeState(w *wire.Writer, p *paneState) {
	if p == nil {
		return
	}
	w.Count(p.panes)
	w.Count(p.unshown)
	w.Int(p.firstAt)
	w.Int(p.lastAt)
	w.Bool(p.kept)
	w.Bool(p.earlySpent)
	w.Bool(p.lateSpent)
	wire.PutList(w, p.published, func(b view.Bounds) { w.Int(b.Start); w.Int(b.End) })
	s.unshown.encode(w, p)
}

func (s *shared) decodeState(r *wire.Reader) *paneState {
	if !s.refires() {
		return nil
	}
	p := &paneState{
		panes: r.Count(), unshown: r.Count(), firstAt: r.Int(), lastAt: r.Int(), queuedAt: view.MaxTime,
		kept: r.Bool(), earlySpent: r.Bool(), lateSpent: r.Bool(),
		published: wire.GetList(r, func() view.Bounds { return view.Bounds{Start: r.Int(), End: r.Int()} }),
	}
	s.unshown.decode(r, p)
	return p
}

// windowCodec stores the windows of a page.
type windowCodec struct{ shared *shared }

func (c windowCodec) Append(dst []byte, v window) ([]byte, error) {
	w := wire.Writer{Buf: dst}
	c.shared.encodeState(&w, v.state) // first, since neighbours begin alike and share that prefix
	w.Int(v.opening)
	return w.Buf, w.Err
}

func (c windowCodec) Decode(data []byte) (window, error) {
	r := wire.Reader{Buf: data}
	v := window{state: c.shared.decodeState(&r), opening: r.Int()}
	return v, r.End()
}

// pinned reports whether a window must stay in memory: an alarm may point to its
// state, or its unshown events are counted.
func (s *shared) pinned(w *window) bool {
	p := w.state
	return p != nil && p.unshown > 0 && (p.kept || s.HasEarly() || s.Discard)
}

func measureWindow(w *view.Entry[window]) int64 {
	return choose(w.Value.state != nil, int64(unsafe.Sizeof(paneState{})), 0)
}

func (t *timeWindows) countUnshown(s *shared, sign int64) {
	if t.triggers != nil && s.Discard {
		t.windows.InMemory(func(w *view.Entry[window]) { s.countUnshown(w.Value.state, sign) })
	}
}

// countUnshown adds a discarding window's unshown events to the usage, or takes them out.
func (s *shared) countUnshown(p *paneState, sign int64) {
	s.places += sign * int64(len(p.places))
	if p.acc != nil {
		s.accumulators += sign
	}
}
