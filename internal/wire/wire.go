// Package wire writes and reads the fields of checkpoint records: varints and
// length-prefixed bytes. Errors stick, so callers check once, at the end.
package wire

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/view"
)

// ErrMalformed means that the bytes are not what a Writer wrote.
var ErrMalformed = errors.New("malformed record")

// Writer appends fields to Buf.
type Writer struct {
	Buf []byte
	Err error
	// The rest is scratch space for PutEntries.
	values  [2][]byte
	numbers []uint64
}

// Uint writes an unsigned number.
func (w *Writer) Uint(n uint64) { w.Buf = binary.AppendUvarint(w.Buf, n) }

// Int writes a signed number.
func (w *Writer) Int(n int64) { w.Buf = binary.AppendVarint(w.Buf, n) }

// Count writes a number that is not negative.
func (w *Writer) Count(n int) { w.Uint(uint64(n)) }

// Bool writes b and returns it.
func (w *Writer) Bool(b bool) bool {
	var n byte
	if b {
		n = 1
	}
	w.Buf = append(w.Buf, n)
	return b
}

// Bytes writes b after its length.
func (w *Writer) Bytes(b []byte) {
	w.Count(len(b))
	w.Buf = append(w.Buf, b...)
}

// Text writes s after its length.
func (w *Writer) Text(s string) {
	w.Count(len(s))
	w.Buf = append(w.Buf, s...)
}

// Put writes a value as Bytes would write its encoding.
func Put[V any](w *Writer, codec api.Codec[V], v V) {
	at := len(w.Buf)
	buf, err := codec.Append(append(w.Buf, 0), v)
	if err != nil {
		w.Err = &EncodeError{view.MinTime, err}
		return
	}
	if n := len(buf) - at - 1; n < 0x80 {
		buf[at] = byte(n)
	} else {
		var prefix [binary.MaxVarintLen64]byte
		buf = slices.Replace(buf, at, at+1, binary.AppendUvarint(prefix[:0], uint64(n))...)
	}
	w.Buf = buf
}

// Reader takes fields from the front of Buf. After an error it gives zeros.
type Reader struct {
	Buf []byte
	Err error
}

// Require fails the reader unless ok.
func (r *Reader) Require(ok bool) {
	if !ok {
		r.fail(ErrMalformed)
	}
}

func (r *Reader) fail(err error) {
	if r.Err == nil {
		r.Err = err
	}
	r.Buf = nil
}

// End returns the first error. Bytes left over are one.
func (r *Reader) End() error {
	r.Require(len(r.Buf) == 0)
	return r.Err
}

// Uint reads an unsigned number.
func (r *Reader) Uint() uint64 {
	n, size := binary.Uvarint(r.Buf)
	if r.Require(size > 0); r.Err != nil {
		return 0
	}
	r.Buf = r.Buf[size:]
	return n
}

// Int reads a signed number.
func (r *Reader) Int() int64 {
	n := r.Uint()
	return int64(n>>1) ^ -int64(n&1)
}

// Count reads a number that is not negative.
func (r *Reader) Count() int {
	n := int(r.Uint())
	r.Require(n >= 0)
	return max(n, 0)
}

// Len reads how many items follow. Each takes a byte at least, so a damaged
// length cannot make the caller allocate or loop without bound.
func (r *Reader) Len() int {
	n := r.Count()
	if r.Require(n <= len(r.Buf)); r.Err != nil {
		return 0
	}
	return n
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Bytes reads bytes, which share memory with Buf.
func (r *Reader) Bytes() []byte {
	n := r.Len()
	b := r.Buf[:n:n]
	r.Buf = r.Buf[n:]
	return b
}

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Get reads what Put wrote.
func Get[V any](r *Reader, codec api.Codec[V]) (v V) {
	data := r.Bytes()
	if r.Err != nil {
		return v
	}
	v, err := codec.Decode(data)
	if err != nil {
		r.fail(err)
	}
	return v
}
