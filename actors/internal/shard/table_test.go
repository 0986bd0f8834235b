package shard

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/oriel-stream/oriel/internal/testing/seeded"
)

// Hashes come from a few values near the table's end, so that probes collide and wrap around.
func TestTheKeyTableAgreesWithAMap(t *testing.T) {
	seeded.Check(t, 200, func(t *rapid.T) {
		got, want := newTable[int](), map[int]uint32{}
		hashOf := func(key int) uint32 { return uint32(key%7 - 4) }
		for step, key := range rapid.SliceOfN(rapid.IntRange(0, 40), 50, 300).Draw(t, "keys") {
			if id, ok := want[key]; ok {
				got.remove(hashOf(key), id)
				delete(want, key)
			} else {
				want[key] = uint32(len(got.keys))
				got.add(key, hashOf(key), want[key])
			}
			for key := range 41 {
				id, found := got.find(key, hashOf(key))
				if wantID, ok := want[key]; found != ok || found && id != wantID || got.count != len(want) {
					t.Fatalf("step %d: key %d gives %d, %t; want %d, %t", step, key, id, found, wantID, ok)
				}
			}
		}
	})
}
