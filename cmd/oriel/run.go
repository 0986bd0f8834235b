package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/cmd/oriel/internal/outfile"
	"github.com/oriel-stream/oriel/cmd/oriel/internal/render"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
	"github.com/oriel-stream/oriel/supervisor/pebblestore"
	"github.com/oriel-stream/oriel/windowing"
)

type stream = actors.Stream[string, event, []render.Value]

// run is a job under way, with all that it has opened.
type run struct {
	*job
	source *input
	sink   *sink
	late   *lateRows
	bad    *badRows

	resumption
	notices notices

	endProgress, clearProgress func()
	closers                    []func() error
}

// resumption is what a run takes from --state.
type resumption struct {
	store *pebblestore.Store
	// saved is nil unless there is a checkpoint of this job.
	saved    *checkpoint.Summary
	version  string
	firstLag lag
	revision *revision
	// subscription is a Pulsar input's default one.
	subscription string
	// needsNewHeader is true if the checkpointed results have other columns.
	needsNewHeader bool
}

func (j *job) run(ctx context.Context) (err error) {
	r := &run{job: j, endProgress: func() {}, clearProgress: func() {}}
	defer func() {
		r.endProgress()
		for _, closer := range slices.Backward(r.closers) {
			err = cmp.Or(err, closer())
		}
	}()
	r.limitMemory()
	if err := r.open(ctx); err != nil {
		return err
	}
	serveMetrics, err := r.listenForMetrics()
	if err != nil {
		return err
	}
	s, err := r.spawn(ctx)
	if err != nil {
		return err
	}
	serveMetrics(s)
	err = r.await(ctx, s)
	r.endProgress()
	if err != nil {
		if !closedPipe(err) && !r.quiet {
			r.sayWarnings() // one may be the cause
		}
		return err
	}
	return r.conclude(s.Stats())
}

// await returns when the stream has ended, and reports late rows meanwhile.
func (r *run) await(ctx context.Context, s *stream) error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-s.Done():
			return s.Err()
		case <-ctx.Done():
			return s.Stop(context.WithoutCancel(ctx))
		case now := <-ticker.C:
			stats := s.Stats()
			if err := r.checkPartlyLate(stats); err != nil {
				return cmp.Or(s.Stop(context.WithoutCancel(ctx)), err)
			}
			r.reportLateCounts(stats, now)
		}
	}
}

// onClose has closer called when the run ends, in reverse order.
func (r *run) onClose(closer func() error) { r.closers = append(r.closers, closer) }

func (r *run) open(ctx context.Context) (err error) {
	for _, output := range r.outputs() {
		if isURL(output.path) {
			continue
		}
		if err := outfile.Check(output.path); err != nil {
			return fmt.Errorf("%s: %w", output.flag, err)
		}
	}
	if err := r.readCheckpoint(ctx); err != nil {
		return err
	}
	header := func() string { return r.source.header() }
	r.late = &lateRows{rowCopies: rowCopies{r.openOutput(r.lateOutput), header, isDevice(r.lateOutput)}}
	r.bad = &badRows{rowCopies: rowCopies{r.openOutput(r.badOutput), header, isDevice(r.badOutput)}}
	if r.badOutput != "" {
		r.reading.OnBad = r.bad.take
	}
	r.reading.OnWarning = r.warn
	if r.source, err = r.openInput(ctx); err != nil {
		return err
	}
	r.sink, err = r.openSink(ctx)
	return err
}

func (r *run) spawn(ctx context.Context) (*stream, error) {
	spec := r.op.Spec()
	spec.Inputs, spec.OnLate, spec.OnRejected = slices.Clone(r.source.inputs), r.takeLate, stopAtRejected
	if r.anyOrder() {
		for i := range spec.Inputs {
			spec.Inputs[i].Manual = true
		}
		spec.IdleTimeout = 0 // it would make late what may be in any order
		// A key's own watermark follows its rows, even on a manual input. A checkpoint that has one must keep it.
		if r.saved != nil && r.saved.Identity["key lag"] != "" {
			spec.MaxLag = windowing.MaxDuration
		} else {
			spec.KeyLag = 0
		}
	}
	if err := r.orderTrailing(&spec); err != nil {
		return nil, r.cannotResume(err)
	}
	config := actors.Config{Shards: r.shards, MemoryBudget: r.windowsBudget()}
	if isURL(r.input) || isURL(r.output) {
		config.Logger = zerolog.New(retryLog{r}).Level(zerolog.WarnLevel)
	} else {
		// A broker's outage is worth the library's minutes of retries, but a full disk is not.
		config.Logger, config.Policy.Attempts = zerolog.Nop(), 5
	}
	if r.trace != "" {
		config.Outputs = map[string]api.Output{traceOutput: api.NewOutput(r.sink.takeActivation)}
	}
	if r.state != "" {
		if err := r.openState(true); err != nil {
			return nil, err
		}
		config.Store, config.RewindWatermark, config.Reshape = r.store, r.rewindWatermark, r.reshape
		config.Version, r.sink.firstLag = r.version, r.lagAtFirst()
		config.CheckpointEvery = cmp.Or(r.checkpointEvery.Duration, defaultCheckpointEvery)
	}
	system := actors.NewSystem(zerolog.Nop())
	r.onClose(func() error { system.Shutdown(); return nil })
	s, err := r.spawnStream(system.Root, r.op.With(spec), config)
	if err == nil && r.needsNewHeader {
		// Until a checkpoint knows the new file, a run after a kill would refuse it.
		_ = s.Checkpoint(ctx) // a failure ends the stream, and is reported then
	}
	return s, r.cannotResume(err)
}

func (r *run) conclude(stats actors.Stats) error {
	if err := r.sink.finish(); err != nil {
		return err
	}
	if r.plot {
		screen := r.console.out
		if r.output == "" && r.rowFormat != "" {
			screen = r.console.err
		}
		if _, err := io.WriteString(screen, r.sink.plot.Draw(terminalWidth(screen))); err != nil {
			return markClosedPipe(err)
		}
	}
	if !r.quiet {
		r.summarise(stats)
	} else {
		r.reportLateCounts(stats, time.Time{})
	}
	if err := r.checkPartlyLate(stats); err != nil {
		return err
	}
	if !r.sink.drained && r.source.regular && r.state == "" {
		return errors.New("interrupted before the end of the file; with --state, a run can resume")
	}
	return nil
}
