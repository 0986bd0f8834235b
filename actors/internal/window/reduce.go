package window

import (
	"time"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

func (w *Window[K]) reduce(pane *machine.Pane, d *Delivery) {
	d.reducing = true
	env, activation, ok := w.env, w.env.call.activation, false
	if env.sampler.Picks() {
		began := time.Now()
		ok = activation.Reduce(&w.machine)
		env.sampler.Observe(env.Activations, began)
	} else {
		ok = activation.Reduce(&w.machine)
	}
	d.reducing = false
	switch {
	case !ok:
		w.refuse(pane, api.ErrSkip)
		w.machine.Commit(pane, machine.Unpublished)
	case pane.Asked:
		w.machine.Commit(pane, w.answer(&env.call))
	default:
		activation.Publish(w.key)
		w.machine.Commit(pane, machine.Published)
	}
}

// recoverReducer, deferred, gives up on what a fold or aggregate panicked on, and
// has the window restarted.
func (w *Window[K]) recoverReducer(d *Delivery) {
	if d.Done || !w.env.reduces || d.adding == nil && !d.reducing {
		return
	}
	if recovered := recover(); recovered != nil {
		w.blame(d, recovered)
	}
}

func (w *Window[K]) blame(d *Delivery, recovered any) {
	env, crash, events := w.env, fault.CrashOf(recovered), d.adding
	d.adding, d.reducing = nil, false
	if _, engine := recovered.(view.Fault); engine {
		panic(crash)
	}
	pane := &env.call.pane
	if events != nil {
		culprit := events.Next - 1
		w.accept(events, d.addingFrom, culprit)
		env.Counters.Accepted++
		event := view.Entry[any]{Pos: events.Headers[culprit].Pos, Origin: events.Origin(culprit), Value: env.Operator.Value(events, culprit)}
		env.giveUp(env.noteFailure(w.key, nil, 1, crash.Cause), []view.Entry[any]{event})
		env.Out.Ack(events.MetadataAt(culprit).Ack)
		panic(restart)
	}
	failure := env.noteFailure(w.key, &pane.Pane, 1, crash.Cause)
	var records []view.Entry[any]
	culprit, blamed := env.Operator.Blame(&w.machine)
	if blamed {
		records = append(records, culprit)
	}
	// The pane is reduced again without the culprit, unless it is that event's own.
	if !blamed || env.Rules.Kind == machine.Trailing && culprit.Seq == pane.Arrival {
		w.machine.Commit(pane, w.refuse(pane, &failure))
	}
	env.giveUp(failure, records)
	if w.extras != nil {
		w.releaseAcks()
	}
	panic(restart)
}
