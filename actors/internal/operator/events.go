package operator

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

func (o *operator[K, T, R]) NewRun() *machine.Run { return &machine.NewEvents[T]().Run }

func (o *operator[K, T, R]) Inspect(run *machine.Run, i int, facts *machine.Facts) error {
	return o.inspect(&machine.EventsOf[T](run).Values[i], facts)
}

func (o *operator[K, T, R]) inspect(event *T, facts *machine.Facts) (err error) {
	defer fault.Catch(&err)
	if o.plan.Gap != nil {
		if err := noteGap(facts, o.plan.Gap(*event)); err != nil {
			return err
		}
	}
	if o.plan.Dedupe != nil {
		facts.ID = o.plan.Dedupe(*event)
	}
	return nil
}

func noteGap(facts *machine.Facts, gap time.Duration) error {
	if gap <= 0 || gap > plan.MaxDuration {
		return fmt.Errorf("%w: %s", api.ErrGap, gap)
	}
	facts.Gap = int64(gap)
	return nil
}

// storedGap returns the gap of an event that has been accepted, and so must have one, whatever the function says now.
func (o *operator[K, T, R]) storedGap(event T) int64 {
	facts := machine.Facts{Gap: 1}
	_ = o.inspect(&event, &facts)
	return facts.Gap
}

func (o *operator[K, T, R]) Value(run *machine.Run, i int) any {
	return machine.EventsOf[T](run).Values[i]
}

func (o *operator[K, T, R]) Input(run *machine.Run, i int) *view.Origin {
	if input := run.MetadataAt(i).Input; input != nil || o.plan.Route == nil {
		return input
	}
	return &view.Origin{Input: o.plan.Inputs[o.plan.Route(&machine.EventsOf[T](run).Values[i], "")].Name}
}

func (o *operator[K, T, R]) Measure(run *machine.Run, i, end int) int64 {
	bytes := int64(end-i) * int64(unsafe.Sizeof(view.Entry[T]{}))
	for ; o.storage.Measure != nil && i < end; i++ {
		bytes += o.storage.Measure(new(machine.EventsOf[T](run).Entry(i)))
	}
	return bytes
}

func (o *operator[K, T, R]) Encode(w *wire.Writer, run *machine.Run, i int) {
	wire.PutEntries(w, o.plan.EventCodec, []view.Entry[T]{machine.EventsOf[T](run).Entry(i)})
}

func (o *operator[K, T, R]) Decode(r *wire.Reader, run *machine.Run) (view.Pos, *view.Origin) {
	var e view.Entry[T]
	entries := wire.GetEntries(r, o.plan.EventCodec, 1)
	if r.Require(len(entries) == 1); r.Err == nil {
		e = entries[0]
	}
	events := machine.EventsOf[T](run)
	events.Values = append(events.Values, e.Value)
	return e.Pos, e.Origin
}

func (o *operator[K, T, R]) AppendBlank(run *machine.Run) {
	var blank T
	events := machine.EventsOf[T](run)
	events.Values = append(events.Values, blank)
}
