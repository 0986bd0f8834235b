package shard

import (
	"github.com/oriel-stream/oriel/actors/internal/state"
	"github.com/oriel-stream/oriel/actors/internal/window"
	"github.com/oriel-stream/oriel/internal/footprint"
)

// Estimates of what a key costs beside its events and accumulators, in bytes.
const (
	// keyBytes is its part of the table and the queues, which it needs even when cold.
	keyBytes      = 120
	windowBytes   = 420
	functionBytes = 145
	blockingBytes = 900
)

// estimator has what a shard knows only from samples.
type estimator struct {
	// perKey is what each points to.
	perKey       average
	accumulators state.Sizes
	// numbering is that of the IDs in accumulators.
	numbering int
	// messages and events count what windows have had.
	messages int
	events   int64
	// checked is the shard's bytes when it last compared them with the budget.
	checked int64
	// hand is the ID at which the search for keys to spill goes on.
	hand int
}

// average is the mean of its first samples, and then a moving one.
type average struct{ mean, samples float64 }

func (a *average) add(sample int64) {
	a.samples = min(a.samples+1, 1024)
	a.mean += (float64(sample) - a.mean) / a.samples
}

func (s *Shard[K]) estimate() state.Estimate {
	env, b := s.env, s.budget
	usage, perKey, perWindow := env.Operator.Usage(), keyBytes+int64(b.perKey.mean), int64(windowBytes)
	if !env.Reduces {
		perWindow += functionBytes
	}
	if env.Limiter != nil {
		perWindow += blockingBytes
	}
	e := state.Estimate{Fixed: env.States.Bytes() + int64(s.keys.table.count)*perKey}
	e.All = e.Fixed + usage.Bytes + env.Stalls.Bytes + int64(s.keys.spawned)*perWindow + b.accumulators.Of(usage.Accumulators)
	return e
}

// watchBudget is the cheap check that follows each window's work.
func (s *Shard[K]) watchBudget(id uint32) {
	const sampleEvery = 32
	b := s.budget
	events := s.env.Counters.Accepted - b.events
	b.messages, b.events = b.messages+1, b.events+events
	if b.messages%sampleEvery == 1 || s.keys.table.count < sampleEvery {
		b.perKey.add(footprint.Beyond(&s.keys.table.keys[id]))
	}
	if b.numbering != s.numbering {
		b.accumulators, b.numbering = state.Sizes{}, s.numbering
		for id := range s.keys.windows {
			s.measure(uint32(id))
		}
	} else if s.keys.states[id] != live || b.accumulators.Due(id, events) {
		s.measure(id)
	}
	if s.estimate().All-b.checked > s.config.Budget.Limit/32 {
		s.enforceBudget()
	}
}

func (s *Shard[K]) measure(id uint32) {
	if w := s.keys.windows[id]; w != nil && s.keys.states[id] == live {
		s.budget.accumulators.Measure(id, w.Sample)
	} else {
		s.budget.accumulators.Forget(id)
	}
}

func (s *Shard[K]) publishEstimate() {
	e := s.estimate()
	s.budget.checked = e.All
	s.config.Budget.Publish(s.config.Index, e)
}

func (s *Shard[K]) enforceBudget() {
	budget := s.config.Budget
	s.publishEstimate()
	goal, shed := budget.Goal(s.config.Index)
	if s.ledger == nil {
		shed = budget.Check(false) != nil
	}
	if !shed || !s.env.Running() {
		return
	}
	s.stopSpares(len(s.keys.spare))
	s.env.Operator.Trim()
	if s.ledger != nil {
		s.shed(goal)
	}
	s.publishEstimate()
	if err := budget.Check(s.ledger != nil); err != nil {
		s.env.Fail(err)
	}
}

// shed spills the events that wait behind functions, the full pages of large windows,
// and then whole keys: first those that have had no work since the last look.
func (s *Shard[K]) shed(goal int64) {
	if s.env.Stalls.Bytes > 0 {
		s.sweep(goal, func(id uint32, w *window.Window[K]) {
			if w.SpillHeld() {
				s.ledger.NoteChange(id)
			}
		})
	}
	s.sweep(goal, func(id uint32, w *window.Window[K]) {
		if _, calling := w.Waiting(); !calling {
			w.Spill(s.ledger.Changed(id))
		}
	})
	for range 2 {
		s.sweep(goal, func(id uint32, w *window.Window[K]) {
			if stalled, _ := w.Waiting(); s.ledger.Unused(id) && !stalled && !s.mail.awaits(id) {
				s.ledger.Spill(id)
				s.close(id)
				s.measure(id)
			}
		})
	}
	s.ledger.Flush()
}

// sweep goes round the keys once at most, until the goal is met.
func (s *Shard[K]) sweep(goal int64, visit func(uint32, *window.Window[K])) {
	b, windows := s.budget, s.keys.windows
	for range windows {
		b.hand = (b.hand + 1) % len(windows)
		if windows[b.hand] == nil || s.keys.states[b.hand] != live {
			continue
		}
		if s.estimate().All <= goal {
			return
		}
		visit(uint32(b.hand), windows[b.hand])
	}
}
