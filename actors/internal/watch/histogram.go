package watch

import (
	"slices"
	"sync/atomic"
	"time"
)

// Bounds is the upper bounds of a histogram's buckets: powers of ten, from a microsecond to 100 seconds.
var Bounds = [...]time.Duration{1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11}

// Histogram counts durations. It is safe for concurrent use.
type Histogram struct {
	// Counts has one more for those past the last bound.
	Counts [len(Bounds) + 1]atomic.Int64
	Sum    atomic.Int64
}

// Observe counts a duration some number of times.
func (h *Histogram) Observe(d time.Duration, times int) {
	bucket, _ := slices.BinarySearch(Bounds[:], d)
	h.Counts[bucket].Add(int64(times))
	h.Sum.Add(int64(d) * int64(times))
}

// Sampler picks the activations to time, since reading the clock costs as much as
// a small one. It picks all while they are few, and about one a millisecond when they are many.
type Sampler struct {
	skip, stride int
	last         time.Time
}

// Picks reports whether to time the next activation.
func (s *Sampler) Picks() bool {
	s.skip--
	return s.skip < 0
}

// Unpicked returns how many activations come before the next that is picked.
func (s *Sampler) Unpicked() int { return max(s.skip, 0) }

// Skip passes over some of those.
func (s *Sampler) Skip(activations int) { s.skip -= activations }

// Observe counts a picked activation that began at a time, for itself and for those skipped before it.
func (s *Sampler) Observe(h *Histogram, began time.Time) {
	const maxStride = 1024
	h.Observe(time.Since(began), s.stride+1)
	if began.Sub(s.last) < time.Millisecond {
		s.stride = min(2*s.stride+1, maxStride)
	} else {
		s.stride /= 2
	}
	s.skip, s.last = s.stride, began
}
