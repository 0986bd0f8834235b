package window

import (
	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
)

// takeRequest returns the caller of a pane, or nil if it has none or was asked before a restore.
func (w *Window[K, T, R]) takeRequest(pane *machine.Pane) (request *message.Request[K, R]) {
	if !pane.Asked {
		return nil
	}
	slot := &w.env.request
	if *slot == nil && w.extras != nil {
		slot = &w.extras.request
	}
	request, _ = (*slot).(*message.Request[K, R])
	*slot = nil
	return request
}

// answer gives the value of an asked pane to its caller, who may decline the event.
func (w *Window[K, T, R]) answer(pane *machine.Pane, value *R) machine.Outcome {
	request := w.takeRequest(pane)
	if request == nil {
		return machine.Unpublished
	}
	stored := true
	var err error
	if request.Accept != nil && !pane.Repeat {
		stored = false
		err = fault.Guard(func() error { stored = request.Decide(*value); return nil })
	}
	result := &w.env.result
	w.env.Out.Describe(result, w.key, &pane.Pane, value)
	request.Answer(result, stored, err)
	*result = api.Result[K, R]{}
	if !stored {
		return w.decline()
	}
	return machine.Published
}

// refuse tells the caller of a pane, if it has one, why there is no answer. An event
// that needed the caller's consent has not had it.
func (w *Window[K, T, R]) refuse(pane *machine.Pane, reason error) machine.Outcome {
	request := w.takeRequest(pane)
	if request == nil {
		return machine.Failed
	}
	if request.Refuse(reason); request.Accept != nil && !pane.Repeat {
		return w.decline()
	}
	return machine.Failed
}

func (w *Window[K, T, R]) decline() machine.Outcome {
	w.env.Counters.Skipped++
	return machine.Declined
}
