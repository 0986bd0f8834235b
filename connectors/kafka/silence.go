package kafka

import (
	"sync/atomic"
	"time"

	"github.com/oriel-stream/oriel/connectors/internal/messaging"
)

// silences finds the partitions of a source that have long had no record.
// hear and excuse may be called concurrently with the rest.
type silences []silence

type silence struct {
	// heard is true if the partition has had a record since the last look.
	heard atomic.Bool
	// idle is true if the stream has been told that the partition is idle, and so does not wait for it.
	idle atomic.Bool

	// passed is true once other partitions have gone on without it.
	passed, named bool
}

func newSilences(partitions int32) silences { return make(silences, partitions) }

// hear is called for every record, so it writes only what changes.
func (s silences) hear(partition int32) {
	p := &s[partition]
	if !p.heard.Load() {
		p.heard.Store(true)
	}
	if p.idle.Load() {
		p.idle.Store(false)
	}
}

func (s silences) excuse(partition int32) { s[partition].idle.Store(true) }

// look is called at intervals, and reports whether any partition has had a record since.
func (s silences) look() (busy bool) {
	var silent []int
	for i := range s {
		if p := &s[i]; p.heard.Swap(false) {
			busy, p.passed, p.named = true, false, false
		} else {
			silent = append(silent, i)
		}
	}
	for _, i := range silent {
		s[i].passed = s[i].passed || busy
	}
	return busy
}

// overdue returns the partitions that the others have left behind, each once for a silence.
func (s silences) overdue() (partitions []int) {
	for i := range s {
		if p := &s[i]; p.passed && !p.named && !p.idle.Load() {
			p.named = true
			partitions = append(partitions, i)
		}
	}
	return partitions
}

// warnOfSilences returns when the source is closed. A stream names its slowest input
// by itself while the others have events, so this is for a topic that has been read to its end.
func (s *Source[T]) warnOfSilences() {
	heard := time.Now()
	for messaging.Pause(s.link.alive, s.link.cluster.checkEvery()) {
		if s.silences.look() {
			heard = time.Now()
		}
		if time.Since(heard) <= s.link.cluster.longSilence() {
			continue
		}
		for _, partition := range s.silences.overdue() {
			s.link.logger.Warn().Str("input", s.names[partition]).
				Msg("a partition is silent while others have had records; in event time it holds back the watermark, until Spec.IdleTimeout lets it go")
		}
	}
}
