// Package reopen knows which windows a stream has published before, and then
// lost the events of.
//
// Drain fires windows before their time and drops them. If a stream is then
// spawned on the same store, an event can open such a window again. Its panes
// lack the earlier events, and would repeat the IDs of earlier panes. So a drain
// saves, for each key, the spans of time that its dropped windows covered, and
// raises the store's generation. A later pane in such a span is partial, and
// carries the generation. A key's spans are forgotten once no event can reach them.
//
// A drain that crashes before it commits has published windows but dropped none.
// Their later panes are whole, and carry the generation that was saved ahead of it.
package reopen

import (
	"slices"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/format"
	"github.com/oriel-stream/oriel/internal/view"
)

// Ledger has the spans of one shard's keys.
type Ledger[K comparable] struct {
	// Aligned is true if a window's bounds do not depend on its events.
	Aligned  bool
	Lateness int64
	// History is the store's, as of the restore.
	History format.History

	// spans are in order, and do not touch. noted is those of the drain in hand.
	spans, noted map[K][]view.Bounds
	// sweepAt is a watermark before which no key's spans can be forgotten.
	sweepAt int64
	// widened is true if spans have changed since they were saved.
	widened bool
}

// Restore takes on a key's saved spans.
func (l *Ledger[K]) Restore(key K, spans []view.Bounds) {
	if l.spans == nil {
		l.spans = map[K][]view.Bounds{}
	}
	l.spans[key], l.sweepAt = spans, view.MinTime
}

// Widen replaces each saved span with one that has it, for the windows of a reshaped job.
func (l *Ledger[K]) Widen(widen func(view.Bounds) view.Bounds) {
	for key, spans := range l.spans {
		for i := range spans {
			spans[i] = widen(spans[i])
		}
		l.spans[key], l.widened = view.Join(nil, spans...), true
	}
}

// Len returns how many keys have saved spans.
func (l *Ledger[K]) Len() int { return len(l.spans) }

// MayMark reports whether Mark can change any pane. l may be nil.
func (l *Ledger[K]) MayMark() bool { return l != nil && l.History.Generation > 0 }

// Mark says of a pane whether it is partial, and in which generation. A window
// whose length is a count has no span, and its last event's arrival in its ID.
func (l *Ledger[K]) Mark(key K, pane *view.Pane) {
	if !l.MayMark() || pane.Start == view.MinTime {
		return
	}
	pane.Partial = pane.Partial || pane.Start < l.History.RewoundAt && l.History.RewoundAt < pane.End ||
		slices.ContainsFunc(l.spans[key], func(s view.Bounds) bool {
			if l.Aligned {
				return s.Start <= pane.Start && pane.End <= s.End
			}
			return pane.Start < s.End && s.Start < pane.End
		})
	// The former job of a reshape may have numbered the same window's early and late panes otherwise.
	renumbered := pane.Timing != uint8(api.OnTime) && pane.Start < l.History.ReshapedUpTo
	if pane.Partial || renumbered || pane.Start < l.History.RewoundFrom {
		pane.Generation = l.History.Generation
	}
}

// Note records that the drain in hand drops a key's windows in a span.
func (l *Ledger[K]) Note(key K, span view.Bounds) {
	if span.Start == view.MinTime || span.Start >= span.End {
		return
	}
	if l.noted == nil {
		l.noted = map[K][]view.Bounds{}
	}
	l.noted[key] = view.Join(l.noted[key], span)
}

// Save passes write each key whose record has changed, with nil spans to delete
// it. holds says whether a key has windows, which may be yet to fire, as when a session outlasts the span
// that it began in. Save reports whether a drain has added spans.
func (l *Ledger[K]) Save(watermark int64, holds func(K) bool, write func(K, []view.Bounds)) (added bool) {
	if watermark >= l.sweepAt {
		l.sweepAt = view.MaxTime
		for key, spans := range l.spans {
			expiry := view.Plus(spans[len(spans)-1].End, l.Lateness+1)
			if expiry <= watermark && !holds(key) {
				delete(l.spans, key)
				write(key, nil)
			} else {
				l.sweepAt = min(l.sweepAt, expiry)
			}
		}
	}
	if l.widened {
		for key, spans := range l.spans {
			write(key, spans)
		}
		l.widened = false
	}
	for key, spans := range l.noted {
		l.Restore(key, view.Join(spans, l.spans[key]...))
		write(key, l.spans[key])
	}
	added, l.noted = len(l.noted) > 0, nil
	return added
}
