package window

import (
	"slices"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/actors/internal/state"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/paged"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// heldEvents is a queue: the events in front, then those in pages, then those in back.
type heldEvents struct {
	front *machine.Run
	pages []heldPage
	// back is nil unless events are being spilled.
	back *machine.Run
	// spilled counts the events in pages, and measured is the memory of the
	// others. The events of front before taken are in neither.
	spilled, taken int
	measured       int64
	// requests has the callers of the spilled events that were asked, by arrival.
	requests map[uint64]machine.Request
	// counted is the result of the last count.
	counted heldCount
}

type heldPage struct {
	id     uint64
	events int
}

type heldCount struct {
	events, inMemory int
	bytes            int64
}

// push appends some events: to front, unless they or earlier ones are to be spilled.
func (h *heldEvents) push(from *machine.Run, i, end int, toSpill bool, values Events) {
	to := &h.front
	if toSpill || h.back != nil {
		to = &h.back
	}
	if *to == nil {
		*to = values.NewRun()
	}
	(*to).Append(from, i, end)
	h.measured += values.Measure(from, i, end)
}

// count brings counted up to date, and returns what it was.
func (h *heldEvents) count(values Events) heldCount {
	inMemory := 0
	if front := h.front; front != nil {
		h.measured -= values.Measure(front, h.taken, front.Next)
		if 2*front.Next >= len(front.Headers) {
			front.DropTaken()
		}
		h.taken, inMemory = front.Next, len(front.Headers)-front.Next
	}
	if h.back != nil {
		inMemory += len(h.back.Headers)
	}
	if inMemory == 0 {
		h.measured = 0 // a measure of a map is not quite the same twice
	}
	before := h.counted
	h.counted = heldCount{inMemory + h.spilled, inMemory, h.measured}
	return before
}

// spill moves the full pages of back to the pager.
func (h *heldEvents) spill(pager *state.Pager, values Events) {
	if back := h.back; back != nil {
		end := len(back.Headers) - len(back.Headers)%paged.PageSize
		h.measured -= values.Measure(back, 0, end)
		h.pages = h.save(h.pages, pager, values, back, end)
		back.DropTaken()
	}
}

// spillAll leaves no event in memory.
func (h *heldEvents) spillAll(pager *state.Pager, values Events) {
	if h.front != nil {
		h.pages = append(h.save(nil, pager, values, h.front, len(h.front.Headers)), h.pages...)
	}
	if h.back != nil {
		h.pages = h.save(h.pages, pager, values, h.back, len(h.back.Headers))
	}
	h.front, h.back, h.taken, h.measured = nil, values.NewRun(), 0, 0
}

// save takes the events up to an index, and appends their pages to a list.
func (h *heldEvents) save(pages []heldPage, pager *state.Pager, values Events, events *machine.Run, end int) []heldPage {
	for events.Next < end {
		n := min(end-events.Next, paged.PageSize)
		var w wire.Writer
		encodeHeld(&w, values, events, events.Next, events.Next+n)
		fault.MustCode("encode an event", w.Err)
		pages = append(pages, heldPage{pager.Save(w.Buf), n})
		for i := events.Next; i < events.Next+n; i++ {
			if request := events.ExtraAt(i).Request; request != nil {
				if h.requests == nil {
					h.requests = map[uint64]machine.Request{}
				}
				h.requests[events.Headers[i].Seq] = request
			}
		}
		events.Next, h.spilled = events.Next+n, h.spilled+n
	}
	return pages
}

// refill moves the next events to front, if that has none. It reports false if there are none at all.
func (h *heldEvents) refill(pager *state.Pager, values Events) bool {
	if h.front != nil && h.front.Pending() {
		return true
	}
	if h.front != nil {
		h.measured -= values.Measure(h.front, h.taken, h.front.Next)
	}
	h.front, h.taken = nil, 0
	if len(h.pages) == 0 {
		h.front, h.back = h.back, nil
		return h.front != nil
	}
	page := h.pages[0]
	pager.Flush()
	data, err := pager.Load(page.id)
	view.Must(err)
	r := wire.Reader{Buf: data}
	h.front = decodeHeld(&r, values)
	r.Require(len(h.front.Headers) == page.events)
	fault.MustCode("decode a page of held events", r.End())
	pager.Free(page.id)
	for i, e := range h.front.Headers {
		if extra := h.front.ExtraAt(i); extra.Asked {
			extra.Request = h.requests[e.Seq]
			delete(h.requests, e.Seq)
		}
	}
	h.pages, h.spilled = h.pages[1:], h.spilled-page.events
	h.measured += values.Measure(h.front, 0, page.events)
	return true
}

// encode writes the queue, and appends the pages that it refers to.
func (h *heldEvents) encode(w *wire.Writer, values Events, pages []uint64) []uint64 {
	if h.front == nil {
		w.Count(0)
	} else {
		encodeHeld(w, values, h.front, h.front.Next, len(h.front.Headers))
	}
	if h.back == nil {
		return pages
	}
	pages = slices.Grow(pages, len(h.pages))
	wire.PutList(w, h.pages, func(p heldPage) {
		w.Uint(p.id)
		w.Count(p.events)
		pages = append(pages, p.id)
	})
	encodeHeld(w, values, h.back, 0, len(h.back.Headers))
	return pages
}

// decode reads what encode wrote, which is the last part of a record.
func (h *heldEvents) decode(r *wire.Reader, values Events) {
	h.front = decodeHeld(r, values)
	h.measured = values.Measure(h.front, 0, len(h.front.Headers))
	if len(r.Buf) == 0 {
		return
	}
	h.pages = wire.GetList(r, func() heldPage {
		p := heldPage{r.Uint(), r.Count()}
		r.Require(p.events <= paged.PageSize)
		h.spilled += p.events
		return p
	})
	h.back = decodeHeld(r, values)
	h.measured += values.Measure(h.back, 0, len(h.back.Headers))
}
