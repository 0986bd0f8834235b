package ingress

import (
	"fmt"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// lastMover remembers the event that last moved the watermark, for the events
// that turn out late. Moves are many and late events few, so a move only copies
// some fields, and the key becomes text only when a late event is reported.
type lastMover[K comparable] struct {
	// to is where the event moved the watermark. Anything else that moves it leaves to behind.
	to        int64
	key       K
	keyed     bool
	at        view.Pos
	input, id string
	// shared is what describe has returned for this event, if anything.
	shared *machine.Extra
}

// describe returns nil unless it was an event that moved the watermark to where it is.
func (m *lastMover[K]) describe(watermark int64) *machine.Extra {
	if m.to != watermark || m.at.Seq == 0 {
		return nil
	}
	if m.shared == nil {
		event := *m
		m.shared = &machine.Extra{MovedBy: func() api.Mover {
			mover := api.Mover{Time: view.Time(event.at.TS), Input: event.input, ID: event.id, Arrival: event.at.Seq}
			if event.keyed {
				mover.Key = fmt.Sprint(event.key)
			}
			return mover
		}}
	}
	return m.shared
}
