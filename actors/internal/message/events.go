// Package message declares what the parts of a stream send each other.
//
//	ingress --Batch, Barrier, Asked--> shard --Output--> egress
//	   |                                ^  |               |
//	 Prompt, Deadline     Watermark, Tick  Deadline      Prompt
//	   '-------------> timer -----------'<-'<--------------'
//
// Ingress posts under its lock, so a shard's mailbox has batches and barriers in
// the order of admission. Before the timer sends a watermark, ingress posts every
// batch that it still has. So a watermark never overtakes an event.
//
// Batches and outputs go back to their sender when they are done with, so a
// stream in steady work allocates no messages.
package message

import (
	"math"

	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// Mailbox is where an actor's messages are posted.
type Mailbox interface{ PostUserMessage(message any) }

// Lender is a mailbox whose idle actor can run on a sender's goroutine.
type Lender interface {
	Mailbox
	// Borrow posts a message. If it reports true, the caller must call RunOne, with no lock held.
	Borrow(message any) bool
	RunOne()
}

// BlockSize is how many events a block holds. That is as many as a byte can index.
const BlockSize = math.MaxUint8 + 1

// Block is admitted events of one shard, in order of arrival. It is in columns,
// so that each pass over the events reads only what it needs. The events stay in
// their block until they are delivered to their windows.
type Block[K comparable] struct {
	Len int
	// Bytes is what the events point to, if the stream has a memory budget.
	Bytes int64
	// Metadata is empty if no event has any, and otherwise has BlockSize entries.
	Metadata []machine.Metadata
	// values is a *column. A shard is compiled once for all types of event, so only [ValuesOf] has that type.
	values interface{ clear(n int) }
	Keys   [BlockSize]K
	// Tags has each key's hash, until the shard looks it up, and then its ID.
	Tags    [BlockSize]uint32
	Headers [BlockSize]view.Header
}

type column[T any] [BlockSize]T

func (c *column[T]) clear(n int) { clear(c[:n]) }

// NewBlock returns an empty block for events of a type.
func NewBlock[K comparable, T any]() *Block[K] {
	both := new(struct {
		block  Block[K]
		column column[T]
	})
	both.block.values = &both.column
	return &both.block
}

// Full reports whether the block, which may be nil, has no room for an event.
func (b *Block[K]) Full() bool { return b == nil || b.Len == BlockSize }

// ValuesOf returns a block's events.
func ValuesOf[T any, K comparable](b *Block[K]) *[BlockSize]T {
	return (*[BlockSize]T)(b.values.(*column[T]))
}

// Batch is the events that ingress has for one shard. Ingress goes on adding to
// a batch after posting it, until the shard claims it. So the busier a shard is,
// the larger its batches get.
type Batch[K comparable] struct {
	Head
	Blocks []*Block[K]
	// Rejected is events that no window gets. They pass through a shard all the
	// same, so that their hooks and acks keep their place among checkpoints.
	Rejected []Rejected
}

// Head is the part of a batch that needs no types.
type Head struct {
	// Acks is those of events that the spec's Filter left out.
	Acks []func()
	// Credits is how many the batch holds: one for each event.
	Credits int
	// After is the stream's time just after the batch.
	After machine.Moment
	// Urgent is true if an event is rejected, or is behind the watermark and so may fire a pane at once.
	Urgent bool
	// Busy is true if events are coming fast enough to be worth collecting.
	Busy bool
	// Lingers is true if the events may wait in the mail for a Watermark, which is about to come.
	Lingers bool
}

// Rejected is an event that could not be admitted.
type Rejected struct {
	view.Header
	Metadata machine.Metadata
	Value    any
	Reason   error
}

// Entry returns the event as a store would have kept it.
func (r *Rejected) Entry() view.Entry[any] {
	return view.Entry[any]{Pos: r.Pos, Origin: r.Metadata.Origin(), Value: r.Value}
}

// Report is what a shard tells ingress as it works.
type Report struct {
	// Credits and Bytes are given back. Credits is negative if events that a key
	// cannot take yet have claimed some.
	Credits int
	Bytes   int64
	// Due is the watermark at which the shard next has work, or MaxTime if it is still at work.
	Due int64
	// Prompt is true if the shard waits for nothing as it works: not for a function, the store or the sink.
	Prompt   bool
	Counters Counters
}

// Counters is a shard's part of the stream's statistics.
type Counters struct {
	Accepted, Late, Rejected, PartlyLate, Skipped int64
	Duplicates                                    int64
	// Buffered events have been claimed, but not judged.
	Buffered                   int64
	LiveKeys, ColdKeys, Stored int64
	BackoffKeys                int64
	Restarts, DeadLetters      int64
}

// Add adds d to c.
func (c *Counters) Add(d *Counters) {
	c.Accepted += d.Accepted
	c.Late += d.Late
	c.Rejected += d.Rejected
	c.PartlyLate += d.PartlyLate
	c.Skipped += d.Skipped
	c.Duplicates += d.Duplicates
	c.BackoffKeys += d.BackoffKeys
	c.Buffered += d.Buffered
	c.LiveKeys += d.LiveKeys
	c.ColdKeys += d.ColdKeys
	c.Stored += d.Stored
	c.Restarts += d.Restarts
	c.DeadLetters += d.DeadLetters
}

// Unstorable is the reason of a [Rejected] event that no checkpoint could hold.
// It is a dead letter from the start.
type Unstorable[K comparable] struct {
	Key K
	Err error
}

func (u *Unstorable[K]) Error() string { return u.Err.Error() }

// Describe returns the metadata of the event at index i, for the caller to fill in.
func (b *Block[K]) Describe(i int) *machine.Metadata {
	if len(b.Metadata) == 0 {
		if cap(b.Metadata) == 0 {
			b.Metadata = make([]machine.Metadata, BlockSize)
		}
		b.Metadata = b.Metadata[:BlockSize]
	}
	return &b.Metadata[i]
}

// Reset empties the block. Under a memory budget it also clears the events, since no estimate counts what stale ones point to.
func (b *Block[K]) Reset(budgeted bool) {
	if budgeted {
		b.values.clear(b.Len)
	}
	clear(b.Metadata[:min(b.Len, len(b.Metadata))])
	b.Len, b.Bytes, b.Metadata = 0, 0, b.Metadata[:0]
}

// MetadataAt returns the metadata of the event at index i.
func (b *Block[K]) MetadataAt(i int) (d machine.Metadata) {
	if len(b.Metadata) > 0 {
		d = b.Metadata[i]
	}
	return d
}
