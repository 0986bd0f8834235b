package machine

import (
	"slices"
	"unsafe"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/view"
)

// Metadata is what a record has beside its value. It travels by value, in a
// column of its own, so events without any pay nothing for it.
type Metadata struct {
	// Input is shared by all events of one input. It is nil for the unnamed one.
	Input      *view.Origin
	ID         string
	Properties map[string]string
	Ack        func()
	// Extra is nil for nearly every event.
	Extra *Extra
}

// Extra is what only a few events carry.
type Extra struct {
	// MovedBy is set for an event that is behind the watermark, if another event moved that there.
	MovedBy func() api.Mover
	// Untrusted is true if the event may move no watermark.
	Untrusted bool
	// Asked is true if the event's pane goes to a caller, and Conditional if that may decline the event.
	Asked, Conditional bool
	// Request is the caller's. It is nil if the event was asked before a restore.
	Request Request
	// Writes, unless it is nil, makes this no event but a change of the key's
	// context state, which keeps its place among the events. Its time is view.MinTime.
	Writes map[string][]byte
}

// Request is a caller that waits for an answer.
type Request interface{ Refuse(error) }

var noExtra Extra

// OrNone returns an Extra to read, even if e is nil.
func (e *Extra) OrNone() *Extra {
	if e == nil {
		return &noExtra
	}
	return e
}

// Run is events of one key, in order of arrival and in columns. Next moves past
// an event before any user code sees it, so after a panic the culprit is at Next-1.
type Run struct {
	Headers []view.Header
	// Metadata is empty, or as long as Headers at least.
	Metadata []Metadata
	Next     int
	// typed is the Events that the run is part of. Only code that knows their type looks into it.
	typed interface {
		appendValues(from *Run, i, end int)
		dropValues(n int)
	}
}

// Events is a Run with its values.
type Events[T any] struct {
	Run
	Values []T
}

// NewEvents returns an empty run of events.
func NewEvents[T any]() *Events[T] {
	e := new(Events[T])
	e.typed = e
	return e
}

// EventsOf returns the events that a run is part of.
func EventsOf[T any](run *Run) *Events[T] { return run.typed.(*Events[T]) }

func valuesOf[T any](run *Run) []T { return EventsOf[T](run).Values }

func (e *Events[T]) appendValues(from *Run, i, end int) {
	e.Values = append(e.Values, valuesOf[T](from)[i:end]...)
}

func (e *Events[T]) dropValues(n int) { e.Values = slices.Delete(e.Values, 0, n) }

// Pending reports whether the run has events left.
func (r *Run) Pending() bool { return r.Next < len(r.Headers) }

// MetadataAt returns the metadata of the event at index i.
func (r *Run) MetadataAt(i int) (d Metadata) {
	if len(r.Metadata) > 0 {
		d = r.Metadata[i]
	}
	return d
}

// ExtraAt returns the Extra of the event at index i, for reading. It is never nil.
func (r *Run) ExtraAt(i int) *Extra {
	if len(r.Metadata) == 0 {
		return &noExtra
	}
	return r.Metadata[i].Extra.OrNone()
}

// Origin returns the origin of the event at index i, or nil.
func (r *Run) Origin(i int) *view.Origin {
	if len(r.Metadata) == 0 {
		return nil
	}
	return r.Metadata[i].Origin()
}

// Entry returns the event at index i as a store would keep it.
func (e *Events[T]) Entry(i int) view.Entry[T] {
	return view.Entry[T]{Pos: e.Headers[i].Pos, Origin: e.Origin(i), Value: e.Values[i]}
}

// Origin returns what a store keeps of the metadata, or nil.
func (d *Metadata) Origin() *view.Origin {
	if !d.own() {
		return d.Input
	}
	origin := new(view.Origin)
	d.fill(origin)
	return origin
}

// MetadataOf is the reverse of Origin.
func MetadataOf(origin *view.Origin) Metadata {
	if origin == nil {
		return Metadata{}
	}
	return Metadata{Input: origin, ID: origin.ID, Properties: origin.Properties}
}

// Bytes estimates the memory of the event's own origin.
func (d *Metadata) Bytes() int64 {
	if !d.own() {
		return 0
	}
	const mapBytes = 340
	bytes := int(unsafe.Sizeof(view.Origin{})) + len(d.ID)
	if d.Properties != nil {
		bytes += mapBytes
	}
	for name, value := range d.Properties {
		bytes += len(name) + len(value)
	}
	return int64(bytes)
}

// own reports whether the event's origin says more than its input.
func (d *Metadata) own() bool { return d.ID != "" || d.Properties != nil }

func (d *Metadata) fill(origin *view.Origin) {
	origin.ID, origin.Properties = d.ID, d.Properties
	if d.Input != nil {
		origin.Input = d.Input.Input
	}
}

// appendOrigins appends the origins of some events. They take one allocation
// together, which suits events that are of one key and so expire together.
func appendOrigins(to []*view.Origin, metadata []Metadata) []*view.Origin {
	var room []view.Origin
	for i := range metadata {
		d := &metadata[i]
		origin := d.Input
		if d.own() {
			if len(room) == 0 {
				room = make([]view.Origin, min(len(metadata)-i, 64))
			}
			origin, room = &room[0], room[1:]
			d.fill(origin)
		}
		to = append(to, origin)
	}
	return to
}

// Append adds copies of some events of another run.
func (r *Run) Append(from *Run, i, end int) {
	r.typed.appendValues(from, i, end)
	if len(from.Metadata) > 0 {
		r.Metadata = append(r.Metadata, make([]Metadata, len(r.Headers)-len(r.Metadata))...)
		r.Metadata = append(r.Metadata, from.Metadata[i:end]...)
	} else if len(r.Metadata) > 0 {
		r.Metadata = append(r.Metadata, make([]Metadata, end-i)...)
	}
	r.Headers = append(r.Headers, from.Headers[i:end]...)
}

// DropTaken deletes the events before Next.
func (r *Run) DropTaken() {
	r.typed.dropValues(r.Next)
	r.Headers, r.Metadata = slices.Delete(r.Headers, 0, r.Next), slices.Delete(r.Metadata, 0, min(r.Next, len(r.Metadata)))
	r.Next = 0
}
