package window

import (
	"errors"
	"fmt"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

var errHeld = errors.New("it has events that wait for a function, which a fold or aggregate cannot take over; run the old job until none do")

// reshape is how to read the keys of a former job.
type reshape struct {
	former     *machine.Former
	newMachine func() machine.Machine
}

// BeginReshape has Check and [Window.Reshape] take the keys of a former job, until EndReshape.
func (e *Env[K]) BeginReshape(former *machine.Former) error {
	newMachine, err := e.Operator.FormerMachines(former)
	e.reshape = &reshape{former, newMachine}
	return err
}

// Reshaping reports whether the keys are yet to be reshaped.
func (e *Env[K]) Reshaping() bool { return e.reshape != nil }

// EndReshape notes that they have been. What drains of the former job have dropped, new windows lack too.
func (e *Env[K]) EndReshape() {
	former := e.reshape.former
	e.Drained.Widen(func(span view.Bounds) view.Bounds { return former.Widen(&e.Rules, span) })
	e.reshape = nil
}

func (e *Env[K]) checkFormer(state []byte) error {
	trial := e.reshape.newMachine()
	defer trial.Close()
	_, err := e.decode(&trial, state)
	return err
}

// Reshape fills a new window from a former job's state, which was saved at a moment.
func (w *Window[K]) Reshape(state []byte, at machine.Moment) {
	r := w.env.reshape
	at.Watermark = view.Plus(w.env.Rules.StreamWatermark(at.Watermark), -r.former.Rules.KeyLag)
	old := r.newMachine()
	defer old.Close()
	held, err := w.env.decode(&old, state)
	fault.MustCode("decode a window", err)
	if held != nil && held.front.Pending() {
		at.Watermark = held.front.Headers[0].Watermark // the key has got no further
	}
	// A panic of the new aggregate leaves a window with events missing, so it stops the stream.
	fault.MustCode(fmt.Sprintf("reshape the window of key %#v", w.key), fault.Guard(func() error {
		w.machine.Reshape(r.former, &old, at)
		return nil
	}))
	w.adoptHeld(held)
}
