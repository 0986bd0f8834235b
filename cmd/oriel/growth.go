package main

import (
	"cmp"
	"slices"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/api/codec"
	"github.com/oriel-stream/oriel/cmd/oriel/internal/render"
	"github.com/oriel-stream/oriel/connectors/files"
	"github.com/oriel-stream/oriel/windowing"
	"github.com/oriel-stream/oriel/windowing/aggregate"
)

// Stored rows and accumulators know fields and aggregates only by position. So a
// job that gains an --agg keeps its old ones first, and what was stored before is
// then a prefix of what is stored now. The stream cannot make that change for us:
// it does not see that a stored row lacks a field, or that a tally has gained one,
// and the first release's checkpoints do not name their aggregates.

// accumulator is that of a job with separate aggregators.
type accumulator = aggregate.Pair[tally, []aggregate.Boxed]

// rowMaker gives a row's values.
type rowMaker = func(tally, []render.Value) []render.Value

// combined is the tally with some separate aggregators, of which there must be one.
func combined(tallies tallier, separate []separateAggregator, row rowMaker) windowing.Aggregator[event, accumulator, []render.Value] {
	return aggregate.Combine2(tallies, aggregate.List(separate...), row)
}

// grownOp is the op of a job that has gained aggregates since it began with first.
func (j *job) grownOp(spec windowing.Spec[string, event], first, now *aggregates, row rowMaker) windowing.Op[string, event, []render.Value] {
	numbers, texts := len(now.reading.Numbers), len(now.reading.Texts)
	if len(first.reading.Numbers) == 0 && numbers > 0 {
		j.eventOf, spec.EventCodec = countedEventOf, numberlessEvents{must(codec.Default[event]())}
	}
	tallies := tallyOf(numbers)
	add := tallies.Add
	tallies.Add = func(t tally, e event) tally {
		t.Partial = t.Partial || numbers > 0 && !e.hasNumber(numbers-1) || texts > 0 && !e.hasText(texts-1)
		return add(t, e)
	}
	tallies.Codec = grownTallies{tallies.Codec, numbers}
	marked := func(t tally, separate []render.Value) []render.Value {
		if t.Partial {
			return append(row(t, separate), render.Value{Kind: render.Lacking})
		}
		return row(t, separate)
	}
	if len(now.separate) == 0 {
		return tallyOp(spec, tallies, marked)
	}
	whole := combined(tallies, now.separate, marked)
	stored := grownAccumulators{Codec: whole.Codec, tallies: tallies.Codec, separate: now.separate}
	// The checkpoint keeps the name that it began with.
	whole.Name = tallies.Name
	for n := max(len(first.separate), 1); n <= len(now.separate); n++ {
		earlier := combined(tallies, now.separate[:n], marked)
		stored.layouts = append(stored.layouts, earlier.Codec)
		if n == len(first.separate) {
			whole.Name = earlier.Name
		}
	}
	whole.Codec = stored
	return windowing.Aggregate(spec, whole)
}

// must is for codecs of the command's own types, which are storable.
func must[V any](c api.Codec[V], err error) api.Codec[V] {
	if err != nil {
		panic(err)
	}
	return c
}

// countedEventOf gives every row a More, which tells it from a stored one that had no number.
func countedEventOf(row *files.Row) event {
	e := eventOf(row)
	if e.More == nil {
		e.More = &more{Numbers: row.Numbers}
	}
	return e
}

// numberlessEvents keeps the Number of a row that had none from passing for 0.
type numberlessEvents struct{ api.Codec[event] }

func (c numberlessEvents) Decode(data []byte) (event, error) {
	e, err := c.Codec.Decode(data)
	e.More = cmp.Or(e.More, new(more))
	return e, err
}

// grownTallies also reads tallies with fewer fields.
type grownTallies struct {
	api.Codec[tally]
	fields int
}

func (c grownTallies) Decode(data []byte) (tally, error) {
	t, err := c.Codec.Decode(data)
	if missing := c.fields - len(t.Fields); missing > 0 {
		t.Fields, t.Partial = append(t.Fields, make([]totals, missing)...), t.Partial || t.Rows > 0
	}
	return t, err
}

// grownAccumulators also reads accumulators with fewer separate aggregators, or none.
type grownAccumulators struct {
	api.Codec[accumulator]
	// layouts has a codec for each number of them. Each refuses the others' bytes, which hold that number.
	layouts  []api.Codec[accumulator]
	tallies  api.Codec[tally]
	separate []separateAggregator
}

func (c grownAccumulators) Decode(data []byte) (accumulator, error) {
	for _, layout := range slices.Backward(c.layouts) {
		if acc, err := layout.Decode(data); err == nil {
			return c.complete(acc), nil
		}
	}
	t, err := c.tallies.Decode(data)
	return c.complete(accumulator{Left: t}), err
}

func (c grownAccumulators) complete(acc accumulator) accumulator {
	for _, added := range c.separate[len(acc.Right):] {
		acc.Right, acc.Left.Partial = append(acc.Right, added.Zero()), acc.Left.Partial || acc.Left.Rows > 0
	}
	return acc
}

// markLacking returns the results with Pane.Partial in place of a Lacking value.
func markLacking(results []render.Result) []render.Result {
	results = slices.Clone(results)
	for i := range results {
		r := &results[i]
		if last := len(r.Value) - 1; last >= 0 && r.Value[last].Kind == render.Lacking {
			r.Value, r.Pane.Partial = r.Value[:last], true
		}
	}
	return results
}
