package shard

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/oriel-stream/oriel/internal/testing/seeded"
	"github.com/oriel-stream/oriel/internal/view"
)

func TestDeadlinesComeUpOnceAndInOrderHoweverTheyMove(t *testing.T) {
	seeded.Check(t, 300, func(t *rapid.T) {
		var d deadlines
		want := slices.Repeat([]int64{view.MaxTime}, 5)
		times := rapid.OneOf(rapid.Int64Range(0, 12), rapid.SampledFrom([]int64{view.MinTime, lastDue, view.MaxTime}))
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) {
				id := rapid.IntRange(0, len(want)-1).Draw(t, "key")
				want[id] = times.Draw(t, "due")
				d.set(uint32(id), want[id])
			},
			"flicker": func(*rapid.T) { // leaves enough stale entries for a rebuild
				for range 600 {
					d.set(0, view.MaxTime)
					d.set(0, want[0])
				}
			},
			"fire": func(t *rapid.T) {
				now, first := min(times.Draw(t, "now"), lastDue), slices.Min(want)
				if due := d.due(now); due != (first <= now) {
					t.Fatalf("due at %d is %t, with deadlines %v", now, due, want)
				} else if due {
					id := d.pop()
					if want[id] != first {
						t.Fatalf("key %d came first, of %v", id, want)
					}
					want[id] = view.MaxTime
				}
			},
			"": func(t *rapid.T) {
				if d.next() > slices.Min(want) || d.agenda.Len() > 1100 {
					t.Fatalf("next is %d, with %d entries for %v", d.next(), d.agenda.Len(), want)
				}
			},
		})
	})
}
