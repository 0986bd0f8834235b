package shard

import (
	"fmt"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/actors/internal/state"
	"github.com/oriel-stream/oriel/actors/internal/window"
	"github.com/oriel-stream/oriel/internal/format"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// load gives a cold key its window again.
func (s *Shard[K]) load(id uint32) *window.Window[K] {
	w := s.open(id)
	w.Decode(s.ledger.Load(id))
	return w
}

// AppendKey implements [state.Keys].
func (s *Shard[K]) AppendKey(dst []byte, id uint32) []byte {
	return s.appendKey(dst, s.keys.table.keys[id])
}

func (s *Shard[K]) appendKey(dst []byte, key K) []byte {
	dst, err := s.env.KeyCodec.Append(dst, key)
	if err != nil {
		fault.MustCode(fmt.Sprintf("encode the key %#v", key), err)
	}
	return dst
}

// EncodeWindow implements [state.Keys].
func (s *Shard[K]) EncodeWindow(w *wire.Writer, id uint32) format.Header {
	return s.keys.windows[id].Encode(w)
}

// snapshot encodes all that has changed since the last one.
func (s *Shard[K]) snapshot() message.Snapshot {
	var changes state.Changes
	var encoded []byte
	s.env.States.Save(func(key K, values map[string][]byte) {
		encoded = s.appendKey(encoded[:0], key)
		changes.SetState(encoded, values)
	})
	dropped := s.env.Drained.Save(s.latest.Watermark, s.holds, func(key K, spans []view.Bounds) {
		encoded = s.appendKey(encoded[:0], key)
		changes.SetDrained(encoded, spans)
	})
	snapshot := s.ledger.Snapshot(&changes)
	snapshot.States, snapshot.DrainedKeys, snapshot.Dropped = s.env.States.Len(), s.env.Drained.Len(), dropped
	return snapshot
}

func (s *Shard[K]) holds(key K) bool {
	_, hash := s.router.Route(key)
	_, ok := s.keys.table.find(key, hash)
	return ok
}
