package messaging

import (
	"time"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/plan"
)

// HoldsBack is the warning that names the partition which a watermark waits for.
const HoldsBack = "a partition holds back the watermark, so open windows wait; Spec.IdleTimeout lets a quiet one go"

// WaitsForWatermark reports whether a stream's windows can be held back. Trailing ones wait for nothing.
func WaitsForWatermark(s *plan.Settings) bool {
	return s.EventTime() && s.Rules.Kind != machine.Trailing
}

// WatchWatermark looks at a stream's stats at intervals, until done is closed. It
// calls warn once each time that open windows have waited long for the watermark to move.
//
// A stream with several inputs names the slowest by itself while the others have
// events, so for such a stream the wait counts only from its last event.
func WatchWatermark(done <-chan struct{}, stats func() actors.Stats, every, long time.Duration, warn func(actors.Stats, time.Duration)) {
	var last actors.Stats
	since, warned := time.Now(), false
	for {
		select {
		case <-done:
			return
		case <-time.After(every):
		}
		now := stats()
		switch {
		case !now.Watermark.Equal(last.Watermark) || now.LiveKeys+now.ColdKeys == 0:
			since, warned = time.Now(), false
		case len(now.Inputs) > 1 && now.Received != last.Received:
			since = time.Now()
		case !warned && time.Since(since) > long:
			warned = true
			warn(now, time.Since(since).Round(time.Second))
		}
		last = now
	}
}
