// Package flat writes and reads the default codec's CBOR without reflection, for the types that
// most keys, events and accumulators have: scalars, times, and structs of those.
package flat

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/oriel-stream/oriel/internal/serial"
)

// Kind is how a field is encoded. Checkpoints hold these numbers.
type Kind uint8

// The kinds. Int and Uint are of any size.
const (
	Int Kind = iota
	Uint
	Bool
	Float32
	Float64
	String
	Time
	Kinds
)

// Layout is the fields of a type, in the order in which they are written.
type Layout []Field

// Field is one scalar or time inside a value.
type Field struct {
	// Lead is the heads of maps and the names that come before the field's value.
	Lead []byte
	Kind Kind

	offset, size uintptr
	// greatest is the greatest value of an integer.
	greatest uint64
}

// LayoutOf returns the layout of a type, or nil if the type is not flat.
func LayoutOf(t reflect.Type) Layout {
	var l Layout
	if serial.Plain(t) && l.add(t, 0, nil) {
		return l
	}
	return nil
}

// add appends the fields of a value at an offset, and reports whether the value is flat.
func (l *Layout) add(t reflect.Type, offset uintptr, lead []byte) bool {
	f := Field{Lead: lead, offset: offset, size: t.Size()}
	switch t.Kind() {
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		f.Kind, f.greatest = Int, math.MaxInt64>>(64-t.Bits())
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		f.Kind, f.greatest = Uint, math.MaxUint64>>(64-t.Bits())
	case reflect.Bool:
		f.Kind = Bool
	case reflect.Float32:
		f.Kind = Float32
	case reflect.Float64:
		f.Kind = Float64
	case reflect.String:
		f.Kind = String
	case reflect.Struct:
		if t != reflect.TypeFor[time.Time]() {
			return l.addFields(t, offset, lead)
		}
		f.Kind = Time
	default:
		return false
	}
	*l = append(*l, f)
	return true
}

func (l *Layout) addFields(t reflect.Type, offset uintptr, lead []byte) bool {
	fields := slices.Collect(t.Fields())
	for i, f := range fields {
		tag := serial.CBORTag(f)
		if f.Anonymous || !f.IsExported() || tag == "-" || strings.Contains(tag, ",") {
			return false
		}
		fields[i].Name = string(AppendText(nil, cmp.Or(tag, f.Name)))
	}
	slices.SortFunc(fields, func(a, b reflect.StructField) int { return cmp.Compare(a.Name, b.Name) })
	lead = appendHead(lead, majorMap, uint64(len(fields)))
	for _, f := range fields {
		if !l.add(f.Type, offset+f.Offset, append(lead, f.Name...)) {
			return false
		}
		lead = nil
	}
	return len(fields) > 0
}

// Append appends the encoding of a value. It reports false for one that it leaves to reflection,
// which words the errors: a time that has no exact text, or in a key, NaN and -0.
func (l Layout) Append(dst []byte, value unsafe.Pointer, key bool) (_ []byte, ok bool) {
	for i := range l {
		f := &l[i]
		p := unsafe.Add(value, f.offset)
		dst = append(dst, f.Lead...)
		switch f.Kind {
		case String:
			dst = AppendText(dst, *(*string)(p))
		case Time:
			if dst, ok = AppendTime(dst, *(*time.Time)(p)); !ok {
				return nil, false
			}
		default:
			if key && (f.Kind == Float32 && !isPlainKey(float64(*(*float32)(p))) || f.Kind == Float64 && !isPlainKey(*(*float64)(p))) {
				return nil, false
			}
			dst = AppendNumber(dst, f.Kind, f.number(p))
		}
	}
	return dst, true
}

// number returns the bits of a field that is no string or time. An Int's sign is extended.
func (f *Field) number(p unsafe.Pointer) uint64 {
	bits := load(p, f.size)
	if f.Kind == Int && bits > f.greatest {
		return bits | ^f.greatest
	}
	return bits
}

// AppendNumber appends the encoding of a field that is no string or time, given its bits.
func AppendNumber(dst []byte, kind Kind, bits uint64) []byte {
	switch {
	case kind == Bool:
		return append(dst, headFalse+byte(bits&1))
	case kind == Float32:
		return binary.BigEndian.AppendUint32(append(dst, headFloat32), uint32(bits))
	case kind == Float64:
		return binary.BigEndian.AppendUint64(append(dst, headFloat64), bits)
	case kind == Int && bits > math.MaxInt64:
		return appendHead(dst, majorNegative, ^bits) // CBOR stores -1-v
	}
	return appendHead(dst, majorUnsigned, bits)
}

// isPlainKey is false for NaN and -0.
func isPlainKey(f float64) bool { return !math.IsNaN(f) && (f != 0 || !math.Signbit(f)) }

// AppendTime appends the encoding of a time, and reports whether that is exact.
func AppendTime(dst []byte, t time.Time) (_ []byte, exact bool) {
	if t.IsZero() {
		return append(dst, headNull), true
	}
	var room [len(time.RFC3339Nano)]byte
	text, err := t.AppendText(room[:0])
	_, offset := t.Zone()
	return AppendText(dst, text), err == nil && offset%60 == 0
}

// Read fills a value from what Append wrote. It reports false for any other encoding.
func (l Layout) Read(data []byte, value unsafe.Pointer) (ok bool) {
	for i := range l {
		f := &l[i]
		if data, ok = bytes.CutPrefix(data, f.Lead); !ok || len(data) == 0 {
			return false
		}
		if data, ok = f.read(data, unsafe.Add(value, f.offset)); !ok {
			return false
		}
	}
	return len(data) == 0
}

func (f *Field) read(data []byte, p unsafe.Pointer) (rest []byte, ok bool) {
	switch f.Kind {
	case String:
		text, rest, ok := readText(data)
		*(*string)(p) = string(text)
		return rest, ok
	case Time:
		text, rest, ok := readText(data)
		if data[0] == headNull {
			return data[1:], true
		}
		var t time.Time
		ok = ok && t.UnmarshalText(text) == nil
		*(*time.Time)(p) = t
		return rest, ok
	}
	major, bits, rest := readHead(data)
	switch f.Kind {
	case Bool:
		ok, bits = data[0] == headFalse || data[0] == headTrue, bits&1
	case Float32:
		ok = data[0] == headFloat32
	case Float64:
		ok = data[0] == headFloat64
	default:
		negative := f.Kind == Int && major == majorNegative
		if ok = (negative || major == majorUnsigned) && bits <= f.greatest; negative {
			bits = ^bits
		}
	}
	store(p, f.size, bits)
	return rest, ok && major != majorInvalid
}

func load(p unsafe.Pointer, size uintptr) uint64 {
	switch size {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p))
	case 2:
		return uint64(*(*uint16)(p))
	default:
		return uint64(*(*uint8)(p))
	}
}

func store(p unsafe.Pointer, size uintptr, bits uint64) {
	switch size {
	case 8:
		*(*uint64)(p) = bits
	case 4:
		*(*uint32)(p) = uint32(bits)
	case 2:
		*(*uint16)(p) = uint16(bits)
	default:
		*(*uint8)(p) = uint8(bits)
	}
}
