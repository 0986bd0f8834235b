// Package footprint estimates how much memory a value points to.
package footprint

import (
	"math/bits"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"google.golang.org/protobuf/runtime/protoimpl"
)

// A walk is cheap however large the value: it takes a sample of a large collection,
// and stops at a depth that also ends any cycle. A collection of up to sampled
// elements is measured whole. It is likely to be a record, of which one field may
// be most of the size, and a sample of a map is not the same twice.
const (
	sampled  = 64
	maxDepth = 8
	maxSteps = 4096
)

// Beyond returns about how many bytes *ptr refers to, beyond its own size.
func Beyond(ptr any) int64 {
	bytes, _ := Walk(ptr)
	return bytes
}

// Walk is [Beyond], and also returns its cost: how many values it has looked at.
func Walk(ptr any) (bytes int64, steps int) {
	w := walk{steps: maxSteps}
	bytes = w.beyond(reflect.ValueOf(ptr).Elem(), 0)
	return bytes, maxSteps - w.steps
}

// shared reports whether a struct points only to what many values have in common:
// a time to its zone, and a protobuf message to the description of its type.
func shared(t reflect.Type) bool {
	return t == reflect.TypeFor[time.Time]() || t == reflect.TypeFor[protoimpl.MessageState]()
}

type walk struct{ steps int }

func (w *walk) beyond(v reflect.Value, depth int) (size int64) {
	if w.steps--; depth > maxDepth {
		return 0
	}
	switch v.Kind() {
	case reflect.String:
		return int64(v.Len())
	case reflect.Pointer:
		if !v.IsNil() && w.steps > 0 {
			return int64(v.Type().Elem().Size()) + w.beyond(v.Elem(), depth+1)
		}
	case reflect.Interface:
		if !v.IsNil() {
			return int64(v.Elem().Type().Size()) + w.beyond(v.Elem(), depth)
		}
	case reflect.Struct:
		for i := 0; !shared(v.Type()) && i < v.NumField(); i++ {
			size += w.beyond(v.Field(i), depth)
		}
	case reflect.Slice:
		return int64(v.Cap())*int64(v.Type().Elem().Size()) + w.elements(v, depth+1)
	case reflect.Array:
		return w.elements(v, depth)
	case reflect.Map:
		if !v.IsNil() {
			return table(v) + w.entries(v, depth+1)
		}
	default:
	}
	return size
}

func (w *walk) elements(v reflect.Value, depth int) (size int64) {
	if flat(v.Type().Elem()) {
		return 0
	}
	if v.Kind() == reflect.Slice && v.Len() > sampled && w.steps > 0 {
		if parts := partsOf(v.Type().Elem(), 0, nil); !slices.ContainsFunc(parts, part.needsWalk) {
			return w.inPlace(v, parts)
		}
	}
	n, most := 0, min(v.Len(), sampled)
	for ; n < most && w.steps > 0; n++ {
		size += w.beyond(v.Index(n*v.Len()/most), depth)
	}
	return size * int64(v.Len()) / int64(max(n, 1))
}

// inPlace reads a slice's elements without reflection. That affords a
// sample large enough to find the one in hundreds that is large.
func (w *walk) inPlace(v reflect.Value, parts []part) (size int64) {
	const most, perStep = 4096, 4
	base, stride, all := v.UnsafePointer(), int64(v.Type().Elem().Size()), int64(v.Len())
	n := min(all, most)
	for i := range n {
		size += sizeAt(unsafe.Add(base, i*all/n*stride), parts)
	}
	w.steps -= int(n / perStep)
	return size * all / n
}

func (w *walk) entries(v reflect.Value, depth int) (size int64) {
	keys, values, n := !flat(v.Type().Key()), !flat(v.Type().Elem()), 0
	for entry := v.MapRange(); (keys || values) && n < sampled && w.steps > 0 && entry.Next(); n++ {
		if keys {
			size += w.beyond(entry.Key(), depth)
		}
		if values {
			size += w.beyond(entry.Value(), depth)
		}
	}
	return size * int64(v.Len()) / int64(max(n, 1))
}

// table returns the size of a map itself. Its slots come in groups of 8, each
// with a control byte, and past one group they double when 7 in 8 are full.
func table(v reflect.Value) int64 {
	const header, group = 48, 8
	slots := int64(group)
	switch n := v.Len(); {
	case n == 0:
		return header
	case n > group:
		slots = 1 << bits.Len(uint((n-1)*8/7))
	}
	return header + slots*int64(v.Type().Key().Size()+v.Type().Elem().Size()+1)
}
