package machine

import (
	"runtime"
	"testing"
	"weak"

	"github.com/oriel-stream/oriel/internal/view"
)

// No estimate counts what a function points to, but it is memory all the same.
func TestAnEvictedEventKeepsNothingAliveThroughAFunction(t *testing.T) {
	factory := newEventFactory[func(), int](Rules{Kind: Trailing, Length: 1, MaxKeyEvents: 10}, Storage[func()]{})
	store, held := factory.newStore(), new([64]byte)
	alive := weak.Make(held)
	store.history.Insert(&view.Entry[func()]{Pos: view.Pos{TS: 1, Seq: 1}, Value: func() { held[0]++ }})
	store.history.Insert(&view.Entry[func()]{Pos: view.Pos{TS: 2, Seq: 2}})
	store.evict(view.Pos{TS: 2})
	if runtime.GC(); alive.Value() != nil || store.len() != 1 {
		t.Error("the evicted event's function is still there")
	}
}

func TestAKeptListKeepsNoOtherEventsResultsAlive(t *testing.T) {
	results := []*[64]byte{new([64]byte), new([64]byte), new([64]byte), new([64]byte)}
	values, other := make([][]*[64]byte, 2), weak.Make(results[3])
	Lists[*[64]byte]()(values, results)
	kept := values[0]
	clear(results)
	clear(values)
	if runtime.GC(); other.Value() != nil || len(kept) != 2 || kept[1] == nil {
		t.Errorf("the first event's list is %v, and the second's last result %v", kept, other.Value())
	}
}
