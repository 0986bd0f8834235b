package wire_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/api/codec"
	"github.com/oriel-stream/oriel/internal/testing/seeded"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// reading is flat, and has a field of each kind.
type reading struct {
	Small int8
	Large int64
	Count uint64
	Port  uint16
	Valid bool
	Ratio float32
	Place struct {
		Name string `cbor:"n"`
		Lat  float64
	}
	At time.Time
}

const pageSize = 256

func defaultCodec[T any](t interface{ Fatal(...any) }) api.Codec[T] {
	c, err := codec.Default[T]()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func encode[T any](c api.Codec[T], entries []view.Entry[T]) ([]byte, error) {
	w := wire.Writer{}
	wire.PutEntries(&w, c, entries)
	return w.Buf, w.Err
}

func decode[T any](c api.Codec[T], data []byte) ([]view.Entry[T], error) {
	r := wire.Reader{Buf: data}
	entries := wire.GetEntries(&r, c, pageSize)
	return entries, r.End()
}

// inRows hides that a codec's type is flat.
type inRows[T any] struct{ api.Codec[T] }

// steps draws numbers that lie whole units apart, and need any number of bits.
func steps(t *rapid.T, name string) *rapid.Generator[uint64] {
	base, width := rapid.Uint64().Draw(t, name), rapid.IntRange(0, 64).Draw(t, name+" bits")
	unit := rapid.SampledFrom([]uint64{1, 1e3, 1e6, 1e9}).Draw(t, name+" unit")
	return rapid.Map(rapid.Uint64Max(1<<width-1), func(n uint64) uint64 { return base + n*unit })
}

func drawReadings(t *rapid.T, times *rapid.Generator[time.Time]) []view.Entry[reading] {
	ts, seq, large, count := steps(t, "time"), steps(t, "arrival"), steps(t, "large"), steps(t, "count")
	origins := []*view.Origin{nil, {}, {Input: "in", ID: "7", Properties: map[string]string{"a": "1"}}}
	origins = origins[:rapid.IntRange(1, len(origins)).Draw(t, "origins")]
	entries := make([]view.Entry[reading], rapid.SampledFrom([]int{1, 7, 8, 9, 33, 65}).Draw(t, "entries"))
	for i := range entries {
		v := reading{
			Small: rapid.Int8().Draw(t, "small"), Large: int64(large.Draw(t, "large")), Count: count.Draw(t, "count"),
			Port: rapid.Uint16().Draw(t, "port"), Valid: rapid.Bool().Draw(t, "valid"),
			Ratio: math.Float32frombits(rapid.Uint32().Draw(t, "ratio")), At: times.Draw(t, "at"),
		}
		v.Place.Name = strings.Repeat("x", rapid.IntRange(0, 30).Draw(t, "prefix")) + string(rapid.SliceOfN(rapid.Byte(), 0, 3).Draw(t, "rest"))
		v.Place.Lat = rapid.SampledFrom([]float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(-1), 52.5}).Draw(t, "lat")
		place := view.Pos{TS: int64(ts.Draw(t, "ts")), Seq: seq.Draw(t, "seq")}
		entries[i] = view.Entry[reading]{Pos: place, Origin: rapid.SampledFrom(origins).Draw(t, "origin"), Value: v}
	}
	return entries
}

func timesIn(offsets ...int) *rapid.Generator[time.Time] {
	return rapid.OneOf(rapid.Just(time.Time{}), rapid.Custom(func(t *rapid.T) time.Time {
		zone := time.FixedZone("zone", rapid.SampledFrom(offsets).Draw(t, "offset"))
		return time.Unix(rapid.Int64Range(-6e10, 2e11).Draw(t, "second"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanos")).In(zone)
	}))
}

func TestColumnsGiveTheCodecExactlyWhatRowsDo(t *testing.T) {
	c := defaultCodec[reading](t)
	usual := timesIn(0, 3600, -5*3600-1800)
	edges := rapid.SampledFrom([]time.Time{
		time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 23, 0, 0, 0, time.UTC), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC),
		time.Date(9999, 12, 31, 23, 0, 0, 0, time.UTC).In(time.FixedZone("", 7200)), time.Time{}.In(time.FixedZone("", 61)),
	})
	seeded.Check(t, 300, func(t *rapid.T) {
		times := rapid.SampledFrom([]*rapid.Generator[time.Time]{usual, usual, timesIn(0, 61, 24*3600), edges}).Draw(t, "times")
		entries := drawReadings(t, times)
		rows, wantErr := encode(inRows[reading]{c}, entries)
		columns, err := encode(c, entries)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("columns: %v; rows: %v", err, wantErr)
		}
		if err != nil {
			return
		}
		want, wantErr := decode(textCodec{}, rows)
		got, err := decode(textCodec{}, columns)
		if diff := cmp.Diff(want, got); errors.Join(err, wantErr) != nil || diff != "" {
			t.Fatalf("%v (-rows +columns):\n%s", errors.Join(err, wantErr), diff)
		}
	})
}

func TestDamagedColumnsAreReadOrRefused(t *testing.T) {
	c := defaultCodec[reading](t)
	seeded.Check(t, 100, func(t *rapid.T) {
		data, err := encode(c, drawReadings(t, timesIn(0, 3600)))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := decode(textCodec{}, data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")]); !errors.Is(err, wire.ErrMalformed) {
			t.Fatalf("cut short: %v", err)
		}
		for range 20 {
			at := rapid.IntRange(0, len(data)-1).Draw(t, "at")
			was := data[at]
			data[at] = rapid.Byte().Draw(t, "byte")
			if _, err := decode(textCodec{}, data); err != nil && !errors.Is(err, wire.ErrMalformed) {
				t.Fatal(err)
			}
			data[at] = was
		}
	})
}

type sale struct {
	Shop  string
	At    time.Time
	Cents int64
}

func pageOfSales() []view.Entry[sale] {
	entries := make([]view.Entry[sale], pageSize)
	for i := range entries {
		at := time.UnixMilli(1.7e12 + int64(50*i+i*i%40)).UTC()
		entries[i] = view.Entry[sale]{Pos: view.Pos{TS: at.UnixNano(), Seq: uint64(1000*i + i*i%900)}, Value: sale{"north", at, int64(i * i % 1000)}}
	}
	return entries
}

func TestAPageOfOneKeysEventsTakesAFewBytesEach(t *testing.T) {
	data, err := encode(defaultCodec[sale](t), pageOfSales())
	if err != nil || len(data) > 7*pageSize {
		t.Errorf("%d bytes for %d events: %v", len(data), pageSize, err)
	}
}

func TestColumnsOpenAfterTheirTypeHasChanged(t *testing.T) {
	type later struct {
		Cents int32
		Items []string
		Shop  string
	}
	saved := pageOfSales()
	data, err := encode(defaultCodec[sale](t), saved)
	got, readErr := decode(defaultCodec[later](t), data)
	if err := errors.Join(err, readErr); err != nil || len(got) != len(saved) {
		t.Fatal(len(got), err)
	}
	for i, e := range saved {
		if diff := cmp.Diff(view.Entry[later]{Pos: e.Pos, Value: later{Cents: int32(e.Value.Cents), Shop: "north"}}, got[i]); diff != "" {
			t.Fatalf("entry %d (-want +got):\n%s", i, diff)
		}
	}
	if _, err := decode(defaultCodec[struct{ Shop int }](t), data); err == nil {
		t.Error("a string was read as a number")
	}
}
