package actors

import (
	"fmt"
	"time"

	"github.com/oriel-stream/oriel/actors/internal/lifecycle"
	"github.com/oriel-stream/oriel/actors/internal/watch"
	"github.com/oriel-stream/oriel/internal/view"
)

// Stats is a stream's counters. Those of events and failures start at 0 when
// the stream is spawned, and again if it restarts from a checkpoint.
type Stats struct {
	// Name is the stream's.
	Name string
	// Received is always Accepted + Late + Rejected. Buffered events have been
	// admitted but not yet judged, and are in none of them.
	Received, Accepted, Late, Rejected, Buffered int64
	// Of the accepted events, PartlyLate ones missed some of their windows,
	// Skipped ones are in none, and nor are Duplicates.
	PartlyLate, Skipped, Duplicates int64
	// Untrusted events were kept from moving the watermark, as ahead of the clock or past MaxLeap.
	Untrusted int64
	// Results have been written to the sink.
	Results int64
	// LiveKeys have actors. ColdKeys have windows only in the store.
	LiveKeys, ColdKeys int64
	// BackoffKeys wait for another attempt at a pane.
	BackoffKeys int64
	// BusiestKeys is up to ten keys with the most recent traffic, estimated from a sample.
	BusiestKeys []BusyKey
	// StuckKeys is up to ten keys that have been at one pane for over a second, the longest first.
	StuckKeys []StuckKey
	// StoredEvents are in windows, in memory or in the store.
	StoredEvents int64
	// MemoryBytes is the estimate that is held to MemoryBudget, or 0 without one.
	MemoryBytes int64
	// Restarts counts those of function and window actors, and StreamRestarts
	// those of the whole stream from a checkpoint.
	Restarts, StreamRestarts int64
	DeadLetters              int64
	Checkpoints              int64
	// ActivationTime is how long functions, folds and aggregates take for a pane. In a
	// busy stream it is estimated from a sample. CheckpointTime is from each cut to its commit.
	ActivationTime, CheckpointTime Histogram
	// Watermark is the zero time until there is one.
	Watermark time.Time
	Inputs    []InputStats
	// Metrics is what functions have recorded, by name.
	Metrics map[string]Metric
}

// BusyKey is a key, as fmt.Sprint writes it, with its share of recent events, from 0 to 1.
type BusyKey struct {
	Key   string
	Share float64
}

// StuckKey is a key, as fmt.Sprint writes it, that makes no progress.
type StuckKey struct {
	Key string
	// For is how long it is known to have been at its pane.
	For time.Duration
	// Backoff is true if its function keeps failing, and false if that has not returned.
	Backoff bool
}

// Histogram counts durations.
type Histogram struct {
	Count int64
	Sum   time.Duration
	// Buckets has a bound at each power of ten from 1 µs to 100 s. It is nil if Count is 0.
	Buckets []Bucket
}

// Bucket counts the durations up to and including a bound.
type Bucket struct {
	UpTo  time.Duration
	Count int64
}

func histogramOf(h *watch.Histogram) Histogram {
	out := Histogram{Sum: time.Duration(h.Sum.Load())}
	for i := range h.Counts {
		if out.Count += h.Counts[i].Load(); i < len(watch.Bounds) {
			out.Buckets = append(out.Buckets, Bucket{watch.Bounds[i], out.Count})
		}
	}
	if out.Count == 0 {
		return Histogram{}
	}
	return out
}

// InputStats describes one input.
type InputStats struct {
	Name      string
	Watermark time.Time
	// An input that is Idle or has Ended does not count in the stream's watermark.
	Idle, Ended bool
	// Slowest marks the input that holds the stream's watermark back.
	Slowest bool
}

// Metric sums up the observations of one name.
type Metric struct {
	Count               int64
	Sum, Min, Max, Last float64
}

// Stats returns the counters as the shards last reported them. It waits for
// no shard; after Flush, Drain or Stop they are up to date.
func (s *Stream[K, T, R]) Stats() Stats {
	stats := statsOf(s.core)
	stats.BusiestKeys = busiestOf(s.admitter(s.core.Current()).Sample())
	return stats
}

func busiestOf[K comparable](sample []watch.Weighted[K]) (keys []BusyKey) {
	busiest, all := watch.Busiest(sample, namedKeys)
	for _, one := range busiest {
		keys = append(keys, BusyKey{fmt.Sprint(one.Key), float64(one.Events) / float64(all)})
	}
	return keys
}

// namedKeys is how many busy keys, and how many stuck ones, Stats names.
const namedKeys = 10

func statsOf(c *lifecycle.Stream) Stats {
	r := c.Current()
	n := r.Ingress.Stats()
	stats := Stats{
		Name: c.Config.Name, Received: n.Accepted + n.Late + n.Rejected, Accepted: n.Accepted, Late: n.Late,
		Rejected: n.Rejected, Buffered: n.Buffered, PartlyLate: n.PartlyLate, Skipped: n.Skipped, Untrusted: n.Untrusted,
		Results: c.Delivered.Load(), LiveKeys: n.LiveKeys, ColdKeys: n.ColdKeys, StoredEvents: n.Stored,
		MemoryBytes: r.Budget.Total().All, Restarts: n.Restarts, StreamRestarts: c.Restarts.Load(), DeadLetters: n.DeadLetters,
		Checkpoints: c.Committed.Load(), Watermark: view.Time(n.Watermark), Duplicates: n.Duplicates, BackoffKeys: n.BackoffKeys,
		ActivationTime: histogramOf(&c.Activations), CheckpointTime: histogramOf(&c.Checkpoints),
	}
	now := c.Now().Steady
	for _, stuck := range r.Watch.Stuck(now, namedKeys) {
		stats.StuckKeys = append(stats.StuckKeys, StuckKey{fmt.Sprint(stuck.Key), time.Duration(now - stuck.Since), stuck.Backoff})
	}
	for name, metric := range c.Metrics.Snapshot() {
		if stats.Metrics == nil {
			stats.Metrics = map[string]Metric{}
		}
		stats.Metrics[name] = Metric(metric)
	}
	for _, in := range n.Inputs {
		stats.Inputs = append(stats.Inputs, InputStats{
			Name: in.Name, Watermark: view.Time(in.Watermark), Idle: in.Idle, Ended: in.Ended, Slowest: in.Slowest,
		})
	}
	return stats
}
