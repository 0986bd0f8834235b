package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/cmd/oriel/internal/render"
	connector "github.com/oriel-stream/oriel/connectors/pulsar"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/validate"
	"github.com/oriel-stream/oriel/windowing"
)

// defaultSubscription is the same for every run of one job, and differs between
// jobs, which would otherwise ack each other's messages. A job is what it computes
// and where that goes: adding --bad-output or --max-lag does not make a new one.
// Brokers keep the name, so what goes into it must stay as it is.
func (j *job) defaultSubscription() string {
	parts := []string{j.op.Spec().Window.String(), j.time, j.trace, fmt.Sprintf("%q %q %q", j.keys, slices.Sorted(slices.Values(j.where)), j.aggregates)}
	parts = slices.Concat(parts, spellFlag("dedupe", j.dedupe), spellFlag("session-by", j.sessionBy), spellFlag("fill-empty", j.fillEmpty.String()))
	for _, place := range []string{j.output, j.state} {
		if isURL(place) {
			place, _, _ = strings.Cut(place, "?")
		} else if absolute, err := filepath.Abs(place); place != "" && err == nil {
			place = absolute
		}
		parts = append(parts, place)
	}
	return fmt.Sprintf("oriel-%.6x", sha256.Sum256([]byte(strings.Join(parts, "\n"))))
}

// checkRebuildable refuses the flags whose work a restart could not pick up from the unacked
// messages. The connector would too, but only after subscribing, and a
// subscription that no job reads makes its broker keep every message.
func (j *job) checkRebuildable() error {
	if j.state != "" {
		return nil
	}
	compiled, err := plan.Op[string, event, []render.Value](j.op).Compile(false)
	if err != nil {
		return err
	}
	var problems validate.Problems
	var m mistakes
	compiled.CheckRebuildable(&problems, "needs --state with a Pulsar input: after a restart without it, ")
	m.include(problems.Err(), j.specFlags())
	return m.err()
}

// spawnOnPulsar returns the spawn of an input that reads source.
func (r *run) spawnOnPulsar(ctx context.Context, source *connector.Source[event]) spawner {
	return func(parent actor.SpawnerContext, op windowing.Op[string, event, []render.Value], config actors.Config) (*stream, error) {
		out := &appendingSink{sink: r.sink}
		if r.rowFormat == "csv" || r.rowFormat == "tsv" {
			out.header = r.encoder().Append(nil, nil, true)
		}
		if config.Store == nil {
			// A message is acked as soon as its rows are written.
			if err := out.append(true); err != nil {
				return nil, err
			}
		}
		s, err := connector.Spawn(ctx, parent, source, op, out, config)
		if err == nil && config.Store != nil && !r.sink.resumed {
			// Until a checkpoint says where the files ended, a kill would leave this run's rows in them, to be added again.
			_ = s.Checkpoint(ctx) // a failure ends the stream, and is reported then
		}
		return s, err
	}
}

// appendingSink keeps what earlier runs have written to --output and
// --late-output. The messages behind those rows are acked, and do not come again.
type appendingSink struct {
	*sink
	header []byte
}

func (s *appendingSink) append(synchronous bool) error {
	return errors.Join(s.file.Append(s.header, synchronous), s.late.Append(nil, synchronous))
}

// Seek goes to the end of the files, and not to their start, if there is no checkpoint yet.
func (s *appendingSink) Seek(ctx context.Context, position []byte) error {
	if err := s.sink.Seek(ctx, position); err != nil || position != nil {
		return err
	}
	return s.append(false)
}
