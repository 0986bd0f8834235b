// Package mailbox has the two mailboxes of a stream's actors, and every
// workaround for protoactor.
//
// A [Queued] mailbox runs its actor on a goroutine. An [Inline] one runs it on
// the sender's, which makes a message to a window little more than a call.
package mailbox

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/internal/deque"
)

// backlog is the messages that an actor has yet to see. System messages go
// first, and a failed actor sees no others until it is resumed.
type backlog struct {
	system, user deque.Deque[any]
	suspended    bool
	// busy is true while an inline mailbox's actor handles a message.
	busy bool
}

func (b *backlog) next() (message any, system, ok bool) {
	for b.system.Len() > 0 {
		switch message := b.system.Pop(); message.(type) {
		case *actor.SuspendMailbox:
			b.suspended = true
		case *actor.ResumeMailbox:
			b.suspended = false
		default:
			return message, true, true
		}
	}
	if b.suspended || b.user.Len() == 0 {
		return nil, false, false
	}
	return b.user.Pop(), false, true
}

// Inline is a caller-runs mailbox: an idle actor handles a message on the
// sender's goroutine, and a busy or suspended one queues it. It has no lock, so
// only its shard's goroutine may post to it. Its supervisor has one too, so a
// failed actor has restarted by the time that the post returns.
type Inline struct {
	invoker actor.MessageInvoker
	// backlog is nil while the actor is idle. Every key has a mailbox, so it has no room for flags.
	backlog *backlog
}

// justBusy stands for the backlog of an actor that is at work, and has nothing waiting. It is never changed.
var justBusy = &backlog{busy: true}

// PostUserMessage implements [actor.Mailbox].
func (m *Inline) PostUserMessage(message any) {
	if m.backlog != nil {
		m.queue().user.Push(message)
	} else {
		m.invoke(message, false)
	}
	if m.backlog != nil {
		m.drain()
	}
}

// PostSystemMessage implements [actor.Mailbox].
func (m *Inline) PostSystemMessage(message any) {
	switch message.(type) {
	case *actor.Started, *actor.Stop, *actor.Terminated: // the usual ones need no backlog
		if m.backlog == nil {
			m.invoke(message, true)
			m.drain()
			return
		}
	}
	m.queue().system.Push(message)
	m.drain()
}

// invoke hands the actor a message, and its supervisor any panic.
func (m *Inline) invoke(message any, system bool) {
	if m.backlog == nil {
		m.backlog = justBusy
	} else {
		m.backlog.busy = true
	}
	returned := false
	defer func() {
		if returned {
			return
		}
		if r := recover(); r != nil {
			m.escalate(r)
		} else {
			m.rest()
		}
	}()
	if system {
		m.invoker.InvokeSystemMessage(message)
	} else {
		m.invoker.InvokeUserMessage(message)
	}
	returned = true
	m.rest()
}

// rest notes that the actor is no longer at work.
func (m *Inline) rest() {
	if m.backlog == justBusy {
		m.backlog = nil
	} else {
		m.backlog.busy = false
	}
}

// escalate tells the supervisor of a panic. Protoactor suspends and restarts an actor
// through its PID, so a [Nursery]'s child is registered for as long as that takes.
func (m *Inline) escalate(recovered any) {
	crash := fault.CrashOf(recovered)
	if ctx, ok := m.invoker.(actor.Context); ok {
		registry := ctx.ActorSystem().ProcessRegistry
		if _, private := registry.Add(failing{m, ctx}, ctx.Self().Id); private {
			defer registry.Remove(ctx.Self())
		}
	}
	m.invoker.EscalateFailure(crash, nil)
	m.rest()
	m.drain()
}

func (m *Inline) queue() *backlog {
	if m.backlog == nil || m.backlog == justBusy {
		m.backlog = &backlog{busy: m.backlog == justBusy}
	}
	return m.backlog
}

func (m *Inline) drain() {
	for m.backlog != nil && !m.backlog.busy {
		message, system, ok := m.backlog.next()
		switch {
		case ok:
			m.invoke(message, system)
		case m.backlog.suspended:
			return
		default:
			m.backlog = nil
		}
	}
}

// Warm reads both ends of the actor's context, and returns a number of no meaning.
func (m *Inline) Warm() int64 {
	if ctx := m.invoker.(actor.Context); ctx.Actor() == nil || ctx.Message() != nil {
		return 1
	}
	return 0
}

var stop = new(actor.Stop)

// Stop stops the actor.
func (m *Inline) Stop() { m.PostSystemMessage(stop) }

// RegisterHandlers implements [actor.Mailbox].
func (m *Inline) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.invoker = invoker
}

// Start implements [actor.Mailbox].
func (m *Inline) Start() {}

// UserMessageCount implements [actor.Mailbox].
func (m *Inline) UserMessageCount() int { return 0 }
