package plan

import (
	"reflect"
	"slices"
	"strings"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/api/codec"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/serial"
	"github.com/oriel-stream/oriel/internal/view"
)

// aggregates is the path of package aggregate, which this one cannot import.
const aggregates = "github.com/oriel-stream/oriel/windowing/aggregate"

// AccumulatorTrial returns a [Plan.TryAccumulator]. given is the codec that came
// with the reducer, if any, and name is the aggregator's.
func AccumulatorTrial[T, A, R any](r machine.Reducer[T, A, R], given api.Codec[A], name string) func([]byte, T) ([]byte, error) {
	if zero, ok := attempt(r.Zero); ok && builtIn(given, name) && !mayFail(reflect.TypeFor[A](), reflect.ValueOf(&zero).Elem(), nil) {
		return nil
	}
	return func(dst []byte, event T) ([]byte, error) {
		acc, ok := attempt(func() A {
			if r.AddOrdered != nil {
				return r.AddOrdered(r.Zero(), event, view.Pos{})
			}
			return r.Add(r.Zero(), event)
		})
		if !ok {
			return dst, nil
		}
		return r.Codec.Append(dst, acc)
	}
}

// attempt reports false if f panics. That is the key's failure, which its window meets and retries.
func attempt[A any](f func() A) (acc A, ok bool) {
	defer func() { ok = recover() == nil }()
	return f(), true
}

// builtIn reports whether an accumulator is written wholly by the default codec and
// package aggregate, whose failures its type can tell. Any other codec may refuse any value.
func builtIn[A any](given api.Codec[A], name string) bool {
	standard, _ := codec.Default[A]()
	return given == nil || reflect.TypeOf(given) == reflect.TypeOf(standard) ||
		reflect.TypeOf(given).PkgPath() == aggregates && !strings.Contains(name, "custom")
}

// mayFail reports whether a type holds one that encodes itself, or can have a cycle.
// sample, if valid, shows what its interfaces hold, as those of boxed accumulators do
// from the start. within is the types that lead to it.
func mayFail(t reflect.Type, sample reflect.Value, within []reflect.Type) bool {
	if serial.EncodesItself(t) {
		return t.PkgPath() != aggregates // whose marshalers write only numbers
	}
	if slices.Contains(within, t) {
		return true
	}
	within = append(within, t)
	var none reflect.Value
	switch t.Kind() {
	case reflect.Interface:
		return !sample.IsValid() || sample.IsNil() || mayFail(sample.Elem().Type(), sample.Elem(), within)
	case reflect.Pointer:
		if sample.IsValid() {
			sample = sample.Elem()
		}
		return mayFail(t.Elem(), sample, within)
	case reflect.Map:
		return mayFail(t.Key(), none, within) || mayFail(t.Elem(), none, within)
	case reflect.Slice, reflect.Array:
		if !sample.IsValid() || sample.Len() == 0 {
			return mayFail(t.Elem(), none, within)
		}
		for _, item := range sample.Seq2() {
			if mayFail(t.Elem(), item, within) {
				return true
			}
		}
	case reflect.Struct:
		for i := range t.NumField() {
			field := none
			if sample.IsValid() {
				field = sample.Field(i)
			}
			if f := t.Field(i); f.Tag.Get("cbor") != "-" && mayFail(f.Type, field, within) {
				return true
			}
		}
	}
	return false
}
