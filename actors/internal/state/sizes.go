package state

import (
	"math"

	"github.com/oriel-stream/oriel/internal/footprint"
	"github.com/oriel-stream/oriel/internal/machine"
)

// stepsPerEvent is how much of a walk over an accumulator one event pays for.
const stepsPerEvent = 16

// Sizes has what each key in memory points to, for each accumulator that it has room for. A mean of recent
// samples would trail accumulators that grow, and speak only for the busiest keys.
type Sizes struct {
	byID        []size
	bytes, keys int64
}

type size struct {
	bytes uint32
	// wait is how many of the key's events pass before it is measured again.
	wait  uint16
	known bool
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

// Measure takes samples of a key's accumulators, which are zero if it has none in memory.
func (s *Sizes) Measure(id uint32, samples machine.Samples) {
	if int(id) < len(s.byID) && s.byID[id].known {
		s.bytes, s.keys, s.byID[id] = s.bytes-int64(s.byID[id].bytes), s.keys-1, size{}
	}
	if samples[0].Of == nil {
		return
	}
	for int(id) >= len(s.byID) {
		s.byID = append(s.byID, size{})
	}
	bytes, steps := int64(0), 0
	for _, sample := range samples {
		if sample.Of != nil {
			one, took := footprint.Walk(sample.Of)
			bytes, steps = bytes+int64(float64(one)*sample.Share), steps+took
		}
	}
	bytes = min(bytes, math.MaxUint32)
	s.byID[id] = size{uint32(bytes), uint16(min(steps/stepsPerEvent, math.MaxUint16)), true}
	s.bytes, s.keys = s.bytes+bytes, s.keys+1
}

// Of returns what some number of accumulators point to.
func (s *Sizes) Of(accumulators int64) int64 {
	return int64(float64(accumulators) * float64(s.bytes) / float64(max(s.keys, 1)))
}
