package footprint_test

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/oriel-stream/oriel/internal/footprint"
)

func TestBeyondCountsWhatAValuePointsTo(t *testing.T) {
	type private struct {
		name  string
		count *int64
	}
	for name, c := range map[string]struct {
		ptr  any
		want int64
	}{
		"a number": {new(int64), 0},
		"nil values": {new(struct {
			A *int
			B any
			C []int
			D map[int]int
		}), 0},
		"a time, whose zone is shared": {new(time.Unix(0, 0).In(time.FixedZone("far", 3600))), 0},
		"a string":                     {new("hello"), 5},
		"unexported fields":            {&private{"hello", new(int64)}, 5 + 8},
		"an interface":                 {new(any(int32(1))), 4},
		"a slice's spare room":         {new(make([]int32, 1, 100)), 400},
		"an array":                     {&[2]string{"ab", "cde"}, 5},
		"a map and its spare room":     {&map[int32]int32{1: 1, 2: 2, 3: 3, 4: 4, 5: 5, 6: 6}, 48 + 8*(8+1)},
	} {
		if got := footprint.Beyond(c.ptr); got != c.want {
			t.Errorf("%s: %d bytes, want %d", name, got, c.want)
		}
	}
}

func TestALongSliceIsScaledUpFromASample(t *testing.T) {
	const n = 100_000
	short, long := slices.Repeat([]string{""}, n), slices.Repeat([]string{"0123456789"}, n)
	if got := footprint.Beyond(&long) - footprint.Beyond(&short); got != 10*n {
		t.Errorf("the texts take %d bytes, want %d", got, 10*n)
	}
}

func TestOneLargeElementIsFoundWhereverItIs(t *testing.T) {
	large := strings.Repeat("x", 500_000)
	for at := range 40 {
		columns, list, fields := make([]string, 40), make([]struct{ N, Text string }, 2000), map[int]any{}
		for i := range columns {
			fields[i] = ""
		}
		sizes := func() [3]int64 {
			return [...]int64{footprint.Beyond(&columns), footprint.Beyond(&list), footprint.Beyond(&fields)}
		}
		before := sizes()
		columns[at], list[at*49].Text, fields[at] = large, large, large
		for i, size := range sizes() {
			if got := size - before[i]; got != int64(len(large)) {
				t.Errorf("collection %d, element %d: counted as %d bytes", i, at, got)
			}
		}
	}
}

// A message gains a pointer to the description of its type when it is first encoded.
func TestAProtobufMessageCountsOnlyItsOwnFields(t *testing.T) {
	message, size := wrapperspb.String("hello"), footprint.Sizer[*wrapperspb.StringValue]()
	if _, err := proto.Marshal(message); err != nil {
		t.Fatal(err)
	}
	if got, want := size(&message), int64(reflect.TypeOf(message).Elem().Size())+5; got != want {
		t.Errorf("%d bytes, want %d", got, want)
	}
}

func TestAMapIsCountedAsTheRuntimeAllocatesIt(t *testing.T) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for _, entries := range []int{0, 1, 8, 9, 14, 15, 100, 5000} {
		maps := make([]map[int]string, 20_000/(entries+1))
		before := heap()
		for i := range maps {
			maps[i] = map[int]string{}
			for key := range entries {
				maps[i][key] = ""
			}
		}
		each := (heap() - before) / float64(len(maps))
		if got := float64(footprint.Beyond(&maps[0])); got < 0.8*each || got > 1.2*each {
			t.Errorf("%d entries: %v bytes, but %.0f on the heap", entries, got, each)
		}
	}
}

func TestACycleEnds(t *testing.T) {
	type node struct{ left, right *node }
	n := new(node)
	n.left, n.right = n, n
	if got := footprint.Beyond(n); got <= 0 || got > 16<<10 {
		t.Errorf("%d bytes", got)
	}
}
