package window

import "github.com/oriel-stream/oriel/internal/machine"

// takeRequest returns the Extra that has a pane's caller, or nil if it has none or was asked before a restore.
func (w *Window[K]) takeRequest(pane *machine.Pane) (request *machine.Extra) {
	if !pane.Asked {
		return nil
	}
	slot := &w.env.request
	if *slot == nil && w.extras != nil {
		slot = &w.extras.request
	}
	request, *slot = *slot, nil
	return request
}

// answer gives the value of an asked pane to its caller, who may decline the event.
func (w *Window[K]) answer(c *Call[K]) machine.Outcome {
	switch request := w.takeRequest(&c.pane); {
	case request == nil:
		return machine.Unpublished
	case !c.activation.Answer(w.key, request.Request):
		return w.decline()
	}
	return machine.Published
}

// refuse tells the caller of a pane, if it has one, why there is no answer. An event
// that needed the caller's consent has not had it.
func (w *Window[K]) refuse(pane *machine.Pane, reason error) machine.Outcome {
	request := w.takeRequest(pane)
	if request == nil {
		return machine.Failed
	}
	if request.Request.Refuse(reason); request.Conditional && !pane.Repeat {
		return w.decline()
	}
	return machine.Failed
}

func (w *Window[K]) decline() machine.Outcome {
	w.env.Counters.Skipped++
	return machine.Declined
}
