package streamtest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/supervisor"
	"github.com/oriel-stream/oriel/windowing"
)

// Results returns the results so far, less those that were taken. They are in
// the order of Spec.Order, if that is set. Otherwise those of one call or one
// deadline are sorted by the text of their keys, so that no run differs.
func (d *Driver[K, T, R]) Results() []api.Result[K, R] { return d.seen.results.all() }

// TakeResults is Results, and leaves none.
func (d *Driver[K, T, R]) TakeResults() []api.Result[K, R] { return d.seen.results.take() }

// Late returns the late events so far, in order of arrival.
func (d *Driver[K, T, R]) Late() []api.Dropped[T] { return d.seen.late.all() }

// Rejected returns the rejected events so far, in order of arrival.
func (d *Driver[K, T, R]) Rejected() []api.Dropped[T] { return d.seen.rejected.all() }

// Failures returns the failed attempts so far.
func (d *Driver[K, T, R]) Failures() []api.Failure[K] { return d.seen.failures.all() }

// DeadLetters returns the work that the stream has given up on so far. The spec
// needs an OnDeadLetter hook: without one the stream fails, as it would outside
// a test.
func (d *Driver[K, T, R]) DeadLetters() []api.DeadLetter[K, T] { return d.seen.deadLetters.all() }

// recorder keeps all that leaves a stream.
type recorder[K comparable, T, R any] struct {
	results        journal[api.Result[K, R]]
	late, rejected journal[api.Dropped[T]]
	failures       journal[api.Failure[K]]
	deadLetters    journal[api.DeadLetter[K, T]]

	// backoffs holds the keys that wait for another attempt.
	backoffs sync.Map
	failed   signal
}

func newRecorder[K comparable, T, R any](ordered bool) *recorder[K, T, R] {
	r := &recorder[K, T, R]{failed: make(signal, 1)}
	if !ordered {
		r.results.order = func(a, b api.Result[K, R]) int { return byText(a.Key, b.Key) }
	}
	r.late.order = func(a, b api.Dropped[T]) int { return cmp.Compare(a.Record.Arrival, b.Record.Arrival) }
	r.rejected.order = r.late.order
	r.failures.order = func(a, b api.Failure[K]) int { return byText(a.Key, b.Key) }
	r.deadLetters.order = func(a, b api.DeadLetter[K, T]) int { return byText(a.Failure.Key, b.Failure.Key) }
	return r
}

// observe returns op with its hooks and its function observed.
func (r *recorder[K, T, R]) observe(op windowing.Op[K, T, R], policy supervisor.Policy) windowing.Op[K, T, R] {
	return windowing.Op[K, T, R](plan.NewOp(op.Spec(), func(_ any, durable bool) (*plan.Plan[K, T, R], error) {
		p, err := plan.Op[K, T, R](op).Compile(durable)
		if err != nil {
			return nil, err
		}
		p.OnLate, p.OnRejected = r.late.after(p.OnLate), r.rejected.after(p.OnRejected)
		p.OnFailure = r.failures.after(p.OnFailure)
		if p.OnDeadLetter != nil {
			p.OnDeadLetter = r.deadLetters.after(p.OnDeadLetter)
		}
		if p.Process != nil {
			r.watchBackoffs(p, policy)
		}
		return p, nil
	}))
}

func byText[K comparable](a, b K) int {
	if a == b {
		return 0
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

func (r *recorder[K, T, R]) watchBackoffs(p *plan.Plan[K, T, R], policy supervisor.Policy) {
	process, onFailure := p.Process, p.OnFailure
	p.Process = func(instance *any, a *view.Activation[K, T]) (R, error) {
		r.backoffs.Delete(a.Key)
		return process(instance, a)
	}
	p.OnFailure = func(ctx context.Context, failure api.Failure[K]) error {
		if _, retry := policy.Next(failure.Attempt, failure.Cause); retry {
			r.backoffs.Store(failure.Key, true)
			r.failed.raise()
		} else {
			r.backoffs.Delete(failure.Key)
		}
		return onFailure(ctx, failure)
	}
	if onDeadLetter := p.OnDeadLetter; onDeadLetter != nil {
		p.OnDeadLetter = func(ctx context.Context, letter api.DeadLetter[K, T]) error {
			r.backoffs.Delete(letter.Failure.Key) // a key that keeps failing gets fewer attempts than the policy says
			return onDeadLetter(ctx, letter)
		}
	}
}

func (r *recorder[K, T, R]) backingOff() bool {
	for range r.backoffs.Range {
		return true
	}
	return false
}

func (r *recorder[K, T, R]) write(_ context.Context, batch api.Batch[K, R]) error {
	r.results.add(batch.Results...)
	return nil
}

func (r *recorder[K, T, R]) endStep() {
	for _, j := range []interface{ endStep() }{&r.results, &r.late, &r.rejected, &r.failures, &r.deadLetters} {
		j.endStep()
	}
}

// journal is a list whose entries are sorted within each step of the test.
type journal[E any] struct {
	// order may be nil.
	order func(a, b E) int

	mu      sync.Mutex
	entries []E
	sorted  int
}

func (j *journal[E]) add(entries ...E) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entries...)
}

// after returns a hook that records what hook, which may be nil, has taken.
func (j *journal[E]) after(hook func(context.Context, E) error) func(context.Context, E) error {
	return func(ctx context.Context, entry E) error {
		if hook != nil {
			if err := hook(ctx, entry); err != nil {
				return err
			}
		}
		j.add(entry)
		return nil
	}
}

func (j *journal[E]) endStep() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sort()
}

func (j *journal[E]) sort() {
	if j.order != nil {
		slices.SortStableFunc(j.entries[j.sorted:], j.order)
	}
	j.sorted = len(j.entries)
}

func (j *journal[E]) all() []E {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sort()
	return slices.Clone(j.entries)
}

func (j *journal[E]) take() []E {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sort()
	taken := j.entries
	j.entries, j.sorted = nil, 0
	return taken
}
