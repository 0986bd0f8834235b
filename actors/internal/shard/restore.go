package shard

import (
	"bytes"
	"fmt"

	"github.com/oriel-stream/oriel/internal/format"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
)

// Set is all of a stream's shards, as they restore a checkpoint before they are spawned.
type Set[K comparable] struct {
	Shards []*Shard[K]
	// Canonical, unless it is nil, is applied to each key as it is to those of events.
	Canonical func(K) K
}

// route decodes a key. It refuses one that now has other bytes, since its records would not be found again.
func (set *Set[K]) route(encoded []byte) (s *Shard[K], key K, hash uint32, err error) {
	first := set.Shards[0]
	codec := first.env.KeyCodec
	if key, err = codec.Decode(encoded); err != nil {
		return nil, key, 0, fmt.Errorf("%w: a key does not decode: %w", checkpoint.ErrMismatch, err)
	}
	same := key
	if again, err := codec.Append(nil, key); err != nil || !bytes.Equal(again, encoded) || key != same {
		return nil, key, 0, fmt.Errorf("%w: a key does not encode as it was saved, so its type or codec has changed", checkpoint.ErrMismatch)
	}
	if set.Canonical != nil {
		key = set.Canonical(key)
	}
	index, hash := first.router.Route(key)
	return set.Shards[index], key, hash, nil
}

// AdoptWindows takes on a key, which starts out cold. The caller passes check the
// key's state, or nil to have that read from the store.
func (set *Set[K]) AdoptWindows(encoded []byte, header format.Header) (check func(state []byte) error, err error) {
	s, key, hash, err := set.route(encoded)
	if err != nil {
		return nil, err
	}
	id := s.keys.add(key, hash)
	s.ledger.Adopt(id, header)
	return func(state []byte) (err error) {
		if state == nil {
			if state, err = s.ledger.Read(id); err != nil {
				return err
			}
		}
		due, clockDue, err := s.env.Check(state)
		if err != nil {
			return fmt.Errorf("%w: a window does not decode: %w", checkpoint.ErrMismatch, err)
		}
		s.byWatermark.set(id, due)
		s.byClock.set(id, clockDue)
		return nil
	}, nil
}

// AdoptState takes on a key's context state.
func (set *Set[K]) AdoptState(encoded []byte, values map[string][]byte) error {
	s, key, _, err := set.route(encoded)
	if err == nil {
		s.env.States.Restore(key, values)
	}
	return err
}

// AdoptDrained takes on the spans in which drains have dropped a key's windows.
func (set *Set[K]) AdoptDrained(encoded []byte, spans []view.Bounds) error {
	s, key, _, err := set.route(encoded)
	if err == nil {
		s.env.Drained.Restore(key, spans)
	}
	return err
}

// AdoptPages notes that all pages so far may belong to the checkpoint, but for some orphans.
func (set *Set[K]) AdoptPages(orphans []uint64) {
	for _, s := range set.Shards {
		s.ledger.Pager.Restored(orphans)
		orphans = nil
	}
}

// Resume sets the time at which the shards start.
func (set *Set[K]) Resume(at machine.Moment, history format.History) {
	for _, s := range set.Shards {
		s.latest, s.delivery.Now, s.env.Drained.History = at, at, history
	}
}

// BeginReshape has the keys that are adopted from now on read as a former job's.
func (set *Set[K]) BeginReshape(former *machine.Former, wholeFrom int64) error {
	former.WholeBefore = wholeFrom
	for _, s := range set.Shards {
		if err := s.env.BeginReshape(former); err != nil {
			return err
		}
	}
	return nil
}

// reshape gives each key its new windows, before the shard takes any message. They
// count as changed, so the next checkpoint replaces the former job's in one commit.
func (s *Shard[K]) reshape() {
	for id := range uint32(len(s.keys.windows)) {
		if !s.env.Running() {
			return
		}
		s.open(id).Reshape(s.ledger.Load(id), s.latest)
		s.deliver(id, 0)
	}
	s.env.EndReshape()
}
