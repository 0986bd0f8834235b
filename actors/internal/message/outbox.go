package message

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/footprint"
	"github.com/oriel-stream/oriel/internal/view"
)

const (
	// An output is sent when it holds its shard's share of outputItems, within these bounds.
	outputItems, minOutput, maxOutput = 4096, 256, 2048
	// outputsPerShard bounds what a stalled sink lets pile up.
	outputsPerShard = 4
)

// Outbox fills a shard's outputs and sends them. There are only a few, so while
// the sink is stalled the shard waits here, and then senders wait for credits.
//
// A shard that answers callers must not wait for the sink, or for a commit. So its outbox
// has an overdraft: it keeps its last output and lets that grow, the shard keeps its
// credits meanwhile, and egress sends a Resume when it has given an output back.
type Outbox[K comparable, R any] struct {
	// progress goes out with each output.
	progress Progress
	// resume is the shard's mailbox.
	resume  Mailbox
	ctx     context.Context
	to      Mailbox
	shard   int
	zone    *time.Location
	stamped bool
	// pointers is true if a stale key or value could keep memory alive.
	pointers bool
	free     chan *Output[K, R]
	filling  *Output[K, R]
	// room is how many more items filling takes, of size.
	room, size int
	sent       Progress
	// start and end are those of the last result. Keys fire the same window one after another.
	start, end converted

	// overdraft is how many results and calls the last output may hold, or 0. Acks do not
	// count: one event can release a whole window's, and they were in memory already.
	overdraft int
	overdrawn bool
	// wanted is true if the shard is owed a Resume, and waiting while it waits for an output.
	wanted, waiting atomic.Bool
}

type converted struct {
	nanos int64
	time  time.Time
}

// SetProgress says how far the shard has got.
func (o *Outbox[K, R]) SetProgress(p Progress) { o.progress = p }

// AllowOverdraft lets the last output hold so many results and calls at least.
func (o *Outbox[K, R]) AllowOverdraft(items int) { o.overdraft = max(o.overdraft, items) }

// Overdrawn reports whether the shard should keep its credits.
func (o *Outbox[K, R]) Overdrawn() bool {
	o.overdrawn = o.overdrawn && o.noneFree()
	return o.overdrawn
}

// Waiting reports whether the shard waits for egress. It is safe for concurrent use.
func (o *Outbox[K, R]) Waiting() bool { return o.waiting.Load() }

// noneFree reports whether an outbox with an overdraft must keep its output. If so, a Resume will come.
func (o *Outbox[K, R]) noneFree() bool {
	if o.overdraft == 0 || len(o.free) > 0 {
		return false
	}
	o.wanted.Store(true)
	return len(o.free) == 0
}

// takeBack runs in egress.
func (o *Outbox[K, R]) takeBack(out *Output[K, R]) {
	select {
	case o.free <- out:
	default: // it was made to follow a barrier
	}
	if o.wanted.Load() && o.wanted.Swap(false) {
		o.resume.PostUserMessage(Resume{})
	}
}

// NewOutbox returns a shard's outbox. Once ctx has ended it sends nothing, and never waits.
func NewOutbox[K comparable, R any](ctx context.Context, to, resume Mailbox, shard, shards int, zone *time.Location, stamped bool) *Outbox[K, R] {
	o := &Outbox[K, R]{
		progress: NoProgress, sent: NoProgress, ctx: ctx, to: to, resume: resume, shard: shard, zone: zone, stamped: stamped, pointers: !footprint.Whole[K]() || !footprint.Whole[R](),
		size: min(max(outputItems/shards, minOutput), maxOutput),
		free: make(chan *Output[K, R], outputsPerShard), start: converted{nanos: view.MinTime}, end: converted{nanos: view.MinTime},
	}
	for range outputsPerShard {
		o.free <- o.newOutput()
	}
	return o
}

// Trim frees the room in the outputs that are not in use.
func (o *Outbox[K, R]) Trim() {
	for range len(o.free) {
		<-o.free
		o.takeBack(o.newOutput())
	}
}

func (o *Outbox[K, R]) newOutput() *Output[K, R] { return &Output[K, R]{Shard: o.shard, home: o} }

// open returns the output to add some items to.
func (o *Outbox[K, R]) open(items int) *Output[K, R] {
	if o.room <= 0 {
		o.replace()
	}
	o.room -= items
	return o.filling
}

func (o *Outbox[K, R]) replace() {
	switch out := o.filling; {
	case out == nil && o.noneFree():
		o.filling = o.newOutput()
	case out != nil && len(out.Results)+len(out.Calls) < o.overdraft && o.noneFree():
		o.overdrawn = true
	default:
		o.send()
		o.waiting.Store(len(o.free) == 0)
		select {
		case o.filling = <-o.free:
		case <-o.ctx.Done():
			o.filling = o.newOutput()
		}
		o.waiting.Store(false)
	}
	o.room = o.size
}

func (o *Outbox[K, R]) send() {
	if o.filling != nil && o.ctx.Err() == nil {
		o.filling.Progress, o.sent = o.progress, o.progress
		o.to.PostUserMessage(o.filling)
	}
	o.filling, o.room = nil, 0
}

// Flush sends what there is, and with announce, new progress even if that is all.
func (o *Outbox[K, R]) Flush(announce bool) {
	if announce && o.progress != o.sent {
		o.open(0)
	}
	if o.filling != nil && !o.noneFree() {
		o.send()
	}
}

// addResults returns the places for some more results, and their output.
func (o *Outbox[K, R]) addResults(n int) (*Output[K, R], []api.Result[K, R]) {
	out := o.open(n)
	from := len(out.Results)
	if from+n > cap(out.Results) {
		out.Results = slices.Grow(out.Results, max(n, from)) // append would grow it in smaller steps
	}
	out.Results = out.Results[:from+n]
	return out, out.Results[from:]
}

// Publish adds a pane's result.
func (o *Outbox[K, R]) Publish(key K, pane *view.Pane, value *R) {
	out, results := o.addResults(1)
	if o.Describe(&results[0], key, pane, value); o.stamped {
		out.Stamps = append(out.Stamps, pane.Stamp)
	}
}

// PublishSeries adds the results of the trailing panes of some events. They are like
// the first one's pane, but each ends at its own event.
func (o *Outbox[K, R]) PublishSeries(key K, first *view.Pane, events []view.Header, values []R) {
	out, results := o.addResults(len(events))
	var like api.Result[K, R]
	o.Describe(&like, key, first, &values[0])
	length, zone := first.End-first.Start, o.zone
	events, values = events[:len(results)], values[:len(results)]
	for i := range results {
		r, e := &results[i], &events[i]
		*r = like
		// No bound is MinTime here, and calls to view.TimeIn would cost as much as the rest.
		r.Start, r.End = time.Unix(0, e.TS-length).In(zone), time.Unix(0, e.TS).In(zone)
		r.Value, r.Arrival = values[i], e.Seq
	}
	for i := 0; o.stamped && i < len(events); i++ {
		out.Stamps = append(out.Stamps, events[i].Stamp())
	}
}

// Describe fills in a result. It reads none of it, since that may be in another core's cache.
func (o *Outbox[K, R]) Describe(r *api.Result[K, R], key K, pane *view.Pane, value *R) {
	if o.start.nanos != pane.Start {
		o.start = converted{pane.Start, view.TimeIn(pane.Start, o.zone)}
	}
	if o.end.nanos != pane.End {
		o.end = converted{pane.End, view.TimeIn(pane.End, o.zone)}
	}
	r.Key, r.Start, r.End = key, o.start.time, o.end.time
	r.Value = *value
	SetPane(&r.Pane, pane)
	r.Arrival, r.EndInclusive = pane.Arrival, pane.Last == pane.End
	r.Replaces = nil
	for _, b := range pane.Replaces {
		r.Replaces = append(r.Replaces, TimesOf(b, o.zone))
	}
}

// Call adds a call to a hook or an output.
func (o *Outbox[K, R]) Call(name string, run func(context.Context) error) {
	out := o.open(1)
	out.Calls = append(out.Calls, Call{name, run})
}

// Ack adds acks, which follow the results and calls so far. A lone one may be nil.
func (o *Outbox[K, R]) Ack(acks ...func()) {
	if len(acks) > 0 && acks[0] != nil {
		out := o.open(len(acks))
		out.Acks = append(out.Acks, acks...)
	}
}

// Pass sends a barrier on.
func (o *Outbox[K, R]) Pass(b *Barrier) {
	o.open(0).Barrier = b
	o.send()
}

// Fail stops the stream, once what came before has been delivered.
func (o *Outbox[K, R]) Fail(err error) {
	o.open(0).Fatal = err
	o.send()
}
