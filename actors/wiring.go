package actors

import (
	"unsafe"

	"github.com/oriel-stream/oriel/actors/internal/egress"
	"github.com/oriel-stream/oriel/actors/internal/ingress"
	"github.com/oriel-stream/oriel/actors/internal/lifecycle"
	"github.com/oriel-stream/oriel/actors/internal/message"
	"github.com/oriel-stream/oriel/actors/internal/operator"
	"github.com/oriel-stream/oriel/actors/internal/shard"
	"github.com/oriel-stream/oriel/actors/internal/window"
	"github.com/oriel-stream/oriel/internal/footprint"
	"github.com/oriel-stream/oriel/internal/view"
)

// wire gives a run the parts that depend on the stream's types.
func (s *Stream[K, T, R]) wire(r *lifecycle.Run) {
	c, p := s.core, s.plan
	router := message.NewRouter[K](c.Config.Shards)
	functions := ingress.Functions[K, T]{Key: p.Key, Time: p.Time, Filter: p.Filter, Route: p.Route, Storable: s.storableCheck()}
	if r.Budget != nil {
		functions.Measure = footprint.Sizer[T]()
	}
	shared := operator.Share(p, r.WindowEnv())
	admitter := ingress.New(r.IngressEnv(), functions, router)
	shards := &shard.Set[K]{Canonical: s.canonical}
	var event struct {
		key    K
		value  T
		header view.Header
	}
	for i := range c.Config.Shards {
		config := r.ShardConfig(i, p.Order != nil, int(unsafe.Sizeof(event)))
		out := message.NewOutbox[K, R](r.Ctx, config.Egress, config.Mailbox, i, c.Config.Shards, p.Zone, p.Order != nil)
		env := window.NewEnv(shared, i, operator.New(p, out, config.Pager, functions.Measure), out, config.Pager)
		one := shard.New(config, env, shard.NewSorter[K, T](), admitter, router)
		shards.Shards, r.ShardProps = append(shards.Shards, one), append(r.ShardProps, one.Props())
	}
	r.Admitter, r.Ingress, r.Shards, r.ReadSources = admitter, admitter.Ingress, shards, admitter.ReadSources
	r.Egress = egress.New(&r.EgressEnv, s.sink, p.Order)
}

func (s *Stream[K, T, R]) admitter(r *lifecycle.Run) *ingress.Admitter[K, T] {
	return r.Admitter.(*ingress.Admitter[K, T])
}
