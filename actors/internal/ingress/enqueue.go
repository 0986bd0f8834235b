package ingress

import (
	"errors"
	"math"

	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// enqueue numbers some stamped events, and puts them in their shards' batches. A routed
// event travels without its input, which can be worked out again if a hook needs it.
func (a *Admitter[K, T]) enqueue(values []T, records []api.Record[T], from, end int) {
	const few = 8 // so many events are worth a copy for each column
	g, s, f := a.Ingress, &a.staged, &a.functions
	plain := records == nil && (s.routed || a.input(from).Origin == nil) && f.Measure == nil && f.Filter == nil
	together := (len(a.tails) == 1 || f.Key == nil) && f.Filter == nil && end-from >= few
	values = values[:end]
	for {
		var next int
		if together {
			next = message.Append(&s.Stage, values, from, g.arrivals+1, a.tails)
		} else {
			next = message.Deal(&s.Stage, values, from, g.arrivals+1, a.tails)
		}
		if !plain {
			a.complete(values[:next], records, from)
		}
		g.arrivals, from = g.arrivals+uint64(next-from), next
		if from == end {
			return
		}
		shard, _ := message.Split(s.Hashes[from], len(a.tails))
		a.extend(shard, s.Watermarks[from])
	}
}

// complete does what plain events have no need of, for those that have just been dealt. It skips
// the filtered ones, gives the others their metadata, and counts their bytes.
func (a *Admitter[K, T]) complete(values []T, records []api.Record[T], from int) {
	g, s, measure := a.Ingress, &a.staged, a.functions.Measure
	for i := from; i < len(values); i++ {
		record := recordAt(records, i)
		if s.Filtered[i] {
			a.skip(record, g.arrivals+uint64(i-from)+1, s.Watermarks[i])
			continue
		}
		shard, _ := message.Split(s.Hashes[i], len(a.tails))
		block, input, bytes := a.tails[shard], a.input(i).Origin, int64(0)
		if record != nil && (record.ID != "" || record.Properties != nil || record.Ack != nil) {
			d := block.Describe(int(s.Places[i]))
			d.Input, d.ID, d.Properties, d.Ack = input, record.ID, record.Properties, g.keepAck(record.Ack)
			if measure != nil {
				bytes = d.Bytes()
			}
		} else if input != nil && !s.routed {
			block.Describe(int(s.Places[i])).Input = input
		}
		if measure != nil {
			bytes += measure(&message.ValuesOf[T](block)[s.Places[i]])
			block.Bytes += bytes
			g.bytes += bytes
		}
	}
}

// skip counts an event that the spec's Filter left out. Only its ack goes on, to each shard in turn.
func (a *Admitter[K, T]) skip(record *api.Record[T], arrival uint64, watermark int64) {
	g := a.Ingress
	g.own.Accepted++
	g.own.Skipped++
	if record == nil || g.keepAck(record.Ack) == nil {
		g.credits++
		g.unclaimed--
		return
	}
	b := a.batch(int(arrival/message.BlockSize&math.MaxInt32)%len(a.tails), watermark)
	b.Acks = append(b.Acks, record.Ack)
}

// refuse rejects the staged event that extract stopped at. extra is nil unless it is asked.
func (a *Admitter[K, T]) refuse(i int, value T, record *api.Record[T], extra *machine.Extra, reason error) {
	_, unstorable := reason.(*message.Unstorable[K]) //nolint:errorlint // A panic may wrap one.
	_, panicked := errors.AsType[*api.PanicError](reason)
	in, ts := a.input(i), a.staged.Times[i]
	a.Ingress.marks.Hear(&in.Input)
	if !unstorable && (panicked || errors.Is(reason, api.ErrBadKey)) {
		ts = view.MinTime
		if record != nil {
			ts = view.Nanos(record.Time)
		}
	}
	a.reject(value, record, machine.Metadata{Input: in.Origin, Extra: extra}, ts, reason)
	if unstorable {
		a.pass(i, a.Ingress.arrivals, record)
	}
}

func (a *Admitter[K, T]) reject(value T, record *api.Record[T], metadata machine.Metadata, ts int64, reason error) {
	g := a.Ingress
	g.arrivals++
	header := view.Header{Pos: view.Pos{TS: ts, Seq: g.arrivals}, Watermark: g.watermark()}
	if record != nil {
		metadata.ID, metadata.Properties, metadata.Ack = record.ID, record.Properties, g.keepAck(record.Ack)
	}
	b := a.batch(0, header.Watermark)
	b.Rejected = append(b.Rejected, message.Rejected{Header: header, Metadata: metadata, Value: value, Reason: reason})
	g.hurry(0)
}

func recordAt[T any](records []api.Record[T], i int) *api.Record[T] {
	if records == nil {
		return nil
	}
	return &records[i]
}
