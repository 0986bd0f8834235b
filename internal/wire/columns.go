package wire

import (
	"slices"
	"time"
	"unsafe"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/flat"
	"github.com/oriel-stream/oriel/internal/view"
)

// Entries of a flat type are written a field at a time, which takes a fraction of the time
// and the bytes. Columns are only a way to compress what the codec would write: the reader
// puts each entry's encoding together again and gives it to the codec. So a type can gain and
// lose fields, or change its codec, exactly as it can with rows.
const (
	// inColumns is added to the count of such entries. No list has so many.
	inColumns = 1 << 10
	// minColumn is the fewest entries that make up for the description of each column.
	minColumn = 8
)

// columnar is the default codec of a flat type.
type columnar interface{ Layout() flat.Layout }

// head is the part of every [view.Entry] that comes before its value.
type head struct {
	view.Pos
	Origin *view.Origin
}

// These do not compile unless an entry begins as a head does.
var (
	_ [unsafe.Offsetof(head{}.Pos)]byte    = [unsafe.Offsetof(view.Entry[byte]{}.Pos)]byte{}
	_ [unsafe.Offsetof(head{}.Origin)]byte = [unsafe.Offsetof(view.Entry[byte]{}.Origin)]byte{}
	_ [unsafe.Sizeof(head{})]byte          = [unsafe.Offsetof(view.Entry[byte]{}.Value)]byte{}
)

// table is a list of entries without its type.
type table struct {
	heads  unsafe.Pointer
	values flat.Array
	n      int
}

func tableOf[V any](entries []view.Entry[V]) table {
	first := &entries[0]
	return table{unsafe.Pointer(first), flat.Array{First: unsafe.Pointer(&first.Value), Stride: unsafe.Sizeof(*first)}, len(entries)}
}

func (t *table) head(i int) *head { return (*head)(unsafe.Add(t.heads, uintptr(i)*t.values.Stride)) }

// putColumns writes entries, or nothing if one has a time that only the codec can judge.
func (w *Writer) putColumns(layout flat.Layout, t table) bool {
	start := len(w.Buf)
	w.numbers = slices.Grow(w.numbers[:0], 3*t.n)
	a, b, c := w.numbers[:t.n], w.numbers[t.n:2*t.n], w.numbers[2*t.n:3*t.n]
	described := false
	for i := range a {
		h := t.head(i)
		a[i], b[i], described = uint64(h.TS), h.Seq, described || h.Origin != nil
	}
	w.Count(inColumns + t.n)
	w.putPacked(a)
	w.putPacked(b)
	w.Count(len(layout))
	for i := range layout {
		f := &layout[i]
		w.Bytes(f.Lead)
		w.Count(int(f.Kind))
		switch f.Kind {
		case flat.String:
			w.putStrings(t.values, f, a, b)
		case flat.Time:
			if !w.putTimes(t.values, f, a, b, c) {
				w.Buf = w.Buf[:start]
				return false
			}
		default:
			t.values.Numbers(f, a)
			w.putPacked(a)
		}
	}
	if w.Bool(described) {
		var previous *view.Origin
		for i := range t.n {
			origin := t.head(i).Origin
			from := originCode(origin, previous)
			w.Count(from)
			w.putOrigin(from, origin)
			previous = origin
		}
	}
	return true
}

// putStrings writes what each string adds to the prefix that it shares with the one before.
func (w *Writer) putStrings(values flat.Array, f *flat.Field, shared, added []uint64) {
	previous, text := "", w.values[0][:0]
	for i := range shared {
		s := values.String(f, i)
		n := sharedPrefix(bytesOf(s), bytesOf(previous))
		shared[i], added[i], text, previous = uint64(n), uint64(len(s)-n), append(text, s[n:]...), s
	}
	w.putPacked(shared)
	w.putPacked(added)
	w.Bytes(text)
	w.values[0] = text
}

func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Between these seconds since 1970, a time has a year of 1 to 9999 in any zone.
const firstSecond, lastSecond = -62135596800 + 2*day, 253402300800 - 2*day

const day = 24 * 60 * 60

// putTimes reports whether each time is sure to have an exact encoding.
func (w *Writer) putTimes(values flat.Array, f *flat.Field, seconds, nanos, offsets []uint64) bool {
	for i := range seconds {
		t := values.Time(f, i)
		second := t.Unix()
		_, offset := t.Zone()
		if !t.IsZero() && (second < firstSecond || second > lastSecond || offset%60 != 0 || max(offset, -offset) >= day) {
			return false
		}
		seconds[i], nanos[i], offsets[i] = uint64(second), uint64(t.Nanosecond()), uint64(offset)
	}
	w.putPacked(seconds)
	w.putPacked(nanos)
	w.putPacked(offsets)
	return true
}

// column gives the encodings of one field, entry by entry.
type column struct {
	lead    []byte
	kind    flat.Kind
	a, b, c packed
	// A string's column has the last one, and the text that is still to be added.
	last, text []byte
	// A time's has the last one's zone.
	zone   *time.Location
	offset int
}

func (r *Reader) column(n int) column {
	c := column{lead: r.Bytes(), zone: time.UTC}
	kind := r.Count()
	r.Require(kind < int(flat.Kinds))
	switch c.kind, c.a = flat.Kind(kind), r.packed(n); c.kind {
	case flat.String:
		c.b, c.text = r.packed(n), r.Bytes()
	case flat.Time:
		c.b, c.c = r.packed(n), r.packed(n)
	}
	return c
}

// appendNext appends the field's part of the next entry's encoding.
func (c *column) appendNext(dst []byte) (_ []byte, ok bool) {
	dst = append(dst, c.lead...)
	switch c.kind {
	case flat.String:
		shared, added := c.a.next(), c.b.next()
		if shared > uint64(len(c.last)) || added > uint64(len(c.text)) {
			return nil, false
		}
		c.last, c.text = append(c.last[:shared], c.text[:added]...), c.text[added:]
		return flat.AppendText(dst, c.last), true
	case flat.Time:
		if offset := int(c.c.next()); offset != c.offset {
			c.zone, c.offset = time.FixedZone("", offset), offset
		}
		return flat.AppendTime(dst, time.Unix(int64(c.a.next()), int64(c.b.next())).In(c.zone))
	}
	return flat.AppendNumber(dst, c.kind, c.a.next()), true
}

// getColumns fills entries from what putColumns wrote after their count.
func getColumns[V any](r *Reader, codec api.Codec[V], entries []view.Entry[V]) {
	r.columns(tableOf(entries), func(i int, encoding []byte) (err error) {
		entries[i].Value, err = codec.Decode(encoding)
		return err
	})
}

func (r *Reader) columns(t table, decode func(i int, encoding []byte) error) {
	times, arrivals := r.packed(t.n), r.packed(t.n)
	columns := GetList(r, func() column { return r.column(t.n) })
	described := r.Bool()
	var encoding []byte
	var origin *view.Origin
	for i := 0; i < t.n && r.Err == nil; i++ {
		if described {
			origin = r.origin(r.Count(), origin)
		}
		h, ok := t.head(i), true
		h.TS, h.Seq, h.Origin = int64(times.next()), arrivals.next(), origin
		encoding = encoding[:0]
		for j := 0; j < len(columns) && ok; j++ {
			encoding, ok = columns[j].appendNext(encoding)
		}
		if r.Require(ok); r.Err == nil {
			if err := decode(i, encoding); err != nil {
				r.fail(err)
			}
		}
	}
}
