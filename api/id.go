package api

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/oriel-stream/oriel/internal/reflected"
)

// ID returns a name for the result that is unique in its stream and the same
// on replay, so that a sink can drop repeats. The key is written by value, so
// keys must not be or hold pointers.
func (r Result[K, R]) ID() string {
	start := ""
	if !r.Start.IsZero() {
		start = r.Start.UTC().Format(time.RFC3339Nano)
	}
	id := fmt.Sprintf("%s/%s/%s/%s/%d/%d",
		keyText(r.Key), start, r.End.UTC().Format(time.RFC3339Nano), r.Pane.Timing, r.Pane.Index, r.Arrival)
	if r.Pane.Timing == Timer {
		id += "/" + strconv.Quote(r.Pane.Timer)
	}
	if r.Pane.Partial {
		id += "/partial"
	}
	if r.Pane.Generation > 0 {
		id += "/" + strconv.Itoa(r.Pane.Generation)
	}
	return id
}

// keyText is %#v, except where that would write two keys alike.
func keyText[K comparable](key K) string {
	t := reflect.TypeFor[K]()
	if kind := t.Kind(); kind != reflect.Struct && kind != reflect.Array && kind != reflect.Interface {
		return fmt.Sprintf("%#v", key)
	}
	var w keyWriter
	held := key
	v := reflect.ValueOf(&held).Elem()
	if t.Kind() == reflect.Interface && !v.IsNil() {
		v = reflected.Addressable(v.Elem())
	}
	w.write(v, true)
	text := w.String()
	if !w.needed {
		text = fmt.Sprintf("%#v", key)
	}
	if t.Kind() == reflect.Interface {
		text = fmt.Sprintf("%T(%s)", key, text) // 1 and 1.0 are two keys
	}
	return text
}

// keyWriter writes what %#v leaves out: the types of the values in interfaces,
// and the offsets of times.
type keyWriter struct {
	strings.Builder
	// needed is true if the key has such a value.
	needed bool
}

// write takes an addressable value. exported is false inside an unexported field, where fmt calls no method.
func (w *keyWriter) write(v reflect.Value, exported bool) {
	t, at := v.Type(), unsafe.Pointer(v.UnsafeAddr())
	v = reflected.Unlocked(v)
	switch kind, timeType := t.Kind(), reflect.TypeFor[time.Time](); {
	case kind == reflect.Struct && t.ConvertibleTo(timeType):
		w.writeTime(*(*time.Time)(at), exported && t == timeType)
	case kind == reflect.Struct:
		w.WriteString(t.String() + "{")
		for i := range t.NumField() {
			w.write(v.Field(i), exported && t.Field(i).IsExported())
			w.WriteByte(',')
		}
		w.WriteByte('}')
	case kind == reflect.Array:
		w.WriteByte('[')
		for i := range v.Len() {
			w.write(v.Index(i), exported)
			w.WriteByte(',')
		}
		w.WriteByte(']')
	case kind == reflect.Interface && !v.IsNil():
		held := v.Elem().Type()
		// A literal of one of these types says what it is.
		plain := held == reflect.TypeFor[string]() || held == reflect.TypeFor[int]() || held == reflect.TypeFor[bool]()
		w.needed = w.needed || !plain
		w.WriteString(held.String() + "(")
		w.write(reflected.Addressable(v.Elem()), exported)
		w.WriteByte(')')
	default:
		fmt.Fprintf(w, "%#v", v.Interface())
	}
}

// writeTime writes the instant and the zone. asDate is true if fmt would write the
// time as a call of time.Date, which is enough for UTC, and for local time unless the hour repeats.
func (w *keyWriter) writeTime(t time.Time, asDate bool) {
	repeats := func(shift time.Duration) bool {
		_, offset := t.Zone()
		_, other := t.Add(shift).Zone()
		twin := t.Add(time.Duration(offset-other) * time.Second)
		return offset != other && twin.Format(time.DateTime) == t.Format(time.DateTime)
	}
	enough := t.Location() == time.UTC || asDate && t.Location() == time.Local && !repeats(-24*time.Hour) && !repeats(24*time.Hour)
	w.needed = w.needed || !enough
	fmt.Fprintf(w, "%s %q", t.Format("2006-01-02T15:04:05.999999999Z07:00:00"), t.Location())
}
