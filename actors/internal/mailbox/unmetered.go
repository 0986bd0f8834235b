package mailbox

import (
	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/extensions"
)

// Unmetered keeps an actor and its descendants out of protoactor's own metrics, which a host
// may have turned on. Those would time every message to a window, and keep every actor that
// they have seen alive for good. The actors get a copy of their system that has no extensions,
// and shares all else with it.
var Unmetered = actor.WithSpawnFunc(func(system *actor.ActorSystem, id string, props *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
	unmetered := *system
	unmetered.Extensions = extensions.NewExtensions()
	return actor.DefaultSpawner(&unmetered, id, props, parent)
})
