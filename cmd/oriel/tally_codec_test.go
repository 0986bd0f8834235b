package main

import (
	"bytes"
	"math"
	"reflect"
	"testing"

	"github.com/oriel-stream/oriel/api/codec"
)

// someTallies has a value in every field of a tally, and some with none.
func someTallies() []tally {
	var large, mixed totals
	large.add(1<<60, 3)
	large.add(-(1 << 61), -5)
	for _, n := range []float64{0.1, -2.5, math.MaxFloat64 / 4, math.SmallestNonzeroFloat64} {
		mixed.add(n, 0)
	}
	return []tally{tallyOf(0).Zero(), tallyOf(2).Zero(), {Rows: math.MaxInt64, Fields: []totals{large, {}, mixed}, Partial: true}}
}

func TestATallyComesBackFromItsOwnBytesAndFromCBOR(t *testing.T) {
	own := newTallyCodec()
	for _, want := range someTallies() {
		for name, write := range map[string]func([]byte, tally) ([]byte, error){"own": own.Append, "CBOR": must(codec.Default[tally]()).Append} {
			data, err := write([]byte("x"), want)
			check(t, err)
			if got, err := own.Decode(data[1:]); err != nil || data[0] != 'x' || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v and %v, want %+v", name, got, err, want)
			}
		}
	}
}

func TestATallyOfTheWrongLengthIsRefused(t *testing.T) {
	c := newTallyCodec()
	for _, whole := range someTallies() {
		data, err := c.Append(nil, whole)
		check(t, err)
		padded := append(data, 0)
		for n := range len(padded) + 1 {
			if _, err := c.Decode(padded[:n]); (err == nil) != (n == len(data)) {
				t.Errorf("%d bytes of %d: error %v", n, len(data), err)
			}
		}
	}
}

// The bytes are in checkpoints, so they must not change.
func TestTheBytesOfATally(t *testing.T) {
	one := tally{Rows: 3, Fields: make([]totals, 1)}
	one.Fields[0].add(2, 0)
	want := []byte{tallyMark, 0, 1, 6, 2, 0x40, 0x40, 0, 0}
	want = append(append(want, 17, 2, 0x40), make([]byte, 15)...)
	want = append(append(want, 17), make([]byte, 17)...)
	if got, err := newTallyCodec().Append(nil, one); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %x and %v, want %x", got, err, want)
	}
}
