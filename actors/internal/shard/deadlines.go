package shard

import (
	"github.com/oriel-stream/oriel/internal/deque"
	"github.com/oriel-stream/oriel/internal/view"
)

// deadlines queues keys by when they are due. Nothing is ever searched for: an entry
// at another time than its key's deadline is stale. A deadline that moves later is only
// queued again when an earlier entry comes up, so a session that keeps growing costs little here.
type deadlines struct {
	agenda deque.Agenda[uint32]
	// times is by ID, and stops at the last key that has had a deadline.
	times []int64
	// moved is true for the keys whose deadline is later than their entry.
	moved []bool
}

// set changes a key's deadline. MaxTime means none.
func (d *deadlines) set(id uint32, due int64) {
	was := d.of(id)
	if due == was {
		return
	}
	for int(id) >= len(d.times) {
		d.times, d.moved = append(d.times, view.MaxTime), append(d.moved, false)
	}
	d.times[id], d.moved[id] = due, due > was && due != view.MaxTime
	if due < was {
		if d.agenda.Push(due, id); d.agenda.Len() > 2*len(d.times)+1024 {
			d.rebuild()
		}
	}
}

func (d *deadlines) of(id uint32) int64 {
	if int(id) >= len(d.times) {
		return view.MaxTime
	}
	return d.times[id]
}

// rebuild leaves no stale entry.
func (d *deadlines) rebuild() {
	d.agenda = deque.Agenda[uint32]{}
	clear(d.moved)
	for id, due := range d.times {
		if due != view.MaxTime {
			d.agenda.Push(due, uint32(id))
		}
	}
}

// renumber gives each key a new ID: its index in the list of old ones.
func (d *deadlines) renumber(old []uint32) {
	was := *d
	*d = deadlines{}
	for id, oldID := range old {
		d.set(uint32(id), was.of(oldID))
	}
}

// next returns a time no later than the first deadline.
func (d *deadlines) next() int64 { return d.agenda.Next() }

// due reports whether some key is due at or before now. It leaves next exact if so.
func (d *deadlines) due(now int64) bool {
	for d.agenda.Len() > 0 && d.agenda.Next() <= now {
		id := d.agenda.First()
		if d.times[id] == d.agenda.Next() {
			return true
		}
		if d.agenda.Pop(); d.moved[id] {
			d.moved[id] = false
			d.agenda.Push(d.times[id], id)
		}
	}
	return false
}

// pop returns the key that due found, which then has no deadline.
func (d *deadlines) pop() uint32 {
	id := d.agenda.Pop().Value
	d.times[id], d.moved[id] = view.MaxTime, false
	return id
}
