package window

import (
	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// maxSeries is how many panes a window fires between looks at whether the stream still runs.
const maxSeries = 256

// fireRoutine takes the next events, if each only fires a pane of its own. It stops
// short of the next activation that is to be timed, which reduce then has.
func (w *Window[K]) fireRoutine(events *machine.Run, d *Delivery) {
	env, from := w.env, events.Next
	limit := min(len(events.Headers)-from, d.Quota, env.sampler.Unpicked(), maxSeries)
	if limit < 2 || !env.Running() {
		return
	}
	w.reduceRoutine(events, limit)
	w.publishRoutine(events.Headers[from:events.Next])
	w.accept(events, from, events.Next)
	d.Quota -= events.Next - from
	if env.sampler.Skip(events.Next - from); w.extras != nil {
		w.releaseAcks()
	}
}

// publishRoutine publishes the panes of a series together, unless a drain or a reshape may have marked some.
func (w *Window[K]) publishRoutine(events []view.Header) {
	env, pane, alike := w.env, &w.env.call.pane, len(events)
	marks := env.Drained.MayMark()
	if marks {
		alike = 1
	}
	for i := 0; i < len(events); i += alike {
		if w.machine.DescribeRoutine(&events[i], pane); marks {
			w.markPane(pane)
		}
		env.series.Publish(w.key, &pane.Pane, events[i:i+alike], i)
	}
}

// reduceRoutine has the machine store and answer a series. If user code panics, the series is undone,
// and the panic is only logged. The events are then taken one at a time, which finds the one to blame.
func (w *Window[K]) reduceRoutine(run *machine.Run, limit int) {
	defer func() {
		switch recovered := recover().(type) {
		case nil:
		case view.Fault:
			panic(fault.CrashOf(recovered))
		default:
			w.env.Log.Warn().Interface("key", w.key).Bytes("stack", stackOf(fault.CrashOf(recovered).Cause)).
				Msg("aggregate panicked, and is given its events again one at a time")
		}
	}()
	w.env.series.Reduce(&w.machine, run, limit)
}
