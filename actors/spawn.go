package actors

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/oriel-stream/oriel/actors/internal/lifecycle"
	"github.com/oriel-stream/oriel/actors/internal/timekey"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/reflected"
	"github.com/oriel-stream/oriel/internal/validate"
	"github.com/oriel-stream/oriel/windowing"
)

// Spawn starts a stream that runs op and writes its results to sink. parent is
// the system's Root, or the context of an actor that is to be the stream's
// host. With a store, Spawn first restores its checkpoint, or refuses it. If
// another stream has the store but is ending, Spawn waits up to 30 s for it.
//
// With a trailing shape sink may be nil. Events that are sent are then only
// stored, and those that are asked fire their windows.
//
// An invalid op or config gives one error that names every bad field.
func Spawn[K comparable, T, R any](
	parent actor.SpawnerContext, op windowing.Op[K, T, R], sink api.Sink[K, R], config Config,
) (*Stream[K, T, R], error) {
	p, err := plan.Op[K, T, R](op).Compile(config.Store != nil)
	if err == nil && sink == nil && p.Rules.Kind == machine.Trailing {
		p.Rules.AskedOnly, sink = true, noSink[K, R]{}
	}
	if err := checkSpawn(parent, sink, &config, err, err == nil && p.Process == nil); err != nil {
		return nil, err
	}
	s := &Stream[K, T, R]{core: newCore(parent.ActorSystem(), &p.Settings, sink, &config), plan: p, sink: sink}
	if canonical, keyOf := timekey.Canonical[K](), p.Key; canonical != nil && keyOf != nil {
		s.canonical, p.Key = canonical, func(event T) K { return canonical(keyOf(event)) }
	}
	switch rewound, err := s.core.Start(parent, s.wire, s.newPost()); {
	case err != nil:
		return nil, err
	case rewound:
		if p.Rules.AskedOnly {
			sink = nil
		}
		return Spawn(parent, op, sink, config)
	}
	return s, nil
}

type noSink[K comparable, R any] struct{}

func (noSink[K, R]) Write(context.Context, api.Batch[K, R]) error { return nil }

// checkSpawn adds to an operator's error all that is wrong with the other arguments.
func checkSpawn(parent actor.SpawnerContext, sink any, config *Config, opErr error, reduces bool) error {
	var problems validate.Problems
	problems.Include(opErr)
	config.check(&problems)
	problems.When(reflected.IsNil(parent), "the parent context", "is nil")
	problems.When(reflected.IsNil(sink), "the sink", "is nil")
	if checked, ok := sink.(checkedSink); ok {
		checked.check(&problems, config.Store != nil)
	}
	problems.When(config.Store != nil && reflected.IsNil(config.Store), "Config.Store", "is a nil pointer")
	problems.When(config.Blocking && reduces, "Config.Blocking", "is not for folds and aggregates")
	return problems.Err()
}

func newCore(system *actor.ActorSystem, settings *plan.Settings, sink any, config *Config) *lifecycle.Stream {
	settings.TrustFuture = settings.TrustFuture || config.Clock != nil
	settings.Identity["version"] = config.Version
	core := lifecycle.New(system, settings, sink, config.withDefaults(system.Logger()))
	core.Line.Reply = func(to *actor.PID, admitted int, err error) { system.Root.Send(to, newReceipt(admitted, err)) }
	return core
}
