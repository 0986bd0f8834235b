package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/actors/internal/mailbox"
	"github.com/oriel-stream/oriel/actors/internal/timer"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/serial"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/supervisor"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
)

// Config has the fields of actors.Config, with their defaults filled in.
type Config struct {
	Name                        string
	Shards, Buffer, MaxBlocking int
	Policy                      supervisor.Policy
	Guarantee                   api.Guarantee
	Blocking, RewindWatermark   bool
	Reshape                     bool
	Logger                      zerolog.Logger
	UserConfig                  map[string]string
	Outputs                     map[string]api.Output
	Store                       checkpoint.Store
	MemoryBudget                int64
	Clock                       timer.Clock
	CheckpointEvery, TickEvery  time.Duration
}

// New returns a stream to start.
func New(system *actor.ActorSystem, settings *plan.Settings, sink any, config Config) *Stream {
	s := &Stream{
		system: system, settings: settings, sink: sink, Config: config, host: newHost(&config, settings.Inputs),
		clock: timer.NewSteady(config.Clock), mailbox: mailbox.NewParent(),
		eventLog: config.Logger.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Second}),
		retryLog: config.Logger.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Second}),
		trustLog: config.Logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second}),
		requests: make(chan ending, 1), actorStopped: make(chan struct{}), done: make(chan struct{}),
	}
	return s
}

func newHost(config *Config, inputs []plan.Input) *view.Host {
	host := &view.Host{
		Stream: config.Name, Config: maps.Clone(config.UserConfig), Logger: config.Logger,
		Outputs: map[string]view.Output{}, Encode: serial.Append, Decode: serial.Decode,
	}
	for _, in := range inputs {
		host.Inputs = append(host.Inputs, in.Name)
	}
	for name, output := range config.Outputs {
		host.Outputs[name] = view.Output(output)
	}
	return host
}

// Start restores the stream and spawns its actors. If that only served to rewind
// the store's watermark, the stream has ended, and another must be started.
func (s *Stream) Start(parent actor.SpawnerContext, wire func(*Run), post func(Posted)) (rewound bool, err error) {
	if s.claim, err = claimStore(s.Config.Store); err != nil {
		return false, err
	}
	life, abort := context.WithCancelCause(context.Background())
	s.ctx = context.WithValue(context.WithValue(life, callbackOf{s}, true), lifeOf{}, life)
	s.wire, s.abort = wire, func(cause error) { s.claim.leave(); abort(cause) }
	first, err := s.newRun()
	if err != nil {
		s.abort(err)
		s.claim.release()
		return false, err
	}
	s.Config.RewindWatermark = false // a restart goes on from this stream's own watermark
	s.current.Store(first)
	if first.rewinding() {
		parent = s.system.Root
	}
	strategy := supervisor.StreamStrategy(func(cause error) { s.current.Load().failActor(cause) })
	s.pidMailbox = &pidMailbox{s.mailbox, s, post}
	s.PID = parent.SpawnPrefix(
		mailbox.Props(s.newActor(), s.pidMailbox, actor.WithSupervisor(s.mailbox.Supervise(strategy)), mailbox.Unmetered), s.Config.Name)
	s.launch(first)
	go s.supervise(first)
	if !first.rewinding() {
		return false, nil
	}
	if err := s.Drain(context.Background()); err != nil {
		return false, fmt.Errorf("oriel: rewind the watermark: %w", err)
	}
	return true, nil
}
