package wire

import (
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/view"
)

// Pos writes a place.
func (w *Writer) Pos(p view.Pos) {
	w.Int(p.TS)
	w.Uint(p.Seq)
}

// Pos reads a place.
func (r *Reader) Pos() view.Pos { return view.Pos{TS: r.Int(), Seq: r.Uint()} }

// PutList writes a list's length, and then each item.
func PutList[E any](w *Writer, items []E, put func(E)) {
	w.Count(len(items))
	for _, item := range items {
		put(item)
	}
}

// GetList reads what PutList wrote. An empty list is nil.
func GetList[E any](r *Reader, get func() E) (items []E) {
	for n := r.Len(); n > 0 && r.Err == nil; n-- {
		items = append(items, get())
	}
	return items
}

// PutMap writes a map in the order of its keys.
func PutMap[V any](w *Writer, m map[string]V, put func(V)) {
	PutList(w, slices.Sorted(maps.Keys(m)), func(name string) {
		w.Text(name)
		put(m[name])
	})
}

// GetMap reads what PutMap wrote. An empty map is nil.
func GetMap[V any](r *Reader, get func() V) (m map[string]V) {
	for n := r.Len(); n > 0 && r.Err == nil; n-- {
		if m == nil {
			m = map[string]V{}
		}
		name := r.Text()
		m[name] = get()
	}
	return m
}

// What an entry says of its origin, in the low bits of a number.
const (
	noOrigin = iota
	ownOrigin
	sameOrigin
	originBits = 2
)

// EncodeError is a value that its codec could not encode.
type EncodeError struct {
	// TS is the time of its entry, or view.MinTime if it is in none.
	TS  int64
	Err error
}

func (e *EncodeError) Error() string {
	if e.TS == view.MinTime {
		return e.Err.Error()
	}
	return "at " + view.Time(e.TS).Format(time.RFC3339Nano) + ": " + e.Err.Error()
}

func (e *EncodeError) Unwrap() error { return e.Err }

func originCode(origin, previous *view.Origin) int {
	switch origin {
	case nil:
		return noOrigin
	case previous:
		return sameOrigin
	}
	return ownOrigin
}

// putOrigin writes what must follow an origin's code.
func (w *Writer) putOrigin(code int, origin *view.Origin) {
	if code == ownOrigin {
		w.Text(origin.Input)
		w.Text(origin.ID)
		PutMap(w, origin.Properties, w.Text)
	}
}

func (r *Reader) origin(code int, previous *view.Origin) *view.Origin {
	switch code {
	case noOrigin:
		return nil
	case ownOrigin:
		return &view.Origin{Input: r.Text(), ID: r.Text(), Properties: GetMap(r, r.Text)}
	}
	r.Require(previous != nil)
	return previous
}

// PutEntries writes up to a page of entries, in columns if it can.
//
// Otherwise it writes each as its difference from the one before. Events of one key begin
// alike, so leaving out what they share halves their size, at a tenth of the cost of compressing them.
func PutEntries[V any](w *Writer, codec api.Codec[V], entries []view.Entry[V]) {
	if c, ok := codec.(columnar); ok && len(entries) >= minColumn && c.Layout() != nil && w.putColumns(c.Layout(), tableOf(entries)) {
		return
	}
	buf, value, previous := binary.AppendUvarint(w.Buf, uint64(len(entries))), w.values[0], w.values[1][:0]
	var at view.Pos
	var origin *view.Origin
	for i := range entries {
		e := &entries[i]
		var err error
		if value, err = codec.Append(value[:0], e.Value); err != nil {
			w.Err = &EncodeError{e.TS, err}
			return
		}
		shared, from := sharedPrefix(value, previous), originCode(e.Origin, origin)
		buf = binary.AppendUvarint(buf, uint64(e.TS-at.TS))
		buf = binary.AppendVarint(buf, int64(e.Seq-at.Seq))
		buf = binary.AppendUvarint(buf, uint64(shared<<originBits|from))
		buf = append(binary.AppendUvarint(buf, uint64(len(value)-shared)), value[shared:]...)
		if from == ownOrigin {
			w.Buf = buf
			w.putOrigin(from, e.Origin)
			buf = w.Buf
		}
		at, origin, value, previous = e.Pos, e.Origin, previous, value
	}
	w.Buf, w.values = buf, [2][]byte{value, previous}
}

func sharedPrefix(a, b []byte) (n int) {
	limit := min(len(a), len(b))
	for ; n+8 <= limit; n += 8 {
		if differing := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differing != 0 {
			return n + bits.TrailingZeros64(differing)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

// GetEntries reads what PutEntries wrote. More than most are an error, so a
// damaged count cannot make it allocate much.
func GetEntries[V any](r *Reader, codec api.Codec[V], most int) []view.Entry[V] {
	n := r.Count()
	inRows := n <= inColumns
	if !inRows {
		n -= inColumns
	}
	if r.Require(n <= most); r.Err != nil {
		return nil
	}
	entries := make([]view.Entry[V], n)
	if !inRows {
		getColumns(r, codec, entries)
		return entries
	}
	var at view.Pos
	var origin *view.Origin
	var value []byte
	for i := range entries {
		at.TS += int64(r.Uint())
		at.Seq += uint64(r.Int())
		head, rest := r.Count(), r.Bytes()
		shared := head >> originBits
		origin = r.origin(head&(1<<originBits-1), origin)
		if r.Require(shared <= len(value)); r.Err != nil {
			break
		}
		value = append(value[:shared], rest...)
		decoded, err := codec.Decode(value)
		if err != nil {
			r.fail(err)
			break
		}
		entries[i] = view.Entry[V]{Pos: at, Origin: origin, Value: decoded}
	}
	return entries
}
