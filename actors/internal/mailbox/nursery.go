package mailbox

import "github.com/asynkron/protoactor-go/actor"

// Nursery is the parent and supervisor of actors with inline mailboxes.
//
// Its children are private: their owner posts straight to their mailboxes, so
// they are kept neither in protoactor's registry nor in the parent's set of
// children. Both are maps that would slow a million windows down, and never
// shrink. A child is registered only while it fails. Children run one at a time,
// so those of one role can share one name.
//
// The owner stops the children, before the nursery itself is stopped.
type Nursery struct {
	mailbox Inline
	ctx     actor.Context
}

// SpawnNursery spawns a nursery as the child of an actor, which alone may use it.
func SpawnNursery(parent actor.Context, strategy actor.SupervisorStrategy) *Nursery {
	n := new(Nursery)
	parent.SpawnPrefix(Props(n, &n.mailbox, actor.WithSupervisor(strategy)), "keys")
	return n
}

// Receive implements [actor.Actor].
func (n *Nursery) Receive(ctx actor.Context) { n.ctx = ctx }

// Role spawns one kind of child.
type Role struct {
	nursery *Nursery
	name    string
	props   *actor.Props
	// child and mailbox are those of the actor that is being spawned.
	child   actor.Actor
	mailbox *Inline
}

// Role returns a spawner of children that keep their state when restarted.
func (n *Nursery) Role(name string) *Role {
	r := &Role{nursery: n, name: n.ctx.Self().Id + "/" + name}
	r.props = actor.PropsFromProducer(r.produce, actor.WithMailbox(func() actor.Mailbox { return r.mailbox }))
	return r
}

// produce returns the child that is being spawned, or else the one that is
// restarting, which is the one that is registered under the role's name.
func (r *Role) produce() actor.Actor {
	if r.child != nil {
		return r.child
	}
	process, _ := r.nursery.ctx.ActorSystem().ProcessRegistry.GetLocal(r.name)
	return process.(failing).ctx.Actor()
}

// failing is the process of a private actor, from its failure to its restart.
type failing struct {
	mailbox *Inline
	ctx     actor.Context
}

func (f failing) SendUserMessage(_ *actor.PID, message any) { f.mailbox.PostUserMessage(message) }

func (f failing) SendSystemMessage(_ *actor.PID, message any) { f.mailbox.PostSystemMessage(message) }

func (f failing) Stop(*actor.PID) { f.mailbox.Stop() }

// Spawn starts a child.
func (r *Role) Spawn(child actor.Actor, mailbox *Inline) {
	system := r.nursery.ctx.ActorSystem()
	r.child, r.mailbox = child, mailbox
	pid, err := actor.DefaultSpawner(system, r.name, r.props, r.nursery.ctx)
	if err != nil {
		panic(err)
	}
	system.ProcessRegistry.Remove(pid)
	r.child, r.mailbox = nil, nil
}
