package machine

import (
	"slices"

	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// reader is an incremental function's cursor in a key's history. It remembers
// the previous pane by its bounds, so New and Expired are differences of spans,
// and cost O(new + expired) however large the window.
type reader struct {
	// The previous pane is the events in shown, less the stragglers at places
	// that have been stored there since. If listed, it is the events at places.
	shown    span
	shownLen int
	places   []view.Pos
	listed   bool
	// known is true if the function has had that pane, and so is not fresh.
	known bool
	// owing is true if the function has had events as New but not as Expired, and
	// owed is then the bounds of their pane. releasing is true if no later pane
	// will hand them back.
	owing, releasing bool
	owed             view.Bounds
	// function is the instance that has had that pane, or nil. The machine only keeps it for its window.
	function any
}

var nothing = span{view.Ending, view.Beginning}

func newReader() *reader { return &reader{shown: nothing} }

func (r *reader) noteStored(p view.Pos) {
	if !r.listed && r.shown.holds(p) {
		r.places = append(r.places, p)
	}
}

// show makes p the previous pane. A timer's has the events of the one before.
func (r *reader) show(p *Pane) {
	if p.action == fireTimer {
		r.known = true
		return
	}
	r.known, r.owing, r.owed = true, !p.empty, view.Bounds{Start: p.Start, End: p.End}
	r.shown, r.shownLen, r.places, r.listed = p.span, p.size, r.places[:0], p.unshown && !p.empty
	if p.empty {
		r.shown, r.shownLen = nothing, 0
	} else if p.unshown {
		r.places = append(r.places, p.state.places...)
	}
}

// endAt cuts the previous pane of an open window off after the key's last event,
// so that the events that follow in order are no stragglers.
func (r *reader) endAt(last view.Pos) {
	if !r.listed && last.Less(r.shown.to) {
		r.shown.to = last.After()
	}
}

// clear leaves no previous pane. A release that is owed still comes.
func (r *reader) clear() {
	if r != nil {
		r.known, r.function, r.shown, r.shownLen, r.places, r.listed = false, nil, nothing, 0, nil, false
	}
}

// movesOnTo reports whether both panes are whole spans, and neither bound goes back.
func (r *reader) movesOnTo(p *Pane) bool {
	return r.known && !p.empty && !p.unshown && len(r.places) == 0 && r.shownLen > 0 &&
		!p.span.from.Less(r.shown.from) && !p.span.to.Less(r.shown.to)
}

// appendSpans appends the events of the previous pane.
func (r *reader) appendSpans(spans []span) []span {
	switch {
	case r == nil || r.shownLen == 0:
		return spans
	case r.listed:
		return appendPlaces(spans, r.places)
	}
	slices.SortFunc(r.places, view.Pos.Compare)
	from := r.shown.from
	for _, straggler := range r.places {
		spans, from = append(spans, span{from, straggler}), straggler.After()
	}
	return append(spans, span{from, r.shown.to})
}

// appendSpans appends the events of the pane.
func (p *Pane) appendSpans(spans []span) []span {
	switch {
	case p.empty:
		return spans
	case p.unshown:
		return appendPlaces(spans, p.state.places)
	}
	return append(spans, p.span)
}

func appendPlaces(spans []span, places []view.Pos) []span {
	slices.SortFunc(places, view.Pos.Compare)
	for _, p := range places {
		spans = append(spans, span{p, p.After()})
	}
	return spans
}

// compare fills in the views of any pane, however it lies to the previous one.
func (m *Machine) compare(p *Pane, all, added, expired *view.View) {
	s, events := m.shared, m.store.events()
	s.now, s.before = p.appendSpans(s.now[:0]), s.before[:0]
	if p.action == fireTimer {
		s.now = m.reader.appendSpans(s.now)
	}
	if !m.Fresh() {
		s.before = m.reader.appendSpans(s.before)
	}
	subtract(events, added, s.now, s.before)
	if len(s.before) == 0 {
		all.Runs, all.Len = append(all.Runs, added.Runs...), added.Len
		return
	}
	subtract(events, expired, s.before, s.now)
	for _, part := range s.now {
		cover(events, all, part)
	}
	all.Len = m.reader.shownLen + added.Len - expired.Len
}

// subtract makes into the events of a that are not in b. Both are in order.
func subtract(events history, into *view.View, a, b []span) {
	for _, rest := range a {
		for ; len(b) > 0 && b[0].from.Less(rest.to); b = b[1:] {
			cover(events, into, span{rest.from, b[0].from})
			if rest.from.Less(b[0].to) {
				rest.from = b[0].to
			}
			if rest.to.Less(b[0].to) {
				break
			}
		}
		cover(events, into, rest)
	}
	for _, run := range into.Runs {
		into.Len += events.Distance(run.From, run.To)
	}
}

func cover(events history, into *view.View, part span) {
	if part.from.Less(part.to) {
		into.Add(events.Seek(part.from), events.Seek(part.to))
	}
}

// encode writes the previous pane, which a timer's activation shows again.
func (r *reader) encode(w *wire.Writer) {
	if !w.Bool(r != nil && r.shownLen > 0) {
		return
	}
	w.Pos(r.shown.from)
	w.Pos(r.shown.to)
	w.Count(r.shownLen)
	w.Bool(r.listed)
	wire.PutList(w, r.places, w.Pos)
}

func (r *reader) decode(in *wire.Reader) {
	if in.Bool() {
		r.shown, r.shownLen, r.listed, r.places = span{in.Pos(), in.Pos()}, in.Count(), in.Bool(), wire.GetList(in, in.Pos)
	}
}
