package shard

import (
	"slices"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// Sorter turns mail into the runs that windows take. It is the only part of a shard that is compiled for each type of event.
type Sorter[K comparable] interface {
	// scatter copies some blocks' events to the places that counts has for their keys, less base.
	scatter(blocks []*message.Block[K], counts []uint32, base uint32, described bool) *machine.Run
	// inPlace returns a block's events where they are, and alone a copy of an asked event.
	inPlace(block *message.Block[K]) *machine.Run
	alone(asked *message.Asked[K]) *machine.Run
	// move copies a block's events to the last blocks of their bins.
	move(block *message.Block[K], to *bins[K], tails *[maxBins]*message.Block[K])
	newBlock() *message.Block[K]
	// wipe lets go of what the copied events point to, and trim of their memory too.
	wipe()
	trim()
}

type sorter[K comparable, T any] struct{ copied, lent *machine.Events[T] }

// NewSorter returns a sorter for one shard.
func NewSorter[K comparable, T any]() Sorter[K] {
	s := new(sorter[K, T])
	s.trim()
	return s
}

func (s *sorter[K, T]) trim() { s.copied, s.lent = machine.NewEvents[T](), machine.NewEvents[T]() }

func (s *sorter[K, T]) wipe() { clear(s.copied.Values[:cap(s.copied.Values)]) }

func (s *sorter[K, T]) newBlock() *message.Block[K] { return message.NewBlock[K, T]() }

func (s *sorter[K, T]) inPlace(block *message.Block[K]) *machine.Run {
	e := s.lent
	e.Headers, e.Values, e.Metadata, e.Next = block.Headers[:block.Len], message.ValuesOf[T](block)[:block.Len], block.Metadata, 0
	return &e.Run
}

func (s *sorter[K, T]) alone(asked *message.Asked[K]) *machine.Run {
	e := s.room(1, true)
	e.Headers[0], e.Values[0], e.Metadata[0] = asked.Header, *asked.Value.(*T), asked.Metadata
	return &e.Run
}

// room returns a run with places for some events.
func (s *sorter[K, T]) room(n int, described bool) *machine.Events[T] {
	e := s.copied
	if n > cap(e.Values) {
		e.Values = make([]T, n+n/8)
	}
	e.Values = e.Values[:n]
	resize(&e.Run, n, described)
	return e
}

func resize(run *machine.Run, n int, described bool) {
	if n > cap(run.Headers) {
		run.Headers = make([]view.Header, n+n/8)
	}
	if run.Headers, run.Metadata, run.Next = run.Headers[:n], run.Metadata[:0], 0; described {
		run.Metadata = slices.Grow(run.Metadata, n)[:n]
	}
}

// scatter reads the blocks in order, which is the fastest way to fetch them from the sender's cache.
func (s *sorter[K, T]) scatter(blocks []*message.Block[K], counts []uint32, base uint32, described bool) *machine.Run {
	events := 0
	for _, block := range blocks {
		events += block.Len
	}
	e := s.room(events, described)
	// Writes to scattered places wait for memory one after another. Clearing brings it into the cache in one sweep.
	clear(e.Headers)
	clear(e.Values)
	clear(e.Metadata)
	for _, block := range blocks {
		if len(block.Metadata) > 0 {
			scatterDescribed(block, counts, base, e)
		} else {
			scatterPlain(block, counts, base, e.Headers, e.Values)
		}
	}
	return &e.Run
}

func scatterDescribed[K comparable, T any](block *message.Block[K], counts []uint32, base uint32, e *machine.Events[T]) {
	from, headers, values, metadata := message.ValuesOf[T](block), e.Headers, e.Values, e.Metadata
	for i, id := range block.Tags[:block.Len] {
		at := counts[id] - base
		counts[id]++
		headers[at] = block.Headers[i]
		values[at] = from[i]
		metadata[at] = block.Metadata[i]
	}
}

// scatterPlain is the usual case, in a function of its own so that its variables fit in registers.
//
//go:noinline
func scatterPlain[K comparable, T any](block *message.Block[K], counts []uint32, base uint32, headers []view.Header, values []T) {
	from, values := message.ValuesOf[T](block), values[:len(headers)]
	for i, id := range block.Tags[:block.Len] {
		at := counts[id]
		counts[id] = at + 1
		headers[at-base] = block.Headers[i]
		values[at-base] = from[i]
	}
}

func (s *sorter[K, T]) move(block *message.Block[K], b *bins[K], tails *[maxBins]*message.Block[K]) {
	byID, values, described := b.byID, message.ValuesOf[T](block), len(block.Metadata) > 0
	for i, id := range block.Tags[:block.Len] {
		index := byID[id]
		to := tails[index]
		if to.Full() {
			to = b.extend(index, s)
			tails[index] = to
		}
		at := uint(to.Len) % message.BlockSize
		to.Len++
		to.Tags[at], to.Headers[at] = id, block.Headers[i]
		message.ValuesOf[T](to)[at] = values[i]
		if described {
			*to.Describe(int(at)) = block.Metadata[i]
		}
	}
}
