package paged

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/oriel-stream/oriel/internal/testing/pagetest"
	"github.com/oriel-stream/oriel/internal/testing/seeded"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

type uintCodec struct{}

func (uintCodec) Append(dst []byte, n uint64) ([]byte, error) {
	return binary.AppendUvarint(dst, n), nil
}
func (uintCodec) Decode(data []byte) (uint64, error) { n, _ := binary.Uvarint(data); return n, nil }

// twins is a sequence beside a sorted slice of its places. An entry's value is its arrival.
type twins struct {
	Sequence[uint64]
	sorted   []view.Pos
	arrivals uint64
	random   *rand.Rand
}

func (w *twins) rank(p view.Pos) int {
	i, _ := slices.BinarySearchFunc(w.sorted, p, view.Pos.Compare)
	return i
}

func (w *twins) cursor(rank int) view.Cursor { return w.Forward(w.Begin(), rank) }

func (w *twins) insertRun(t *rapid.T) {
	ts := rapid.Int64Range(-2000, 2000).Draw(t, "from")
	step, spread := rapid.Int64Range(-2, 2).Draw(t, "step"), rapid.SampledFrom([]int64{1, 10, 100, 4000}).Draw(t, "spread")
	together := rapid.SampledFrom([]int{1, 5, 100, 700}).Draw(t, "together")
	var headers []view.Header
	var values []uint64
	for range rapid.SampledFrom([]int{1, 3, 40, PageSize, 700}).Draw(t, "entries") {
		w.arrivals++
		ts += step
		p := view.Pos{TS: ts + w.random.Int64N(spread), Seq: w.arrivals}
		headers, values = append(headers, view.Header{Pos: p}), append(values, p.Seq)
		w.sorted = slices.Insert(w.sorted, w.rank(p), p)
	}
	for group := range slices.Chunk(headers, together) {
		w.InsertAll(group, values, nil)
		values = values[len(group):]
	}
}

func (w *twins) appendRun(t *rapid.T) {
	for range rapid.SampledFrom([]int{1, 40, PageSize}).Draw(t, "entries") {
		w.arrivals++
		p := view.Pos{Seq: w.arrivals}
		if n := len(w.sorted); n > 0 {
			p.TS = w.sorted[n-1].TS + w.random.Int64N(2)
		}
		e := &w.Extend(1)[0]
		*e = view.Entry[uint64]{Pos: p, Value: p.Seq}
		w.Filled(e)
		w.sorted = append(w.sorted, p)
	}
}

func (w *twins) removeRun(t *rapid.T) {
	from := rapid.IntRange(0, len(w.sorted)).Draw(t, "from")
	if rapid.Bool().Draw(t, "counted from the end") {
		from = len(w.sorted) - from
	}
	to := min(from+rapid.SampledFrom([]int{1, 20, 2 * PageSize}).Draw(t, "entries"), len(w.sorted))
	for _, p := range w.sorted[from:to] {
		w.Remove(w.Seek(p))
	}
	w.sorted = slices.Delete(w.sorted, from, to)
}

func (w *twins) drop(t *rapid.T) {
	n, p := rapid.IntRange(0, len(w.sorted)).Draw(t, "entries"), view.Ending
	if n < len(w.sorted) {
		p = w.sorted[n]
	}
	if dropped := w.DropBefore(p); dropped != n {
		t.Fatalf("dropped %d entries, want %d", dropped, n)
	}
	w.sorted = w.sorted[n:]
}

func (w *twins) restore(t *rapid.T) {
	var out wire.Writer
	w.Seal()
	w.Encode(&out, nil)
	w.Close()
	in := wire.Reader{Buf: out.Buf}
	if w.Decode(&in); in.End() != nil {
		t.Fatal(in.Err)
	}
}

func (w *twins) agree(t *rapid.T) {
	var walked []view.Pos
	walk := w.Between(view.Beginning, view.Ending)
	for entries := w.Next(&walk); len(entries) > 0; entries = w.Next(&walk) {
		for _, e := range entries {
			walked = append(walked, view.Pos{TS: e.TS, Seq: e.Value})
		}
	}
	if w.Len() != len(w.sorted) || !slices.Equal(walked, w.sorted) {
		t.Fatalf("size %d with %v, want %v", w.Len(), walked, w.sorted)
	}
	if w.Len() > 0 && w.LastPos() != w.sorted[w.Len()-1] || w.cursor(w.Len()) != w.End() {
		t.Fatal("the end is misplaced")
	}
	// Only a few places are looked up, so that spilled pages mostly stay so.
	for range 2 {
		p := view.Pos{TS: w.random.Int64N(8000) - 3000}
		if w.Len() > 0 && w.random.IntN(2) == 0 {
			p = w.sorted[w.random.IntN(w.Len())]
		}
		c, rank := w.Seek(p), w.rank(p)
		switch found := w.Find(p); {
		case c != w.cursor(rank) || w.Distance(w.Begin(), c) != rank:
			t.Fatalf("seek(%v) = %v, which is not entry %d", p, c, rank)
		case (found == nil) != (rank == w.Len()) || found != nil && found.Pos != w.sorted[rank]:
			t.Fatalf("find(%v) = %v", p, found)
		case rank > 0 && w.At(w.Back(c)).Pos != w.sorted[rank-1]:
			t.Fatalf("back(%v) = %v", c, w.Back(c))
		case w.EndsBefore(p) != (rank == w.Len()):
			t.Fatalf("endsBefore(%v) = %t", p, w.EndsBefore(p))
		case w.SeekBack(0, p.TS) != w.cursor(w.rank(view.Pos{TS: p.TS})):
			t.Fatalf("seekBack(%d) = %v", p.TS, w.SeekBack(0, p.TS))
		case rank < w.Len() && w.FromEnd(w.Len()-rank) != w.sorted[rank] || w.FromEnd(w.Len()+1) != view.Beginning:
			t.Fatalf("fromEnd misplaces entry %d, or the one before the first", rank)
		}
	}
}

func TestASequenceIsASortedSlice(t *testing.T) {
	seeded.Check(t, 150, func(t *rapid.T) {
		pager := pagetest.New()
		w := &twins{random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
		w.pool = &Pool[uint64]{Options: Options[uint64]{Codec: uintCodec{}, Seal: rapid.Bool().Draw(t, "seals")}}
		if rapid.Bool().Draw(t, "measures") {
			w.pool.Measure = func(e *view.Entry[uint64]) int64 { return int64(e.Value) }
		}
		actions := map[string]func(*rapid.T){
			"": w.agree, "insert": w.insertRun, "insert more": w.insertRun, "append": w.appendRun,
			"remove": w.removeRun, "drop": w.drop, "restore": w.restore,
		}
		if rapid.Bool().Draw(t, "has a pager") {
			w.pool.Pager, actions["spill"] = pager, func(*rapid.T) { w.Spill() }
			actions["repage"] = func(*rapid.T) { w.Repage() }
		}
		t.Repeat(actions)
		w.DropBefore(view.Ending)
		w.Close()
		if w.pool.Trim(); w.pool.slots != 0 || w.pool.measured != 0 || len(pager.Pages) != 0 {
			t.Fatalf("%d slots, %d measured bytes and %d saved pages are left", w.pool.slots, w.pool.measured, len(pager.Pages))
		}
	})
}

// An insertion moves entries within one page, so bounded pages make any order
// of arrival linear, and pages that are not nearly empty keep the search short.
func TestNoOrderOfArrivalMakesPagesLongOrMany(t *testing.T) {
	const n = 100 * PageSize
	random := rand.New(rand.NewPCG(1, 2))
	for order, at := range map[string]func(i int64) int64{
		"in order":     func(i int64) int64 { return i },
		"newest first": func(i int64) int64 { return -i },
		"outside in":   func(i int64) int64 { return (n - i) * (i%2*2 - 1) },
		"random":       func(int64) int64 { return random.Int64N(n) },
	} {
		s := New(new(Pool[uint64]))
		for i := range int64(n) {
			s.Insert(&view.Entry[uint64]{Pos: view.Pos{TS: at(i), Seq: uint64(i)}})
		}
		pages, longest := len(s.pages())+1, 0
		for i := range pages {
			longest = max(longest, len(s.entries(i)))
		}
		if s.Len() != n || longest > PageSize || pages > 2*n/PageSize+2 {
			t.Errorf("%s: %d entries in %d pages of up to %d", order, s.Len(), pages, longest)
		}
	}
}

func TestAFlatPoolLetsGoOfTheOriginsOfDroppedEntries(t *testing.T) {
	origin := &view.Origin{ID: "id"}
	for name, add := range map[string]func(*Sequence[uint64]){
		"inserted": func(s *Sequence[uint64]) { s.Insert(&view.Entry[uint64]{Pos: view.Pos{TS: 1, Seq: 1}, Origin: origin}) },
		"decoded":  func(s *Sequence[uint64]) { s.tail = s.pool.adopt([]view.Entry[uint64]{{Origin: origin}}) },
	} {
		s := New(&Pool[uint64]{Options: Options[uint64]{Flat: true}})
		add(&s)
		s.Insert(&view.Entry[uint64]{Pos: view.Pos{TS: 2, Seq: 2}})
		if s.DropBefore(view.Pos{TS: 2}); slices.ContainsFunc(s.tail[:cap(s.tail)], func(e view.Entry[uint64]) bool { return e.Origin != nil }) {
			t.Errorf("an entry that was %s keeps its origin alive", name)
		}
	}
}

// Keys that grow together pass through every size of buffer, and never want the small ones again.
func TestALargePoolKeepsLittleOfWhatItsKeysHaveOutgrown(t *testing.T) {
	const keys, entries = 20_000, 64
	pool := new(Pool[uint64])
	sequences := slices.Repeat([]Sequence[uint64]{New(pool)}, keys)
	for ts := range int64(entries) {
		for i := range sequences {
			sequences[i].Insert(&view.Entry[uint64]{Pos: view.Pos{TS: ts}})
		}
	}
	var used, spare int64
	for i := range sequences {
		used += int64(cap(sequences[i].tail))
	}
	for _, buffer := range slices.Concat(pool.spare[:]...) {
		spare += int64(cap(buffer))
	}
	if pool.Slots() != used || pool.spareSlots != spare {
		t.Errorf("the pool counts %d slots in use and %d spare, of %d and %d", pool.Slots(), pool.spareSlots, used, spare)
	}
	if !pool.large() || spare > used/8 {
		t.Errorf("%d slots are spare beside %d in use", spare, used)
	}
}

func TestASteadyKeyInALargePoolDoesNotGrowAndShrinkByTurns(t *testing.T) {
	for live := int64(4); live < 200; live++ {
		s := New(&Pool[uint64]{slots: largeBytes})
		for ts := range live {
			s.Insert(&view.Entry[uint64]{Pos: view.Pos{TS: ts}})
		}
		s.resizeTail(int(live))
		resizes := 0
		for ts := live; ts < 4*live; ts++ {
			before := cap(s.tail)
			s.Insert(&view.Entry[uint64]{Pos: view.Pos{TS: ts}})
			grown := cap(s.tail)
			if s.DropBefore(view.Pos{TS: ts - live + 1}); grown != before || cap(s.tail) != grown {
				resizes++
			}
		}
		if resizes > 2 {
			t.Errorf("a key with %d entries changed its buffer %d times", live, resizes)
		}
	}
}
