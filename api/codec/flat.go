package codec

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

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/serial"
)

// flat writes the same bytes as the reflective codec, for the types that most
// keys, events and accumulators have: scalars, times, and structs of those. It
// leaves anything unusual, and so every error, to that codec.
type flat[T any] struct {
	slow    reflective[T]
	scalars layout
}

// layout is the scalars of a type, in the order in which they are written.
type layout []scalar

// scalar is one value inside a T.
type scalar struct {
	// lead is the heads of maps and the field names that come before the value.
	lead   []byte
	offset uintptr
	// kind is Struct for a time, and Int or Uint for all integers.
	kind     reflect.Kind
	size     uintptr
	greatest uint64
}

// fastest returns a codec that does what slow does.
func fastest[T any](slow reflective[T]) api.Codec[T] {
	c := &flat[T]{slow: slow}
	if t := reflect.TypeFor[T](); serial.Plain(t) && c.scalars.add(t, 0, nil) {
		return c
	}
	return slow
}

// add appends the scalars of a value at an offset, and reports whether the value is made only of scalars.
func (l *layout) add(t reflect.Type, offset uintptr, lead []byte) bool {
	s := scalar{lead: lead, offset: offset, kind: t.Kind(), size: t.Size()}
	switch t.Kind() {
	case reflect.String, reflect.Bool, reflect.Float32, reflect.Float64:
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		s.kind, s.greatest = reflect.Int, math.MaxInt64>>(64-t.Bits())
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		s.kind, s.greatest = reflect.Uint, math.MaxUint64>>(64-t.Bits())
	case reflect.Struct:
		if t != reflect.TypeFor[time.Time]() {
			return l.addFields(t, offset, lead)
		}
	default:
		return false
	}
	*l = append(*l, s)
	return true
}

func (l *layout) addFields(t reflect.Type, offset uintptr, lead []byte) bool {
	fields := slices.Collect(t.Fields())
	for i, f := range fields {
		tag := serial.CBORTag(f)
		if f.Anonymous || !f.IsExported() || tag == "-" || strings.Contains(tag, ",") {
			return false
		}
		fields[i].Name = string(appendText(nil, cmp.Or(tag, f.Name)))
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

func (c *flat[T]) Append(dst []byte, v T) ([]byte, error) {
	if out, ok := appendScalars(dst, c.scalars, unsafe.Pointer(&v), c.slow.key); ok {
		return out, nil
	}
	return c.slow.Append(dst, v)
}

func (c *flat[T]) Decode(data []byte) (v T, err error) {
	if readScalars(data, c.scalars, unsafe.Pointer(&v)) {
		return v, nil
	}
	return c.slow.Decode(data)
}

func appendScalars(dst []byte, scalars layout, base unsafe.Pointer, key bool) (_ []byte, ok bool) {
	for i := range scalars {
		s := &scalars[i]
		p := unsafe.Add(base, s.offset)
		dst = append(dst, s.lead...)
		switch s.kind {
		case reflect.Int, reflect.Uint:
			if bits := load(p, s.size); bits > s.greatest { // the sign bit is set, and CBOR stores -1-v
				dst = appendHead(dst, majorNegative, ^bits&s.greatest)
			} else {
				dst = appendHead(dst, majorUnsigned, bits)
			}
		case reflect.String:
			dst = appendText(dst, *(*string)(p))
		case reflect.Bool:
			dst = append(dst, headFalse+*(*byte)(p))
		case reflect.Float32:
			if key && !isPlainKey(float64(*(*float32)(p))) {
				return nil, false
			}
			dst = binary.BigEndian.AppendUint32(append(dst, headFloat32), *(*uint32)(p))
		case reflect.Float64:
			if key && !isPlainKey(*(*float64)(p)) {
				return nil, false
			}
			dst = binary.BigEndian.AppendUint64(append(dst, headFloat64), *(*uint64)(p))
		default:
			if dst, ok = appendTime(dst, *(*time.Time)(p)); !ok {
				return nil, false
			}
		}
	}
	return dst, true
}

// isPlainKey is false for NaN and -0.
func isPlainKey(f float64) bool { return !math.IsNaN(f) && (f != 0 || !math.Signbit(f)) }

func appendTime(dst []byte, t time.Time) (_ []byte, ok bool) {
	if t.IsZero() {
		return append(dst, headNull), true
	}
	var room [len(time.RFC3339Nano)]byte
	text, err := t.AppendText(room[:0])
	_, offset := t.Zone()
	return append(appendHead(dst, majorText, uint64(len(text))), text...), err == nil && offset%60 == 0
}

func readScalars(data []byte, scalars layout, base unsafe.Pointer) (ok bool) {
	for i := range scalars {
		s := &scalars[i]
		if data, ok = bytes.CutPrefix(data, s.lead); !ok || len(data) == 0 {
			return false
		}
		if data, ok = s.read(data, unsafe.Add(base, s.offset)); !ok {
			return false
		}
	}
	return len(data) == 0
}

func (s *scalar) read(data []byte, p unsafe.Pointer) (rest []byte, ok bool) {
	switch s.kind {
	case reflect.String:
		text, rest, ok := readText(data)
		*(*string)(p) = string(text)
		return rest, ok
	case reflect.Struct:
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
	switch s.kind {
	case reflect.Bool:
		ok, bits = data[0] == headFalse || data[0] == headTrue, bits&1
	case reflect.Float32:
		ok = data[0] == headFloat32
	case reflect.Float64:
		ok = data[0] == headFloat64
	default:
		negative := s.kind == reflect.Int && major == majorNegative
		if ok = (negative || major == majorUnsigned) && bits <= s.greatest; negative {
			bits = ^bits
		}
	}
	store(p, s.size, bits)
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
