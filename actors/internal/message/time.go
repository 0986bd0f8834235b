package message

import "github.com/oriel-stream/oriel/internal/machine"

// Watermark tells a shard, from the timer, that time has moved on.
type Watermark struct {
	Moment machine.Moment
	// Lingers is true if the shard's mail may wait for the next one, which is about to come.
	Lingers bool
}

// Tick is a Watermark that also has the shard deliver all of its mail, and free
// what it has had no use for since the last one.
type Tick struct{ Moment machine.Moment }

// Prompt has the timer send every shard a Watermark now.
type Prompt struct{}

// WantTick has the timer send a Tick, unless one is coming already.
type WantTick struct{}

// FromIngress stands for ingress where a shard's index would.
const FromIngress = -1

// Deadline tells the timer when its sender next has work, in steady clock time.
// It replaces the sender's earlier deadline.
type Deadline struct {
	From int
	At   int64
}

// Sync has the timer close Done once it has set its alarm for all earlier messages.
type Sync struct{ Done chan struct{} }
