package codec

import (
	"bytes"
	"reflect"
	"unsafe"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/serial"
)

// ForAccumulator adapts one of this package's codecs to values that start as
// zero() gives them, not as Go's zero. A stream does this to the codec of each
// fold and aggregate, so call it only for the parts of a codec of your own.
// Any other codec is returned as it is.
//
// A field that the bytes lack, since it is new or is never stored, decodes as
// zero() has it. In an element of a slice or map, that is the element of zero()
// at the same index or key, if there is one. What was saved comes back as it
// was: a 0 stays 0, and a deleted entry stays deleted.
//
// With [Default], every field is written, whatever its omitempty or omitzero
// tag. [JSON] and [Proto] leave out empty fields, and cannot tell them from new
// ones. Such a field decodes as empty, and a map is not nil if zero()'s is not.
func ForAccumulator[A any](c api.Codec[A], zero func() A) api.Codec[A] {
	if zero == nil {
		return c
	}
	t := reflect.TypeFor[A]()
	switch c.(type) {
	case reflective[A], *flatCodec[A]:
		if serial.IsMessage(t) {
			return protoAccumulator[A]{c, zero}
		}
		if serial.CBOR.HasFields(t) {
			return defaultAccumulator[A]{c, zero}
		}
	case jsonCodec[A]:
		if serial.JSON.HasFields(t) {
			return jsonAccumulator[A]{c, zero}
		}
	case interface{ protobuf() }:
		return protoAccumulator[A]{c, zero}
	}
	return c
}

// everyField marks an accumulator that was written with no field left out, which
// those in checkpoints of format 1 were not. It is the tag that says only "this
// is CBOR" (RFC 8949, section 3.4.6), so any decoder passes over it.
var everyField = []byte{0xd9, 0xd9, 0xf7}

type defaultAccumulator[A any] struct {
	plain api.Codec[A]
	zero  func() A
}

func (c defaultAccumulator[A]) Append(dst []byte, acc A) (out []byte, err error) {
	out = append(dst, everyField...)
	if f, ok := c.plain.(*flatCodec[A]); ok { // its types have no tag that leaves a field out
		out, err = f.Append(out, acc)
	} else {
		out, err = appendEveryField(out, acc)
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

// appendEveryField is apart so that only its own copy of acc moves to the heap.
func appendEveryField[A any](dst []byte, acc A) ([]byte, error) {
	return serial.AppendEveryField(dst, &acc)
}

func (c defaultAccumulator[A]) Decode(data []byte) (acc A, err error) {
	data, marked := bytes.CutPrefix(data, everyField)
	if f, ok := c.plain.(*flatCodec[A]); ok && f.layout.Read(data, unsafe.Pointer(&acc)) {
		return acc, nil // it has found every field
	}
	return decodeAndFill(c.plain, serial.CBOR, c.zero(), data, marked)
}

func decodeAndFill[A any](c api.Codec[A], encoding *serial.Encoding, initial A, data []byte, everyField bool) (A, error) {
	acc, err := c.Decode(data)
	if err == nil {
		err = encoding.Fill(&acc, &initial, data, everyField)
	}
	return acc, err
}

type jsonAccumulator[A any] struct {
	api.Codec[A]
	zero func() A
}

func (c jsonAccumulator[A]) Decode(data []byte) (A, error) {
	return decodeAndFill(c.Codec, serial.JSON, c.zero(), data, false)
}

type protoAccumulator[A any] struct {
	api.Codec[A]
	zero func() A
}

func (c protoAccumulator[A]) Decode(data []byte) (A, error) {
	acc, err := c.Codec.Decode(data)
	if err == nil {
		serial.KeepEmpty(&acc, new(c.zero()))
	}
	return acc, err
}
