package main

import (
	"math"
	"math/bits"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/api/codec"
	"github.com/oriel-stream/oriel/internal/wire"
)

// tallyMark is the first byte of a stored tally. No CBOR map starts with it, and as the
// length at the start of an accumulator with separate aggregators it would be -1.
const tallyMark = 1

// tallyCodec writes a tally's numbers one after the other. The default codec
// would take longer over a window than all the rest of a run does.
type tallyCodec struct {
	// cbor reads the first release's tallies.
	cbor api.Codec[tally]
}

func newTallyCodec() tallyCodec { return tallyCodec{must(codec.Default[tally]())} }

func (tallyCodec) Append(dst []byte, t tally) ([]byte, error) {
	w := wire.Writer{Buf: append(dst, tallyMark)}
	w.Bool(t.Partial)
	w.Count(len(t.Fields))
	w.Int(t.Rows)
	for i := range t.Fields {
		f := &t.Fields[i]
		w.Int(f.Count)
		for _, n := range f.extremes() {
			w.Uint(bits.ReverseBytes64(math.Float64bits(*n))) // round numbers end in zeros, so this makes them short
		}
		wire.Put(&w, sums.Codec, f.Sum)
		wire.Put(&w, sums.Codec, f.Inexact)
	}
	return w.Buf, w.Err
}

func (c tallyCodec) Decode(data []byte) (tally, error) {
	if len(data) == 0 || data[0] != tallyMark {
		return c.cbor.Decode(data)
	}
	r := wire.Reader{Buf: data[1:]}
	t := tally{Partial: r.Bool(), Fields: make([]totals, r.Len()), Rows: r.Int()}
	for i := range t.Fields {
		f := &t.Fields[i]
		f.Count = r.Int()
		for _, n := range f.extremes() {
			*n = math.Float64frombits(bits.ReverseBytes64(r.Uint()))
		}
		f.Sum, f.Inexact = wire.Get(&r, sums.Codec), wire.Get(&r, sums.Codec)
	}
	return t, r.End()
}

func (t *totals) extremes() [4]*float64 {
	return [...]*float64{&t.Min, &t.Max, &t.MinResidue, &t.MaxResidue}
}
