package message

import (
	"context"
	"sync/atomic"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// Query asks a shard for a key's current window.
type Query[K comparable] struct {
	Key    K
	Hash   uint32
	Moment machine.Moment
	// The shard fills in the rest, and then closes Done. Window points to a machine.Preview of the stream's types.
	Window any
	Found  bool
	Err    error
	Done   chan struct{}
}

// Listing asks a shard for its next keys. The same message is sent for each page.
type Listing[K comparable] struct {
	Moment machine.Moment
	// Next is the ID to go on from, while the shard's IDs are those of Numbering. It is -1 after the last page.
	Next, Numbering int
	// The shard fills in Keys, and then closes Done.
	Keys []KeyState[K]
	Done chan struct{}
}

// KeyState describes a key. Due and ClockDue are its deadlines, or view.MaxTime.
type KeyState[K comparable] struct {
	Key                    K
	Events, Held           int
	Due, ClockDue          int64
	Running, Backoff, Cold bool
}

// Asked is an event whose pane goes to a caller. It travels alone, and not in a batch, since the
// caller waits. It is the caller's again as soon as the request is answered.
type Asked[K comparable] struct {
	// Value points to the event.
	Value    any
	Metadata machine.Metadata
	Key      K
	Hash     uint32
	Header   view.Header
	// After is the stream's time just after the event.
	After machine.Moment
}

// Question is an asked event as its caller has it. The caller sets Record and Metadata.Extra, and ingress the rest.
type Question[K comparable, T any] struct {
	Asked[K]
	Record api.Record[T]
}

// Request is an asked event's reply slot. It travels with the event, as its Extra, and
// is answered exactly once: by the event's window, or for the end of the run.
type Request[K comparable, R any] struct {
	Extra machine.Extra
	// Accept, if set, decides whether the event is stored.
	Accept func(R) bool
	// Reply gets the answer. It must not block.
	Reply func(result *api.Result[K, R], stored bool, err error)

	answered atomic.Bool
	// decided is true once Accept has been called, or never will be.
	decided atomic.Bool
	unwatch atomic.Pointer[func() bool]
}

// Decide calls Accept, unless the request has been withdrawn.
func (r *Request[K, R]) Decide(value R) (stored bool) {
	return !r.decided.Swap(true) && r.Accept(value)
}

// Withdraw has the event declined without a call to Accept. It reports false if it is too late for that.
func (r *Request[K, R]) Withdraw() bool { return !r.decided.Swap(true) }

// Answer replies, unless that has been done.
func (r *Request[K, R]) Answer(result *api.Result[K, R], stored bool, err error) {
	if r.answered.Swap(true) {
		return
	}
	if unwatch := r.unwatch.Load(); unwatch != nil {
		(*unwatch)()
	}
	r.Reply(result, stored, err)
}

// Refuse answers with an error.
func (r *Request[K, R]) Refuse(err error) { r.Answer(new(api.Result[K, R]), false, err) }

// Watch has the request refused if a run ends before it is answered.
func (r *Request[K, R]) Watch(run context.Context) {
	unwatch := context.AfterFunc(run, func() { r.Refuse(fault.Stopped(run)) })
	r.unwatch.Store(&unwatch)
	if r.answered.Load() {
		unwatch()
	}
}
