// Package retry retries what a stream does to the world outside it: sinks,
// sources, hooks, outputs and stores.
package retry

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/policies"
	"github.com/oriel-stream/oriel/supervisor"
)

// Outage is how long the default policy waits for the world outside to come back.
const Outage = 5 * time.Minute

// Series is the attempts at one piece of work. A policy that sets Attempts or a
// backoff rules them. Otherwise they go on until the waits between them add up
// to Outage, except after a panic: that is a bug, which waiting does not mend.
type Series struct {
	Policy supervisor.Policy
	failed int
	waited time.Duration
}

// Attempt returns the number of the attempt in hand, from 1.
func (s *Series) Attempt() int { return s.failed + 1 }

// Reset starts the series again, after a success.
func (s *Series) Reset() { s.failed, s.waited = 0, 0 }

// Wait reports whether another attempt follows the one that failed with err, and
// waits for its time. It reports false at once if ctx ends.
func (s *Series) Wait(ctx context.Context, err error) bool {
	s.failed++
	policy := s.Policy
	_, panicked := errors.AsType[*api.PanicError](err)
	if policies.RetriesByDefault(policy) && !panicked && s.waited < Outage {
		policy.Attempts = math.MaxInt
	}
	began := time.Now()
	again := policy.Wait(ctx, s.failed, err)
	s.waited += time.Since(began)
	return again
}
