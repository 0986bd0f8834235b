package window

import (
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/wire"
)

// A held event is its watermark, and a list of one entry. If it has an Extra that
// matters after a restore, an empty list and that come in between.
const (
	untrustedFlag = 1 << iota
	askedFlag
	writeFlag
)

func flagIf(set bool, flag uint64) uint64 {
	if set {
		return flag
	}
	return 0
}

func encodeHeld(w *wire.Writer, values Events, events *machine.Run, i, end int) {
	w.Count(end - i)
	for ; i < end; i++ {
		w.Int(events.Headers[i].Watermark)
		if encodeExtra(w, events.ExtraAt(i), events.Headers[i].Seq) {
			values.Encode(w, events, i)
		}
	}
}

// encodeExtra reports whether an event follows.
func encodeExtra(w *wire.Writer, extra *machine.Extra, arrival uint64) bool {
	if flags := flagIf(extra.Untrusted, untrustedFlag) | flagIf(extra.Asked, askedFlag) | flagIf(extra.Writes != nil, writeFlag); flags != 0 {
		w.Count(0)
		w.Uint(flags)
	}
	if extra.Writes != nil {
		w.Uint(arrival)
		wire.PutMap(w, extra.Writes, func(data []byte) {
			if w.Bool(data != nil) {
				w.Bytes(data)
			}
		})
	}
	return extra.Writes == nil
}

func decodeHeld(r *wire.Reader, values Events) *machine.Run {
	events := values.NewRun()
	for n := r.Len(); n > 0 && r.Err == nil; n-- {
		watermark := r.Int()
		extra, arrival := decodeExtra(r)
		at, origin := view.Pos{TS: view.MinTime, Seq: arrival}, (*view.Origin)(nil)
		if extra.OrNone().Writes == nil {
			at, origin = values.Decode(r, events)
		} else {
			values.AppendBlank(events)
		}
		metadata := machine.MetadataOf(origin)
		metadata.Extra = extra
		events.Headers, events.Metadata = append(events.Headers, view.Header{Pos: at, Watermark: watermark}), append(events.Metadata, metadata)
	}
	return events
}

// decodeExtra returns nil if there is none. arrival is set for a write.
func decodeExtra(r *wire.Reader) (extra *machine.Extra, arrival uint64) {
	if len(r.Buf) == 0 || r.Buf[0] != 0 {
		return nil, 0
	}
	r.Count()
	flags := r.Uint()
	extra = &machine.Extra{Untrusted: flags&untrustedFlag != 0, Asked: flags&askedFlag != 0}
	if flags&writeFlag != 0 {
		arrival = r.Uint()
		extra.Writes = wire.GetMap(r, func() []byte {
			if !r.Bool() {
				return nil
			}
			return append([]byte{}, r.Bytes()...)
		})
		r.Require(extra.Writes != nil)
	}
	return extra, arrival
}
