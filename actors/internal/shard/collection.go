package shard

import (
	"time"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/internal/view"
)

const (
	// More mail makes fewer messages, but takes memory. It is full at amplePerKey events for
	// each key while those fit in ampleMail bytes, and beyond that at mailPerKey or maxMailBytes.
	// It always has room for minMail events.
	minMail, amplePerKey, mailPerKey = 16384, 128, 16
	ampleMail, maxMailBytes          = 6 << 20, 64 << 20
	// budgetedMail replaces those under a memory budget.
	budgetedMail = 4096
	// A shard whose events are more than calmGap nanoseconds apart has time to spare. It
	// delivers at calmPerKey events for each key, so that less is left to do when windows are due.
	calmGap, calmPerKey = 1000, 2
	// backlog is the size of a batch that shows the shard to be behind, however long since its last delivery.
	backlog = 8192
	// maxLinger bounds how long a flood holds back events that may fire a pane.
	maxLinger = int64(100 * time.Millisecond)
)

// mail is the events that a shard has claimed and not yet delivered.
type mail[K comparable] struct {
	addresses
	blocks []*message.Block[K]
	bins   bins[K]
	// described is true if some block has metadata.
	described bool
	// behind is true if the shard has found a backlog since the last delivery.
	behind bool
	bytes  int64
	// due is the watermark from which the events may make a window fire.
	due int64
	// emptiedAt is the steady time of the last delivery, and beganAt that at which the first event since was claimed.
	emptiedAt, beganAt int64
}

// collect puts a batch in the mail, and delivers that whenever it is full.
func (s *Shard[K]) collect(batch *message.Batch[K]) {
	for i := range batch.Rejected {
		rejected := &batch.Rejected[i]
		s.cover(&rejected.Metadata.Ack)
		s.env.Drop(rejected)
	}
	for i := range batch.Acks {
		s.cover(&batch.Acks[i])
		s.env.Out.Ack(batch.Acks[i])
	}
	for i, block := range batch.Blocks {
		if s.mailIsFull() && !s.mailTakesRest(len(batch.Blocks)-i) {
			s.deliverBefore(&block.Headers[0])
			s.report(view.MaxTime)
		}
		if !s.env.Running() {
			return
		}
		s.address(block)
	}
	s.mail.behind = s.mail.behind || batch.Credits >= backlog
}

// cover leaves an ack to the next checkpoint, if there is a store.
func (s *Shard[K]) cover(ack *func()) {
	if s.ledger != nil && *ack != nil {
		s.ledger.Cover(*ack)
		*ack = nil
	}
}

func (s *Shard[K]) mailIsFull() bool {
	m := &s.mail
	if s.budget != nil {
		return m.events >= budgetedMail || m.bytes >= s.config.MailBytes
	}
	keys, size := s.keys.table.count, s.config.EventBytes
	return len(m.blocks)*message.BlockSize >= max(minMail, min(amplePerKey*keys, ampleMail/size), min(mailPerKey*keys, maxMailBytes/size))
}

// mailTakesRest reports whether full mail takes the last few blocks of a batch, which would
// otherwise soon be delivered by themselves. It does only while it takes little memory.
func (s *Shard[K]) mailTakesRest(blocks int) bool {
	m := &s.mail
	return s.budget == nil && blocks < len(m.blocks)/2 && m.events*s.config.EventBytes < 3*ampleMail/2
}

// isCalm reports whether the mail is worth delivering, and came slowly enough for there to be time for that.
func (s *Shard[K]) isCalm() bool {
	m := &s.mail
	return !m.behind && m.events >= calmPerKey*s.keys.table.count && s.latest.Clock-m.emptiedAt > int64(m.events)*calmGap
}

// mayLinger reports whether the stream's flood is this shard's too, and the mail has not waited too long.
func (s *Shard[K]) mayLinger(now int64) bool {
	m := &s.mail
	return m.events > 0 && now-m.beganAt <= min(int64(m.events)*calmGap, maxLinger)
}

// address looks up the keys of a block's events, and opens a window for each new one.
func (s *Shard[K]) address(block *message.Block[K]) {
	m, table := &s.mail, &s.keys.table
	if m.events == 0 {
		m.due, m.beganAt = s.env.Rules.QuietUntil(block.Headers[0].Watermark), s.latest.Clock
	}
	keys, tags := block.Keys[:block.Len], block.Tags[:block.Len]
	table.prefetch(tags)
	for i := table.lookUp(keys, tags); i < len(tags); i += table.lookUp(keys[i:], tags[i:]) {
		s.admitKey(keys[i], tags[i])
	}
	m.count(tags, len(s.keys.windows))
	m.blocks, m.bytes = append(m.blocks, block), m.bytes+block.Bytes
	if len(block.Metadata) > 0 {
		m.described = true
		for i := 0; s.ledger != nil && i < block.Len; i++ {
			s.cover(&block.Metadata[i].Ack)
		}
	}
}
