// Package timekey makes equal times in keys compare equal.
//
// Go's == tells two times apart by their monotonic readings and the addresses of
// their zones, which neither a result's ID nor its reader can see. So each time in
// a key loses that reading, and gets the one zone of its name and offset.
package timekey

import (
	"reflect"
	"sync"
	"time"
	"unsafe"

	"github.com/oriel-stream/oriel/internal/reflected"
)

// zones has a *time.Location for each zone.
var zones sync.Map

type zone struct {
	name   string
	offset int
}

var timeType = reflect.TypeFor[time.Time]()

// Canonical returns the function that does so to a key, or nil if a K can hold no time.
func Canonical[K comparable]() func(K) K {
	if !mayHoldTime(reflect.TypeFor[K]()) {
		return nil
	}
	return func(key K) K {
		canonicalize(reflect.ValueOf(&key).Elem())
		return key
	}
}

func mayHoldTime(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Interface:
		return true
	case reflect.Array:
		return mayHoldTime(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if t.ConvertibleTo(timeType) || mayHoldTime(field.Type) {
				return true
			}
		}
	default:
	}
	return false
}

// canonicalize changes an addressable value, unexported fields included.
func canonicalize(v reflect.Value) {
	at := unsafe.Pointer(v.UnsafeAddr())
	v = reflected.Unlocked(v)
	switch kind := v.Kind(); {
	case kind == reflect.Struct && v.Type().ConvertibleTo(timeType):
		*(*time.Time)(at) = canonicalTime(*(*time.Time)(at))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			canonicalize(v.Field(i))
		}
	case kind == reflect.Array:
		for i := range v.Len() {
			canonicalize(v.Index(i))
		}
	case kind == reflect.Interface && !v.IsNil() && mayHoldTime(v.Elem().Type()):
		held := reflected.Addressable(v.Elem())
		canonicalize(held)
		v.Set(held)
	}
}

func canonicalTime(t time.Time) time.Time {
	t = t.Round(0)
	location := t.Location()
	if location == time.UTC || location == time.Local {
		return t
	}
	_, offset := t.Zone()
	first, _ := zones.LoadOrStore(zone{location.String(), offset}, location)
	if same := t.In(first.(*time.Location)); same.Format("-070000") == t.Format("-070000") {
		return same
	}
	return t // another zone has the name, and the offset only at other times
}
