package message

import (
	"fmt"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/view"
)

// Mover remembers the event that last moved the watermark, since a late event's metadata
// names that. Moves are many and late events few, so a move only copies some
// fields, and the key becomes text only when a late event is reported.
type Mover[K comparable] struct {
	// To is where the event moved the watermark. Anything else that moves it leaves To behind.
	To        int64
	Key       K
	Keyed     bool
	At        view.Pos
	Input, ID string
	// shared is what Describe has returned for this event, if anything.
	shared *machine.Extra
}

// Describe returns nil unless it was an event that moved the watermark to where it is.
func (m *Mover[K]) Describe(watermark int64) *machine.Extra {
	if m.To != watermark || m.At.Seq == 0 {
		return nil
	}
	if m.shared == nil {
		event := *m
		m.shared = &machine.Extra{MovedBy: func() api.Mover {
			mover := api.Mover{Time: view.Time(event.At.TS), Input: event.Input, ID: event.ID, Arrival: event.At.Seq}
			if event.Keyed {
				mover.Key = fmt.Sprint(event.Key)
			}
			return mover
		}}
	}
	return m.shared
}
