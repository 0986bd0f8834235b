// Package view declares what lies behind api.Window and api.Context, so that
// the engine can fill them in while their fields stay out of the public API.
package view

import (
	"cmp"
	"maps"
	"math"
	"time"
)

// The ends of the time line, in nanoseconds since the epoch.
const (
	MinTime int64 = math.MinInt64
	MaxTime int64 = math.MaxInt64
)

// Time converts nanoseconds to a UTC time. MinTime becomes the zero time.
func Time(ns int64) time.Time {
	if ns == MinTime {
		return time.Time{}
	}
	return time.Unix(0, ns).UTC()
}

// Nanos converts a time to nanoseconds, saturating at the ends of the line.
func Nanos(t time.Time) int64 {
	const limit = MaxTime / int64(time.Second)
	switch s := t.Unix(); {
	case s >= limit:
		return MaxTime
	case s < -limit:
		return MinTime
	default:
		return s*int64(time.Second) + int64(t.Nanosecond())
	}
}

// Plus adds d to t, saturating at the ends of the line.
func Plus(t, d int64) int64 {
	sum := t + d
	switch {
	case d > 0 && sum < t:
		return MaxTime
	case d < 0 && sum > t:
		return MinTime
	}
	return sum
}

// Pos is a place in a key's order of events: by time, then by arrival.
// Arrivals start at 1, so Pos{TS: t} comes before every event at t.
type Pos struct {
	TS  int64
	Seq uint64
}

// The places before and after every entry.
var (
	Beginning = Pos{TS: MinTime}
	Ending    = Pos{TS: MaxTime}
)

// Less reports whether p comes before q.
func (p Pos) Less(q Pos) bool { return p.TS < q.TS || p.TS == q.TS && p.Seq < q.Seq }

// Compare orders p and q.
func (p Pos) Compare(q Pos) int {
	return cmp.Or(cmp.Compare(p.TS, q.TS), cmp.Compare(p.Seq, q.Seq))
}

// After returns the first place after p.
func (p Pos) After() Pos { return Pos{p.TS, p.Seq + 1} }

// Header is what admission decides about an event.
type Header struct {
	Pos
	// Watermark is the one that the event is judged against.
	Watermark int64
}

// Stamp returns the place among a stream's panes of one that the event fires.
func (h *Header) Stamp() Pos { return Pos{h.Watermark, h.Seq} }

// Origin is what a source said about an event. It is never modified.
type Origin struct {
	Input      string
	ID         string
	Properties map[string]string
}

// Entry is a stored value with its place. Origin is nil for a plain event on
// an unnamed input.
type Entry[V any] struct {
	Pos
	Origin *Origin
	Value  V
}

// Record has the fields of api.Record, and converts to it.
type Record[T any] struct {
	Value      T
	Time       time.Time
	Input      string
	ID         string
	Properties map[string]string
	Arrival    uint64
	Ack        func()
}

// RecordOf returns an event as user code sees it.
func RecordOf[T any](e *Entry[T]) Record[T] {
	r := Record[T]{Value: e.Value, Time: Time(e.TS), Arrival: e.Seq}
	if o := e.Origin; o != nil {
		r.Input, r.ID, r.Properties = o.Input, o.ID, maps.Clone(o.Properties)
	}
	return r
}
