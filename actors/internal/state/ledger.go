package state

import (
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/internal/format"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// Keys is how a ledger sees the keys of its shard.
type Keys interface {
	// AppendKey appends a key's encoding.
	AppendKey(dst []byte, id uint32) []byte
	// EncodeWindow writes the state of a key that is in memory.
	EncodeWindow(w *wire.Writer, id uint32) format.Header
}

// Ledger knows where each key's state is, and what the next checkpoint must write.
//
// A key is in memory, or it is cold. A cold key's state is in its own record, if
// it has not been touched since a restore, and otherwise in a page.
type Ledger struct {
	Pager *Pager
	keys  Keys
	// entries is by ID.
	entries []entry
	// changed has the IDs that are marked so, and perhaps some that no longer are.
	changed []uint32
	// deletions is of the records of retired keys.
	deletions Changes
	// acks is those of the events that the next checkpoint covers.
	acks []func()

	saved, cold int
	coldEvents  int64
	// The rest is scratch space.
	state, record wire.Writer
	key, name     []byte
}

type entry struct {
	// cold is nil if the key is in memory.
	cold *format.Header
	// copied, if not 0, is the page in which the last checkpoint has a key that stayed in memory.
	copied uint64
	// saved is true if the store has a record of the key, and changed if that is out of date.
	saved, changed bool
	// listed is true if the ID is in the ledger's list of changes.
	listed bool
	// used is true if the key has had work since the budget last looked.
	used bool
}

// NewLedger returns a ledger of no keys.
func NewLedger(pager *Pager, keys Keys) *Ledger { return &Ledger{Pager: pager, keys: keys} }

func (l *Ledger) entry(id uint32) *entry {
	for int(id) >= len(l.entries) {
		l.entries = append(l.entries, entry{})
	}
	return &l.entries[id]
}

// NoteChange notes that a key has had work.
func (l *Ledger) NoteChange(id uint32) {
	e := l.entry(id)
	e.used, e.changed = true, true
	if !e.listed {
		e.listed, l.changed = true, append(l.changed, id)
	}
}

// Changed reports whether the next checkpoint will save a key.
func (l *Ledger) Changed(id uint32) bool { return l.entry(id).changed }

// Retire notes that a key holds nothing, and that its ID is free.
func (l *Ledger) Retire(id uint32) {
	e := l.entry(id)
	if e.saved {
		l.deletions.Delete(l.nameOf(id))
		l.saved--
	}
	l.freeCopy(e)
	*e = entry{listed: e.listed}
}

// Renumber gives each key a new ID: its index in the list of old ones.
func (l *Ledger) Renumber(old []uint32) {
	entries := make([]entry, len(old))
	l.changed = nil
	for id, was := range old {
		e := &entries[id]
		*e = *l.entry(was)
		e.listed = e.changed
		if e.changed {
			l.changed = append(l.changed, uint32(id))
		}
	}
	l.entries = entries
}

// Cover leaves an ack to the next checkpoint.
func (l *Ledger) Cover(ack func()) { l.acks = append(l.acks, ack) }

// Cold returns how many keys are cold, and how many events they have.
func (l *Ledger) Cold() (keys int, events int64) { return l.cold, l.coldEvents }

// ColdEvents returns how many events a cold key has.
func (l *Ledger) ColdEvents(id uint32) int { return l.entries[id].cold.Events }

// Unused reports whether a key has had no work since the last call for it.
func (l *Ledger) Unused(id uint32) bool {
	e := l.entry(id)
	used := e.used
	e.used = false
	return !used
}

// Adopt takes on a restored key, which starts out cold.
func (l *Ledger) Adopt(id uint32, header format.Header) {
	header.Pages = nil // only a record that is written again needs them
	l.entry(id).saved = true
	l.saved++
	l.setCold(id, &header)
}

func (l *Ledger) setCold(id uint32, header *format.Header) {
	l.entry(id).cold = header
	l.cold++
	l.coldEvents += int64(header.Events)
}

// Spill moves a key's state to a page. The caller flushes the ledger.
func (l *Ledger) Spill(id uint32) {
	header := l.encode(id)
	header.Cold = l.Pager.Save(l.state.Buf)
	l.setCold(id, &header)
	l.NoteChange(id)
}

// Flush writes the pages of the keys that have been spilled.
func (l *Ledger) Flush() {
	l.Pager.Flush()
	l.trim()
}

// maxScratch is how large a scratch buffer may stay between uses.
const maxScratch = 64 << 10

// trim frees the scratch space that a large key has grown. It would keep
// several copies of the largest state for good, and no estimate counts them.
func (l *Ledger) trim() {
	if max(cap(l.state.Buf), cap(l.record.Buf)) > maxScratch {
		l.state, l.record = wire.Writer{}, wire.Writer{}
	}
}

// Read returns the state of a cold key.
func (l *Ledger) Read(id uint32) ([]byte, error) {
	if page := l.entries[id].cold.Cold; page != 0 {
		return l.Pager.Load(page)
	}
	record, err := l.Pager.read(l.nameOf(id))
	r := wire.Reader{Buf: record}
	format.DecodeHeader(&r)
	return r.Buf, err
}

// Load returns the state of a cold key, which then counts as in memory.
func (l *Ledger) Load(id uint32) []byte {
	state, err := l.Read(id)
	view.Must(err)
	e := &l.entries[id]
	if e.cold.Cold != 0 {
		l.Pager.Free(e.cold.Cold)
	}
	l.cold--
	l.coldEvents -= int64(e.cold.Events)
	e.cold = nil
	l.NoteChange(id)
	return state
}

// Snapshot adds the records of the keys that have changed to those of context state.
func (l *Ledger) Snapshot(changes *Changes) message.Snapshot {
	// A key may have retired and come back, so its deletion goes first.
	changes.List = append(changes.List, l.deletions.List...)
	for _, id := range l.changed {
		e := &l.entries[id]
		if e.changed {
			l.save(changes, id, e)
		}
		e.changed, e.listed = false, false
	}
	l.Pager.snapshot(changes)
	l.trim()
	snapshot := message.Snapshot{Changes: changes.List, Keys: l.saved, Acks: l.acks}
	l.changed, l.deletions, l.acks = l.changed[:0], Changes{}, nil
	return snapshot
}

func (l *Ledger) save(changes *Changes, id uint32, e *entry) {
	if !e.saved {
		e.saved = true
		l.saved++
	}
	l.freeCopy(e)
	l.record.Buf = l.record.Buf[:0]
	if e.cold != nil {
		e.cold.Encode(&l.record)
		e.cold.Pages = nil // a cold key's record is written once
	} else {
		header := l.encode(id)
		state := l.state.Buf
		if len(state) >= minCopy && int64(changes.bytes+len(state)) > l.Pager.maxCommit {
			e.copied = l.Pager.Save(state) // pages are written a few at a time, ahead of the commit
			header.Cold, state = e.copied, nil
		}
		header.Encode(&l.record)
		l.record.Buf = append(l.record.Buf, state...)
	}
	changes.Set(l.nameOf(id), l.record.Buf)
}

// minCopy is the size from which a key's state is worth a page of its own.
const minCopy = 512

func (l *Ledger) freeCopy(e *entry) {
	if e.copied != 0 {
		l.Pager.Free(e.copied)
		e.copied = 0
	}
}

// encode leaves a key's state in l.state.
func (l *Ledger) encode(id uint32) format.Header {
	l.state.Buf = l.state.Buf[:0]
	return l.keys.EncodeWindow(&l.state, id)
}

// nameOf returns the name of a key's record, valid until the next call.
func (l *Ledger) nameOf(id uint32) []byte {
	l.key = l.keys.AppendKey(l.key[:0], id)
	l.name = format.AppendName(l.name[:0], format.WindowsKind, l.key)
	return l.name
}
