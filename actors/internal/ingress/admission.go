package ingress

import (
	"fmt"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/actors/internal/inputs"
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/panics"
	"github.com/oriel-stream/oriel/internal/view"
)

// staged is the events that are being admitted. They take each step together: find the input, extract, stamp and enqueue.
type staged[K comparable] struct {
	message.Stage[K]
	// inputs has the index of each event's input.
	inputs [message.StageSize]int32
	// earliest and latest are the times that an event may have.
	earliest, latest int64
	// routed is true if each event is on the input that it would be given if it named none.
	routed bool
}

// admit admits events while there is room, or with overdraft all of them, and returns
// how many. source is nil for a sender's.
func (a *Admitter[K, T]) admit(o Offer[T], source *inputs.Feeder, overdraft bool) (admitted int) {
	g, returned := a.Ingress, false
	defer g.failUnless(&returned)
	for admitted < o.Len() && (overdraft || g.hasRoom()) {
		end := min(o.Len(), admitted+message.StageSize)
		if !overdraft {
			end = min(end, admitted+g.credits)
		}
		var values []T
		var records []api.Record[T]
		if o.Records == nil {
			values = o.Values[admitted:end]
		} else {
			records = o.Records[admitted:end]
			values = a.valuesOf(records)
		}
		n, refusal := a.findInputs(values, records, source)
		a.admitStage(values[:n], records)
		if refusal != nil {
			record := &records[n]
			a.reject(values[n], record, machine.Metadata{Input: &view.Origin{Input: record.Input}}, view.Nanos(record.Time), refusal)
			n++
		}
		admitted, g.credits, g.unclaimed = admitted+n, g.credits-n, g.unclaimed+n
	}
	returned = true
	return admitted
}

// admitOne is admit for a sender's single value, which is the commonest message to the PID. It is on the first input.
func (a *Admitter[K, T]) admitOne(value []T) {
	g, returned := a.Ingress, false
	defer g.failUnless(&returned)
	a.stageFirstInput()
	a.admitStage(value, nil)
	g.credits, g.unclaimed, returned = g.credits-1, g.unclaimed+1, true
}

// stageFirstInput stands in for findInputs, for one event from a sender that names no input.
func (a *Admitter[K, T]) stageFirstInput() {
	a.staged.inputs[0], a.staged.routed = 0, false
	a.Ingress.inputs.NoteSender(a.input(0), nil)
}

// failUnless, deferred, stops the stream if user code has ended the goroutine in the midst of an admission.
func (g *Ingress) failUnless(returned *bool) {
	if !*returned {
		g.env.Fail(fault.ErrGoexit)
	}
}

func (a *Admitter[K, T]) valuesOf(records []api.Record[T]) []T {
	if a.values == nil {
		a.values = make([]T, message.StageSize)
	}
	values := a.values[:len(records)]
	for i := range records {
		values[i] = records[i].Value
	}
	return values
}

// findInputs stages the inputs of events, at most up to the first record that names a wrong one, and returns how many.
func (a *Admitter[K, T]) findInputs(values []T, records []api.Record[T], source *inputs.Feeder) (n int, refusal error) {
	set, s, route := &a.Ingress.inputs, &a.staged, a.functions.Route
	s.routed = route != nil && source == nil && records == nil
	if route != nil && source == nil {
		for i := range values {
			name := inputOf(records, i)
			index := route(&values[i], name)
			if index < 0 {
				return i, fmt.Errorf("%w on this event's side of the join", unknownInput(name))
			}
			s.inputs[i] = int32(index)
			set.NoteSender(set.All[index], nil)
		}
		return len(values), nil
	}
	for n < len(values) {
		name := inputOf(records, n)
		in := set.Find(name, source.FirstInput())
		if in == nil {
			return n, unknownInput(name)
		}
		if n > 0 && source != nil && !in.Knows(source) {
			break // a claim wakes an idle input, which must not happen before the earlier events are stamped
		}
		set.NoteSender(in, source)
		end := len(values)
		if records != nil {
			for end = n + 1; end < len(records) && records[end].Input == name; {
				end++
			}
		}
		for index := int32(in.Index()); n < end && len(set.All) > 1; n++ {
			s.inputs[n] = index
		}
		n = end
	}
	return n, nil
}

func inputOf[T any](records []api.Record[T], i int) string {
	if records == nil {
		return ""
	}
	return records[i].Input
}

// input returns that of a staged event.
func (a *Admitter[K, T]) input(i int) *inputs.Input { return a.Ingress.inputs.All[a.staged.inputs[i]] }

// admitStage admits up to message.StageSize events whose inputs are staged. records may be nil.
func (a *Admitter[K, T]) admitStage(values []T, records []api.Record[T]) {
	for from := 0; from < len(values); from++ {
		end, refusal := a.extract(values, records, from)
		a.router.Hash(a.staged.Keys[from:end], a.staged.Hashes[from:])
		a.takeSamples(from, end)
		for from < end {
			from = a.stamp(values, records, from, end)
		}
		if refusal != nil {
			a.refuse(end, values[end], recordAt(records, end), nil, refusal)
		}
	}
}

// takeSamples gives the sample its share of some staged events.
func (a *Admitter[K, T]) takeSamples(from, end int) {
	for first := a.Ingress.arrivals + 1; a.sample.Next < first+uint64(end-from) && from < end; {
		arrival := max(a.sample.Next, first)
		if i := from + int(arrival-first); a.staged.Filtered[i] {
			a.sample.Next = arrival + 1
		} else {
			a.sample.Take(a.staged.Keys[i], arrival)
		}
	}
}

// extract runs the spec's functions on events, up to the first that is refused.
// It changes only what is staged, so a panic leaves nothing half done.
func (a *Admitter[K, T]) extract(values []T, records []api.Record[T], from int) (end int, refusal error) {
	defer func() {
		if r := recover(); r != nil {
			refusal = panics.Error(r)
		}
	}()
	a.staged.earliest, a.staged.latest = a.Ingress.timeRange()
	if a.functions.Time == nil && from == 0 { // after a refusal, the rest have theirs already
		a.stageDefaultTimes(records, len(values))
	}
	refusal = a.callFunctions(values, from, &end)
	return end, refusal
}

// callFunctions keeps end at the event in hand, for the case of a panic. Each call to
// user code costs a reload of every variable, so this has as few as it can.
func (a *Admitter[K, T]) callFunctions(values []T, from int, end *int) error {
	f, s := &a.functions, &a.staged
	for i := uint(from); i < uint(len(values)) && i < message.StageSize; i++ {
		*end = int(i)
		if f.Time != nil {
			s.Times[i] = view.Nanos(f.Time(values[i]))
		}
		if ts := s.Times[i]; ts < s.earliest || ts > s.latest {
			return a.Ingress.reasonAgainst(ts)
		}
		if f.Filter != nil {
			if s.Filtered[i] = !f.Filter(values[i]); s.Filtered[i] {
				clear(s.Keys[i : i+1])
				continue
			}
		}
		if f.Key != nil {
			key := f.Key(values[i])
			if same := key; key != same {
				return api.ErrBadKey
			}
			s.Keys[i] = key
		}
		if f.Storable != nil {
			if err := f.Storable(s.Keys[i], values[i]); err != nil {
				return err
			}
		}
	}
	*end = len(values)
	return nil
}

// stageDefaultTimes gives events their times if the spec has no function for that.
func (a *Admitter[K, T]) stageDefaultTimes(records []api.Record[T], events int) {
	g, times := a.Ingress, a.staged.Times[:events]
	for i := range times {
		switch {
		case !g.env.Settings.RecordTime:
			times[i] = g.marks.Current()
		case records != nil:
			times[i] = view.Nanos(records[i].Time)
		default:
			times[i] = view.MinTime
		}
	}
}

// timeRange returns the times that an event may have.
func (g *Ingress) timeRange() (earliest, latest int64) {
	s := g.env.Settings
	if s.MaxFuture > 0 {
		return s.MinTS, min(s.MaxTS, view.Plus(g.now.Wall, s.MaxFuture))
	}
	return s.MinTS, s.MaxTS
}

func (g *Ingress) reasonAgainst(ts int64) error {
	if s := g.env.Settings; ts < s.MinTS || ts > s.MaxTS {
		return api.ErrTimeRange
	}
	return api.ErrFuture
}
