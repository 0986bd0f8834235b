package ingress

import (
	"context"
	"slices"
	"time"

	"github.com/oriel-stream/oriel/actors/internal/fault"
	"github.com/oriel-stream/oriel/actors/internal/inputs"
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/actors/internal/watch"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/deque"
)

// Functions is the user code that admission runs. Any of it may be nil.
type Functions[K comparable, T any] struct {
	Key    func(T) K
	Time   func(T) time.Time
	Filter func(T) bool
	// Route is the plan's. It is not asked about events from a source.
	Route func(event *T, named string) int
	// Storable tries an event's codecs.
	Storable func(K, T) error
	// Measure returns how many bytes an event points to. It is set under a memory budget.
	Measure func(*T) int64
}

// Offer is events to admit: values, or else records.
type Offer[T any] struct {
	Values  []T
	Records []api.Record[T]
}

// Len returns the number of events.
func (o Offer[T]) Len() int { return len(o.Values) + len(o.Records) }

// After returns the events from index i on.
func (o Offer[T]) After(i int) Offer[T] {
	if o.Records != nil {
		return Offer[T]{Records: o.Records[i:]}
	}
	return Offer[T]{Values: o.Values[i:]}
}

// Admitter is the side of ingress that knows the types of keys and events.
type Admitter[K comparable, T any] struct {
	Ingress   *Ingress
	functions Functions[K, T]
	router    message.Router[K]
	// filling has each shard's batch, and tails the last block of that. Either may be nil.
	filling     []*message.Batch[K]
	tails       []*message.Block[K]
	freeBatches []*message.Batch[K]
	freeBlocks  []*message.Block[K]
	mover       message.Mover[K]
	sample      watch.KeySample[K]
	// The rest is the events that are being admitted.
	staged staged[K]
	values []T
}

// New returns an ingress.
func New[K comparable, T any](env Env, functions Functions[K, T], router message.Router[K]) *Admitter[K, T] {
	a := &Admitter[K, T]{
		functions: functions, router: router,
		filling: make([]*message.Batch[K], router.Shards), tails: make([]*message.Block[K], router.Shards),
	}
	a.Ingress = newIngress(env, a)
	return a
}

// Send admits events as room comes, and returns how many.
func (a *Admitter[K, T]) Send(ctx context.Context, o Offer[T]) (sent int, err error) {
	g := a.Ingress
	g.mu.Lock()
	defer g.mu.Unlock()
	for !g.closed {
		sent += a.admitSome(o.After(sent))
		if sent == o.Len() {
			return sent, nil
		}
		if g.hasRoom() {
			continue // it came while the lock was given up
		}
		if err := g.awaitRoom(ctx, g.closing, a.hear(o.After(sent), nil)); err != nil {
			return sent, err
		}
	}
	return sent, api.ErrStopped
}

// TrySend is Send without the waiting. Its error is [api.ErrFull] or [api.ErrStopped].
func (a *Admitter[K, T]) TrySend(o Offer[T]) (sent int, err error) {
	g := a.Ingress
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return 0, api.ErrStopped
	}
	if sent = a.admitSome(o); sent == o.Len() {
		return sent, nil
	}
	a.hear(o.After(sent), nil)
	g.announce()
	return sent, api.ErrFull
}

// admitSome admits a sender's events while there is room, and returns how many.
func (a *Admitter[K, T]) admitSome(o Offer[T]) int {
	g := a.Ingress
	g.direct = true
	g.observe()
	n := 1
	if len(o.Values) == 1 && a.functions.Route == nil && g.hasRoom() {
		a.admitOne(o.Values)
	} else {
		n = a.admit(o, nil, false)
	}
	g.conclude()
	return n
}

// Route returns a key's shard and hash, or the panic of a key that cannot be compared.
func (a *Admitter[K, T]) Route(key K) (shard int, hash uint32, err error) {
	defer fault.Catch(&err)
	shard, hash = a.router.Route(key)
	return shard, hash, nil
}

// KeepAwake keeps the inputs of events that wait outside from going idle. It returns nil if none can.
func (a *Admitter[K, T]) KeepAwake(o Offer[T]) (release func()) {
	return a.Ingress.keepAwake(func() []*inputs.Input { return a.hear(o, nil) })
}

// hear returns the inputs of events that found no room, if any can go idle. They
// have spoken all the same, so they are not idle now.
func (a *Admitter[K, T]) hear(o Offer[T], fallback *inputs.Input) (list []*inputs.Input) {
	g := a.Ingress
	if g.env.Settings.IdleTimeout == 0 {
		return nil
	}
	g.inputs.BeginList()
	if o.Records == nil {
		return g.inputs.HearOnce(nil, "", fallback)
	}
	for i := 0; i < len(o.Records) && len(list) < len(g.inputs.All); i++ {
		list = g.inputs.HearOnce(list, o.Records[i].Input, fallback)
	}
	return list
}

// batch returns the batch that is being filled for a shard. watermark is that of its next event.
func (a *Admitter[K, T]) batch(shard int, watermark int64) *message.Batch[K] {
	b := a.filling[shard]
	if b != nil {
		return b
	}
	b = deque.PopOrNew(&a.freeBatches)
	a.filling[shard] = b
	a.Ingress.open(shard, b, &b.Head, watermark)
	return b
}

// extend gives a shard's batch another block.
func (a *Admitter[K, T]) extend(shard int, watermark int64) *message.Block[K] {
	block := deque.Pop(&a.freeBlocks)
	if block == nil {
		block = message.NewBlock[K, T]()
	}
	b := a.batch(shard, watermark)
	b.Blocks, a.tails[shard] = append(b.Blocks, block), block
	if len(b.Blocks) == largeBatch {
		a.Ingress.lanes[shard].large, a.Ingress.changed = true, true
	}
	return block
}

func (a *Admitter[K, T]) detach(shard int) int {
	b := a.filling[shard]
	a.filling[shard], a.tails[shard] = nil, nil
	events := len(b.Rejected) + len(b.Acks)
	if n := len(b.Blocks) - 1; n >= 0 {
		events += n*message.BlockSize + b.Blocks[n].Len
	}
	return events
}

func (a *Admitter[K, T]) trim(keep int) {
	if len(a.freeBlocks) > keep {
		a.freeBlocks, a.freeBatches = slices.Clone(a.freeBlocks[:keep]), nil
	}
	a.staged.Keys, a.values = [message.StageSize]K{}, nil
}

// Claim ends the filling of a batch.
func (a *Admitter[K, T]) Claim(shard int, batch *message.Batch[K]) {
	a.Ingress.claimBatch(shard, &batch.Head)
}

// Report takes back a shard's credits, and the blocks and the batch that it is done with.
func (a *Admitter[K, T]) Report(shard int, report *message.Report, blocks []*message.Block[K], batch *message.Batch[K]) {
	for _, block := range blocks {
		block.Reset(a.functions.Measure != nil)
	}
	if batch != nil {
		clear(batch.Blocks)
		clear(batch.Acks)
		batch.Head, batch.Blocks, batch.Rejected = message.Head{Acks: batch.Acks[:0]}, batch.Blocks[:0], nil
	}
	g := a.Ingress
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(blocks) > 0 {
		a.freeBlocks, g.linger.doublings = append(a.freeBlocks, blocks...), 0
	}
	if batch != nil {
		a.freeBatches = append(a.freeBatches, batch)
	}
	g.noteReport(shard, report)
}
