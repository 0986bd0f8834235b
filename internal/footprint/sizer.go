package footprint

import (
	"reflect"
	"slices"
	"unsafe"
)

// Sizer returns a function like [Beyond] that is cheap enough for every event.
// It reads strings and flat slices in place, and walks only what else there is.
func Sizer[V any]() func(*V) int64 {
	parts := partsOf(reflect.TypeFor[V](), 0, nil)
	return func(v *V) int64 { return sizeAt(unsafe.Pointer(v), parts) }
}

// part is a field that points to something.
type part struct {
	offset uintptr
	kind   reflect.Kind
	// element is the size of a flat slice's elements. Any other field has its type.
	element int64
	walked  reflect.Type
}

func (p part) needsWalk() bool { return p.walked != nil }

func partsOf(t reflect.Type, offset uintptr, parts []part) []part {
	switch kind := t.Kind(); {
	case flat(t):
	case kind == reflect.Struct:
		for field := range t.Fields() {
			parts = partsOf(field.Type, offset+field.Offset, parts)
		}
	case kind == reflect.String:
		parts = append(parts, part{offset: offset, kind: kind})
	case kind == reflect.Slice && flat(t.Elem()):
		parts = append(parts, part{offset: offset, kind: kind, element: int64(t.Elem().Size())})
	default:
		parts = append(parts, part{offset: offset, walked: t})
	}
	return parts
}

// Whole reports whether a V is made of numbers alone, so that a copy shares nothing with it.
func Whole[V any]() bool { return whole(reflect.TypeFor[V]()) }

func whole(t reflect.Type) bool {
	switch kind := t.Kind(); kind {
	case reflect.Array:
		return whole(t.Elem())
	case reflect.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return !whole(f.Type) })
	default:
		return kind <= reflect.Complex128
	}
}

// flat reports whether a value of the type points to nothing that counts.
func flat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.String, reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map:
		return false
	case reflect.Array:
		return flat(t.Elem())
	case reflect.Struct:
		for i := 0; !shared(t) && i < t.NumField(); i++ {
			if !flat(t.Field(i).Type) {
				return false
			}
		}
	default:
	}
	return true
}

func sizeAt(base unsafe.Pointer, parts []part) (size int64) {
	for _, p := range parts {
		switch at := unsafe.Add(base, p.offset); p.kind {
		case reflect.String:
			size += int64(len(*(*string)(at)))
		case reflect.Slice:
			size += int64(cap(*(*[]struct{})(at))) * p.element
		default:
			w := walk{steps: maxSteps}
			size += w.beyond(reflect.NewAt(p.walked, at).Elem(), 0)
		}
	}
	return size
}
