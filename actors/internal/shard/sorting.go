package shard

import (
	"slices"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// room readies the delivery for some events, and returns their places.
func (s *Shard[K, T, R]) room(n int) ([]view.Header, []T) {
	events := s.delivery.Events
	if n > cap(events.Headers) {
		events.Headers, events.Values = make([]view.Header, n+n/2), make([]T, n+n/2)
	}
	events.Values, events.Metadata, events.Next = events.Values[:n], events.Metadata[:0], 0
	return events.Headers[:n], events.Values
}

// roomForMetadata is room for metadata, which has no places unless the mail has some.
func (s *Shard[K, T, R]) roomForMetadata(n int) []machine.Metadata {
	events := s.delivery.Events
	if s.mail.described {
		events.Metadata = slices.Grow(events.Metadata, n)[:n]
	}
	return events.Metadata
}

// scatter copies all events into the delivery, by key. It reads the blocks in
// order, which is the fastest way to fetch them from the sender's cache.
func (s *Shard[K, T, R]) scatter() []view.Header {
	m := &s.mail
	headers, values := s.room(m.events)
	// Writes to scattered places wait for memory one after another. Clearing brings it into the cache in one sweep.
	clear(headers)
	clear(values)
	counts := m.counts
	metadata := s.roomForMetadata(m.events)
	for b, block := range m.blocks {
		ids := m.ids[b*message.BlockSize:][:block.Len]
		if m.described {
			for i, id := range ids {
				at := counts[id]
				counts[id], headers[at], values[at], metadata[at] = at+1, block.Headers[i], block.Values[i], block.MetadataAt(i)
			}
			continue
		}
		for i, id := range ids {
			at := counts[id]
			counts[id], headers[at], values[at] = at+1, block.Headers[i%message.BlockSize], block.Values[i%message.BlockSize]
		}
	}
	return headers
}

// gather copies some events out of their blocks into the delivery. No read waits
// for another, so their cache misses overlap.
func (s *Shard[K, T, R]) gather(refs []uint32) []view.Header {
	blocks := s.mail.blocks
	headers, values := s.room(len(refs))
	for i, ref := range refs {
		block := blocks[ref/message.BlockSize]
		headers[i], values[i] = block.Headers[ref%message.BlockSize], block.Values[ref%message.BlockSize]
	}
	metadata := s.roomForMetadata(len(refs))
	for i := range metadata {
		metadata[i] = blocks[refs[i]/message.BlockSize].MetadataAt(int(refs[i] % message.BlockSize))
	}
	return headers
}
