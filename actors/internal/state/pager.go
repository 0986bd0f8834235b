// Package state is a shard's side of the store: its pages, the keys that are
// spilled there, their context state, what has changed since the last checkpoint,
// and the memory budget. It knows windows only by their IDs and their encoded bytes.
package state

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/oriel-stream/oriel/internal/format"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
)

// pagerBatch is how many bytes of pages are written at a time.
const pagerBatch = 512 << 10

// Pager keeps a shard's pages in the store. A page is never rewritten. One that a
// checkpoint may refer to is deleted only by a later commit, so the last
// checkpoint's pages are always there. Any other is deleted with the next write.
type Pager struct {
	ctx   context.Context
	store checkpoint.Store
	// last is the last number that any shard has given to a page.
	last *atomic.Uint64
	// snapshotted is what last was at the shard's latest snapshot.
	snapshotted uint64
	pending     Changes
	// room is the memory that a series of batches share, or nil.
	room []byte
	// unwritten is true if pending has pages, and not only deletions.
	unwritten bool
	freed     []uint64
	// maxCommit is how many bytes a snapshot holds before its large keys go to pages.
	maxCommit int64
}

// NewPager returns a shard's pager. budget may be nil.
func NewPager(ctx context.Context, store checkpoint.Store, last *atomic.Uint64, budget *Budget) *Pager {
	return &Pager{ctx: ctx, store: store, last: last, maxCommit: budget.maxCommit()}
}

// Restored notes that all pages so far may belong to a checkpoint. The next commit deletes the orphans.
func (p *Pager) Restored(orphans []uint64) { p.snapshotted, p.freed = p.last.Load(), orphans }

// Save keeps a copy of data, and returns its number. Flush must come before it is loaded.
func (p *Pager) Save(data []byte) uint64 {
	id := p.last.Add(1)
	p.pending.Set(format.PageName(id), data)
	p.unwritten = true
	if p.pending.bytes >= pagerBatch {
		// More are likely to follow. Fresh memory for each batch would cost as much as writing it.
		room := p.room
		if room == nil {
			room = make([]byte, 0, pagerBatch+arenaSize)
		}
		p.Flush()
		p.room, p.pending.arena = room, room
	}
	return id
}

// Flush writes the pages that have been saved.
func (p *Pager) Flush() {
	if p.room = nil; !p.unwritten {
		p.pending.arena = nil
		return
	}
	if err := p.store.Write(p.ctx, checkpoint.Batch{Changes: p.pending.List}); err != nil {
		view.Must(fmt.Errorf("oriel: write pages: %w", err))
	}
	p.pending, p.unwritten = Changes{}, false
}

// Load returns a page. It is safe for concurrent use.
func (p *Pager) Load(id uint64) ([]byte, error) { return p.read(format.PageName(id)) }

func (p *Pager) read(name []byte) ([]byte, error) {
	body, err := format.Get(p.ctx, p.store, name)
	if err != nil {
		return nil, fmt.Errorf("oriel: read from the store: %w", err)
	}
	return body, nil
}

// Free notes that a page is no longer needed.
func (p *Pager) Free(id uint64) {
	if id > p.snapshotted {
		p.pending.Delete(format.PageName(id))
	} else {
		p.freed = append(p.freed, id)
	}
}

// snapshot writes the pages that a checkpoint refers to, and adds the deletions that it commits.
func (p *Pager) snapshot(changes *Changes) {
	p.Flush()
	changes.List = append(changes.List, p.pending.List...)
	for _, id := range p.freed {
		changes.Delete(format.PageName(id))
	}
	p.pending, p.freed, p.snapshotted = Changes{}, nil, p.last.Load()
}
