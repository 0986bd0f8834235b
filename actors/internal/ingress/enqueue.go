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
	g, s, tails := a.Ingress, &a.staged, a.tails
	plain := records == nil && (s.routed || a.input(from).Origin == nil) && a.functions.Measure == nil
	arrival := g.arrivals
	values = values[:end]
	for i := uint(from); i < uint(len(values)) && i < stageSize; i++ {
		arrival++
		if s.filtered[i] {
			a.skip(recordAt(records, int(i)), arrival, s.watermarks[i])
			continue
		}
		shard, hash := message.Split(s.hashes[i], len(tails))
		block := tails[shard]
		if block == nil || block.Len == message.BlockSize {
			block = a.extend(shard, s.watermarks[i])
		}
		at := block.Len & (message.BlockSize - 1)
		block.Len++
		h := &block.Headers[at]
		h.TS, h.Seq, h.Watermark = s.times[i], arrival, s.watermarks[i]
		block.Keys[at], block.Tags[at], message.ValuesOf[T](block)[at] = a.keys[i], hash, values[i]
		if !plain {
			a.describe(block, a.input(int(i)).Origin, recordAt(records, int(i)))
		}
	}
	g.arrivals = arrival
}

// describe gives a block's last event its metadata, and counts its bytes.
func (a *Admitter[K, T]) describe(block *message.Block[K], input *view.Origin, record *api.Record[T]) {
	bytes := int64(0)
	if record != nil && (record.ID != "" || record.Properties != nil || record.Ack != nil) {
		d := block.Describe()
		d.Input, d.ID, d.Properties, d.Ack = input, record.ID, record.Properties, a.Ingress.keepAck(record.Ack)
		if a.functions.Measure != nil {
			bytes = d.Bytes()
		}
	} else if input != nil && !a.staged.routed {
		block.Describe().Input = input
	}
	if a.functions.Measure != nil {
		bytes += a.functions.Measure(&message.ValuesOf[T](block)[block.Len-1])
		block.Bytes += bytes
		a.Ingress.bytes += bytes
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
	in, ts := a.input(i), a.staged.times[i]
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
