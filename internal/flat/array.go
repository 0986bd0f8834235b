package flat

import (
	"time"
	"unsafe"
)

// Array is values of one flat type that lie Stride bytes apart. It lets code that has no
// type parameter read one field of all of them.
type Array struct {
	First  unsafe.Pointer
	Stride uintptr
}

func (a Array) at(f *Field, i int) unsafe.Pointer {
	return unsafe.Add(a.First, uintptr(i)*a.Stride+f.offset)
}

// Numbers fills a list with the bits of a field that is no string or time, as [AppendNumber] takes them.
func (a Array) Numbers(f *Field, into []uint64) {
	field := *f // a copy stays in registers
	for i := range into {
		into[i] = field.number(a.at(&field, i))
	}
}

// String returns a String field of one value.
func (a Array) String(f *Field, i int) string { return *(*string)(a.at(f, i)) }

// Time returns a Time field of one value.
func (a Array) Time(f *Field, i int) time.Time { return *(*time.Time)(a.at(f, i)) }
