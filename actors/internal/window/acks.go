package window

import (
	"slices"

	"github.com/oriel-stream/oriel/internal/deque"
	"github.com/oriel-stream/oriel/internal/view"
)

// pendingAcks is the acks of a key's stored events. It is used only without a
// store: with one, checkpoints cover the events. Most go with the next pane, so one
// pass finds them. Only if many stay are they worth keeping in order.
type pendingAcks struct {
	recent []pendingAck
	heap   deque.Heap[pendingAck]
}

func (p *pendingAcks) push(a pendingAck) { p.recent = append(p.recent, a) }

func (p *pendingAcks) empty() bool { return len(p.recent)+len(p.heap) == 0 }

// popBefore moves the acks of the events before a place to a list.
func (p *pendingAcks) popBefore(horizon view.Pos, to []func()) []func() {
	const few = 32
	for len(p.heap) > 0 && p.heap[0].at.Less(horizon) {
		to = append(to, p.heap.Pop().ack)
	}
	kept := 0
	for _, a := range p.recent {
		switch {
		case a.at.Less(horizon):
			to = append(to, a.ack)
		case kept < few:
			p.recent[kept] = a
			kept++
		default:
			p.heap.Push(a)
		}
	}
	p.recent = slices.Delete(p.recent, kept, len(p.recent))
	return to
}

type pendingAck struct {
	at  view.Pos
	ack func()
}

// Before orders acks by the places of their events.
func (a pendingAck) Before(other pendingAck) bool { return a.at.Less(other.at) }
