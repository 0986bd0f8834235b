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
		events.Headers, events.Values = make([]view.Header, n+n/8), make([]T, n+n/8)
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

// scatter copies some blocks' events into the delivery, by key. base is the place of the first among
// the mail's. It reads the blocks in order, which is the fastest way to fetch them from the sender's cache.
func (s *Shard[K, T, R]) scatter(blocks []*message.Block[K, T], base uint32) []view.Header {
	events := 0
	for _, block := range blocks {
		events += block.Len
	}
	headers, values := s.room(events)
	// Writes to scattered places wait for memory one after another. Clearing brings it into the cache in one sweep.
	clear(headers)
	clear(values)
	counts, metadata := s.mail.counts, s.roomForMetadata(events)
	for _, block := range blocks {
		if len(metadata) == 0 {
			scatterPlain(block, counts, base, headers, values)
			continue
		}
		for i, id := range block.Tags[:block.Len] {
			at := counts[id] - base
			counts[id]++
			headers[at], values[at], metadata[at] = block.Headers[i], block.Values[i], block.MetadataAt(i)
		}
	}
	return headers
}

// scatterPlain is the usual case, in a function of its own so that its variables fit in registers.
func scatterPlain[K comparable, T any](block *message.Block[K, T], counts []uint32, base uint32, headers []view.Header, values []T) {
	values = values[:len(headers)]
	for i, id := range block.Tags[:block.Len] {
		at := counts[id]
		counts[id] = at + 1
		headers[at-base] = block.Headers[i]
		values[at-base] = block.Values[i]
	}
}
