package main

import (
	"math"
	"math/big"

	"github.com/oriel-stream/oriel/cmd/oriel/internal/render"
	"github.com/oriel-stream/oriel/windowing"
	"github.com/oriel-stream/oriel/windowing/aggregate"
)

// tally is one accumulator for count, sum, mean, min and max. Most jobs ask for
// nothing else, and a list of separate aggregators would cost as much as
// reading the rows does. tallyCodec stores it, and finds the fields of the first
// release's by their names.
type tally struct {
	Rows int64
	// Fields has the totals of each of an event's numbers.
	Fields []totals
	// Partial is true if some of the rows came before an --agg that needs them.
	Partial bool
}

type totals struct {
	Count    int64
	Min, Max float64
	// MinResidue and MaxResidue are what Min and Max lack of large integers.
	MinResidue, MaxResidue float64
	// Sum holds about 31 digits, so it is exact for 64-bit integers.
	Sum aggregate.Total
	// Inexact sums the sizes of the values that binary may have rounded. That
	// bounds the noise in Sum, even where values cancel.
	Inexact aggregate.Total
}

var sums = aggregate.Sum(identity[float64])

type tallier = windowing.Aggregator[event, tally, tally]

func tallyOf(fields int) tallier {
	return tallier{
		Zero: func() tally { return tally{Fields: make([]totals, fields)} },
		Add: func(t tally, e event) tally {
			t.Rows++
			for i := range t.Fields {
				t.Fields[i].add(e.number(i), e.residue(i))
			}
			return t
		},
		Merge: func(into, from tally) tally {
			into.Rows, into.Partial = into.Rows+from.Rows, into.Partial || from.Partial
			for i := range from.Fields {
				into.Fields[i].merge(&from.Fields[i])
			}
			return into
		},
		Result: identity[tally],
		Codec:  newTallyCodec(),
	}
}

func (t *totals) add(n, residue float64) {
	if math.IsNaN(n) {
		return
	}
	t.cover(1, n, residue, n, residue)
	t.Sum = sums.Add(t.Sum, n)
	if residue != 0 {
		t.Sum = sums.Add(t.Sum, residue)
	}
	if n != math.Trunc(n) {
		t.Inexact = sums.Add(t.Inexact, math.Abs(n))
	}
}

func (t *totals) merge(from *totals) {
	if from.Count > 0 {
		t.cover(from.Count, from.Min, from.MinResidue, from.Max, from.MaxResidue)
		t.Sum, t.Inexact = sums.Merge(t.Sum, from.Sum), sums.Merge(t.Inexact, from.Inexact)
	}
}

func (t *totals) cover(count int64, least, leastResidue, greatest, greatestResidue float64) {
	if t.Count == 0 || least < t.Min || least == t.Min && leastResidue < t.MinResidue {
		t.Min, t.MinResidue = least, leastResidue
	}
	if t.Count == 0 || greatest > t.Max || greatest == t.Max && greatestResidue > t.MaxResidue {
		t.Max, t.MaxResidue = greatest, greatestResidue
	}
	t.Count += count
}

// A float64 holds every integer below exactIntegers. Those up to largestInteger have residues.
const exactIntegers, largestInteger = 1 << 53, 1 << 64

func (t *totals) roundedSum() render.Value {
	return render.Rounded(sums.Result(t.Sum), sums.Result(t.Inexact))
}

func (t *totals) sum() render.Value {
	nearest := sums.Result(t.Sum)
	if math.Abs(nearest) < exactIntegers || sums.Result(t.Inexact) != 0 || max(-t.Min, t.Max) > largestInteger {
		return t.roundedSum()
	}
	return integer(nearest, sums.Result(sums.Add(t.Sum, -nearest)))
}

func extreme(n, residue float64) render.Value {
	if size := math.Abs(n); size < exactIntegers || size > largestInteger {
		return render.Float(n)
	}
	return integer(n, residue)
}

// integer prints the sum of two whole floats with all its digits.
func integer(nearest, residue float64) render.Value {
	sum, _ := big.NewFloat(nearest).Int(nil)
	return render.Value{Kind: render.Numeral, Text: sum.Add(sum, big.NewInt(int64(residue))).String()}
}

// fromTotals has the aggregates that a field's totals give, if it had a value.
var fromTotals = map[string]func(*totals) render.Value{
	"sum":  (*totals).sum,
	"mean": func(t *totals) render.Value { return rounded(t.roundedSum().Number / float64(t.Count)) },
	"min":  func(t *totals) render.Value { return extreme(t.Min, t.MinResidue) },
	"max":  func(t *totals) render.Value { return extreme(t.Max, t.MaxResidue) },
}
