package window

import (
	"fmt"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/internal/format"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// Encode writes the window's state. One that waits is written as it was before
// the pane in hand, with its held events.
func (w *Window[K]) Encode(out *wire.Writer) format.Header {
	header := format.Header{Events: w.machine.Len(), Pages: w.machine.Encode(out)}
	if w.stall() == nil {
		out.Count(0)
	} else {
		header.Pages = w.stall().encode(out, w.env.Operator, header.Pages)
	}
	if out.Err != nil {
		fault.MustCode(fmt.Sprintf("encode the window of key %#v", w.key), out.Err)
	}
	return header
}

// Decode fills a new window. Its function will be fresh.
func (w *Window[K]) Decode(state []byte) {
	held, err := w.env.decode(&w.machine, state)
	fault.MustCode("decode a window", err)
	w.adoptHeld(held)
}

func (w *Window[K]) adoptHeld(held *heldEvents) {
	if held != nil {
		w.ensureStall().heldEvents = *held
		w.recount()
	}
}

// Check decodes a key's state, so that a codec that does not fit refuses the
// checkpoint instead of failing later. It returns the key's deadlines under the
// spec as it is now, which may have another KeyTTL or trigger.
func (e *Env[K]) Check(state []byte) (due, clockDue int64, err error) {
	if e.reshape != nil {
		return view.MinTime, view.MaxTime, e.checkFormer(state)
	}
	trial := e.Operator.New()
	defer trial.Close()
	held, err := e.decode(&trial, state)
	switch {
	case err != nil:
		return 0, 0, err
	case held != nil || trial.Idle():
		return view.MinTime, view.MaxTime, nil
	}
	return trial.Due(), trial.ClockDue(), nil
}

// decode fills a new machine, and returns the events that were held, or nil.
func (e *Env[K]) decode(m *machine.Machine, state []byte) (*heldEvents, error) {
	r := &wire.Reader{Buf: state}
	m.Decode(r)
	if len(r.Buf) == 1 && r.Buf[0] == 0 {
		return nil, r.Err
	}
	// Only a function makes a window wait, and without one there may be no codec.
	if e.reduces && e.reshape != nil && r.Err == nil {
		return nil, errHeld
	}
	r.Require(!e.reduces)
	held := new(heldEvents)
	held.decode(r, e.Operator)
	return held, r.End()
}

// Spill moves the window's full pages to the store.
func (w *Window[K]) Spill(changed bool) { w.machine.Spill(changed) }

// Sample is that of the machine.
func (w *Window[K]) Sample(visit machine.Sampler) (room int) { return w.machine.Sample(visit) }
