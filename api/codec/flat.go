package codec

import (
	"reflect"
	"unsafe"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/flat"
)

// flatCodec writes the same bytes as the reflective codec, but faster, for a type that has
// a layout. It leaves anything unusual, and so every error, to that codec.
type flatCodec[T any] struct {
	slow   reflective[T]
	layout flat.Layout
}

// fastest returns a codec that does what slow does.
func fastest[T any](slow reflective[T]) api.Codec[T] {
	if layout := flat.LayoutOf(reflect.TypeFor[T]()); layout != nil {
		return &flatCodec[T]{slow, layout}
	}
	return slow
}

func (c *flatCodec[T]) Append(dst []byte, v T) ([]byte, error) {
	if out, ok := c.layout.Append(dst, unsafe.Pointer(&v), c.slow.key); ok {
		return out, nil
	}
	return c.slow.Append(dst, v)
}

func (c *flatCodec[T]) Decode(data []byte) (v T, err error) {
	if c.layout.Read(data, unsafe.Pointer(&v)) {
		return v, nil
	}
	return c.slow.Decode(data)
}

// Layout lets a checkpoint write many values a field at a time. A key's codec gives
// none, since it must look at each value.
func (c *flatCodec[T]) Layout() flat.Layout {
	if c.slow.key {
		return nil
	}
	return c.layout
}
