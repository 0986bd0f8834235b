package state

import (
	"math"

	"github.com/oriel-stream/oriel/internal/footprint"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/paged"
)

// stepsPerEvent is how much of a walk over an accumulator one event pays for.
const stepsPerEvent = 16

// Sizes has what the accumulators of each key in memory point to, and how many the key has room
// for. A mean of recent samples would trail accumulators that grow, and speak only for the busiest keys.
type Sizes struct {
	byID        []size
	bytes, room int64
	// last is the measurement in hand. As a variable it would be allocated each time.
	last measurement
}

// measurement estimates the bytes of all of a key's accumulators from a sample, and counts the steps of walking that.
type measurement struct {
	bytes int64
	steps int
}

// Visit implements [machine.Sampler].
func (m *measurement) Visit(accumulator any, count int) {
	bytes, steps := footprint.Walk(accumulator)
	m.bytes, m.steps = m.bytes+bytes*int64(count), m.steps+steps
}

type size struct {
	bytes int64
	room  uint32
	// wait is how many of the key's events pass before it is measured again.
	wait uint16
}

// Due counts a delivery of some events to a key, and reports whether to measure the key again.
func (s *Sizes) Due(id uint32, events int64) bool {
	events = max(events, 1) // a pane changes accumulators too
	if int(id) >= len(s.byID) || int64(s.byID[id].wait) < events {
		return true
	}
	s.byID[id].wait -= uint16(events)
	return false
}

// Forget is for a key that has no accumulators in memory.
func (s *Sizes) Forget(id uint32) {
	if int(id) < len(s.byID) {
		s.bytes, s.room, s.byID[id] = s.bytes-s.byID[id].bytes, s.room-int64(s.byID[id].room), size{}
	}
}

// Measure takes samples of a key's accumulators, with its [machine.Machine.Sample].
func (s *Sizes) Measure(id uint32, sample func(machine.Sampler) (room int)) {
	s.Forget(id)
	s.last = measurement{}
	room := sample(&s.last)
	if room == 0 {
		return
	}
	for int(id) >= len(s.byID) {
		s.byID = append(s.byID, size{})
	}
	steps := s.last.steps + room/paged.PageSize
	s.byID[id] = size{s.last.bytes, uint32(room), uint16(min(steps/stepsPerEvent, math.MaxUint16))}
	s.bytes, s.room = s.bytes+s.last.bytes, s.room+int64(room)
}

// Of returns what the accumulators point to, now that there is room for so many.
func (s *Sizes) Of(room int64) int64 {
	return int64(float64(room) * float64(s.bytes) / float64(max(s.room, 1)))
}
