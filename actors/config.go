package actors

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/actors/internal/lifecycle"
	"github.com/oriel-stream/oriel/actors/internal/timer"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/logging"
	"github.com/oriel-stream/oriel/internal/validate"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/supervisor"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
)

const (
	maxShards = 1024
	maxBuffer = 1 << 30
)

// Config says how a stream runs. The zero Config is the default one.
type Config struct {
	// Name labels the stream's PID, logs and metrics. The default is "oriel".
	Name string
	// Shards is how many goroutines run keys, up to 1,024. Results do not
	// depend on it. The default is GOMAXPROCS.
	Shards int
	// Buffer is how many events may be on their way to their shards, or wait
	// behind a slow or failing key. At the limit Send waits, TrySend stops short,
	// and messages to the PID wait in line. A key that has been at one pane for a second
	// may hold as many again of its own. The default is 32,768, and the most 2^30.
	Buffer int
	// Policy retries what fails.
	Policy supervisor.Policy
	// Guarantee says when events are acked. The default is at least once.
	Guarantee api.Guarantee

	// Blocking runs functions on goroutines of their own, so that they can do
	// I/O: concurrently across keys, in order within a key. By default a
	// function runs on its shard's goroutine, and holds up the shard's other keys.
	Blocking bool
	// MaxBlocking is how many Blocking functions run at once. The others wait
	// their turn. The default is 64.
	MaxBlocking int

	// Logger gets the stream's log, which never holds events. By default warnings
	// and errors go to the actor system's logger. zerolog.Nop() logs nothing.
	Logger zerolog.Logger
	// UserConfig is settings that functions read from their context.
	UserConfig map[string]string
	// Outputs is where functions can publish, by name.
	Outputs map[string]api.Output

	// Store keeps checkpoints, and what does not fit in MemoryBudget. Spawn
	// restores the stream from it. The caller closes it, after Done.
	Store checkpoint.Store
	// CheckpointEvery is the time between checkpoints. The default is 10 s,
	// and a negative value leaves only those of Checkpoint, Stop and Drain.
	CheckpointEvery time.Duration
	// Version is recorded in checkpoints, and one with another version is
	// refused. Change it when the meaning of keys, events or state changes.
	Version string
	// Reshape restores a checkpoint that has another shape, lateness, triggers, KeyLag or
	// function form, which is otherwise refused. Stored events are windowed again, and
	// accumulators are reused if they fit the new windows. A window that reaches back past
	// what the checkpoint has is marked Partial. The change is saved by the next
	// checkpoint, which is taken at once. It does nothing to a checkpoint that fits.
	Reshape bool
	// RewindWatermark brings back a restored watermark that is more than a minute
	// ahead of the clock, which makes all present events late. Spawn then fires
	// the saved windows as Drain would, waits for the sink to take them, and starts
	// with no watermark. It does nothing to any other checkpoint.
	RewindWatermark bool
	// MemoryBudget is about how many bytes of heap the windows may take, with
	// room for the garbage collector. With a Store, large windows and cold
	// keys move there to stay within it. Without one, passing it stops the
	// stream with [api.ErrMemoryBudget]. The default is no limit.
	MemoryBudget int64

	// Clock is the stream's time. The default is the system's. With another,
	// events are trusted however far ahead of it, as with Spec.TrustFuture.
	Clock Clock
	// TickEvery is how often a stream at work tells its sink of a watermark
	// that has fired nothing, and stops the actors of retired keys. No result
	// waits for a tick. The default is 1 s.
	TickEvery time.Duration
}

func (c *Config) check(problems *validate.Problems) {
	problems.When(c.Shards < 0 || c.Shards > maxShards, "Config.Shards", "must be from 0 to %d", maxShards)
	problems.When(c.Buffer < 0 || c.Buffer > maxBuffer, "Config.Buffer", "must be from 0 to %d", maxBuffer)
	problems.When(c.Guarantee > api.AtMostOnce, "Config.Guarantee", "is unknown")
	problems.When(c.MaxBlocking < 0, "Config.MaxBlocking", "is negative")
	problems.When(c.MaxBlocking > 0 && !c.Blocking, "Config.MaxBlocking", "needs Blocking")
	problems.When(c.CheckpointEvery > 0 && c.Store == nil, "Config.CheckpointEvery", "needs a Store")
	problems.When(c.RewindWatermark && c.Store == nil, "Config.RewindWatermark", "needs a Store")
	problems.When(c.Reshape && c.Store == nil, "Config.Reshape", "needs a Store")
	problems.When(c.MemoryBudget < 0, "Config.MemoryBudget", "is negative")
	problems.When(c.TickEvery < 0, "Config.TickEvery", "is negative")
	for _, name := range slices.Sorted(maps.Keys(c.Outputs)) {
		problems.When(!view.Output(c.Outputs[name]).Valid(), validate.Field(fmt.Sprintf("Config.Outputs[%q]", name)), "has no function")
	}
	problems.Include(c.Policy.Validate())
}

// withDefaults returns the config as the engine has it.
func (c *Config) withDefaults(systemLog *slog.Logger) lifecycle.Config {
	name := cmp.Or(c.Name, "oriel")
	config := lifecycle.Config{
		Name: name, Shards: cmp.Or(c.Shards, min(runtime.GOMAXPROCS(0), maxShards)), Buffer: cmp.Or(c.Buffer, 32768),
		Policy: c.Policy, Guarantee: c.Guarantee, Blocking: c.Blocking, MaxBlocking: cmp.Or(c.MaxBlocking, 64),
		Logger: logging.SetOr(c.Logger, systemLog).With().Str("stream", name).Logger(), UserConfig: c.UserConfig, Outputs: c.Outputs,
		Store: c.Store, CheckpointEvery: cmp.Or(c.CheckpointEvery, 10*time.Second), RewindWatermark: c.RewindWatermark, Reshape: c.Reshape,
		MemoryBudget: c.MemoryBudget, Clock: c.Clock, TickEvery: cmp.Or(c.TickEvery, time.Second),
	}
	if c.Clock == nil {
		config.Clock = timer.System{}
	}
	return config
}
