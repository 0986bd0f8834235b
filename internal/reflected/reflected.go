// Package reflected has the steps of reflection that several packages take.
package reflected

import "reflect"

// Addressable returns a copy of v that has an address.
func Addressable(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

// Unlocked returns an addressable value so that it can be read and set, even if it is an unexported field.
func Unlocked(v reflect.Value) reflect.Value {
	return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
}

// IsNil reports whether an interface is nil, or holds a nil pointer or function.
func IsNil(value any) bool {
	v := reflect.ValueOf(value)
	return value == nil || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Func) && v.IsNil()
}
