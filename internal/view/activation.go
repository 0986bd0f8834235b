package view

import (
	"cmp"
	"slices"
	"time"
)

// Bounds is a window's start and end.
type Bounds struct{ Start, End int64 }

// Join adds some spans to a list that is in order, and whose spans do not touch. It joins those that would.
func Join(list []Bounds, spans ...Bounds) []Bounds {
	for _, span := range spans {
		from, _ := slices.BinarySearchFunc(list, span.Start, func(other Bounds, t int64) int { return cmp.Compare(other.End, t) })
		to := from
		for ; to < len(list) && list[to].Start <= span.End; to++ {
			span = Bounds{min(span.Start, list[to].Start), max(span.End, list[to].End)}
		}
		list = slices.Replace(list, from, to, span)
	}
	return list
}

// Pane describes one firing of one window.
type Pane struct {
	// Start is MinTime for a count length.
	Start, End int64
	// Last is the latest event time that the window can hold.
	Last int64
	// Arrival is that of the pane's last event, on shapes with a count.
	Arrival uint64
	Index   int
	Timing  uint8
	Forced  bool
	Final   bool
	// Timer is the name of the timer that fired, if one did.
	Timer string
	// Partial and Generation are set for what a drain or a reshape has done to the window.
	Partial    bool
	Generation int
	Replaces   []Bounds
	// Stamp orders panes across keys: the watermark that made the pane due
	// and, if an event set it off, that event's arrival.
	Stamp Pos
}

// TimerChange sets or cancels one of a key's timers.
type TimerChange struct {
	Name string
	// At is a watermark or, with OnClock, a wait. It is MaxTime to cancel.
	At      int64
	OnClock bool
}

// Activation is the message to a function: a pane and its views.
type Activation[K comparable, T any] struct {
	Key K
	*Pane
	Views[T]
	Fresh bool
	// Zone is where bounds are reported.
	Zone *time.Location
	// Scoper makes Scope on first use, so that a function that never asks
	// for its context allocates nothing.
	Scoper Scoper
	Scope  *Scope
}

// Scoper makes the context of an activation.
type Scoper interface{ NewScope() *Scope }

// OpenScope makes Scope.
func (a *Activation[K, T]) OpenScope() {
	s := a.Scoper.NewScope()
	if a.Scope = s; s.Timers != nil && s.Timers.Fired {
		s.Timers.Depth = a.Index
	}
	if s.Watermark == MinTime {
		s.standIn = a.Pane.Last
		if last := a.Views.Last(&a.All); last != nil {
			s.standIn = last.TS
		}
	}
}

// In converts nanoseconds to a time in the activation's zone.
func (a *Activation[K, T]) In(ns int64) time.Time { return TimeIn(ns, a.Zone) }

// TimeIn converts nanoseconds to a time in a zone. MinTime becomes the zero time.
func TimeIn(ns int64, zone *time.Location) time.Time {
	if ns == MinTime {
		return time.Time{}
	}
	return time.Unix(ns/1e9, ns%1e9).In(zone)
}

// Window is the underlying type of api.Window.
type Window[K comparable, T any] struct{ activation *Activation[K, T] }

// WindowOf wraps an activation.
func WindowOf[K comparable, T any](a *Activation[K, T]) Window[K, T] { return Window[K, T]{a} }

// Activation unwraps the window.
func (w Window[K, T]) Activation() *Activation[K, T] { return w.activation }
