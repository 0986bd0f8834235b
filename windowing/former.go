package windowing

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/validate"
)

// formerOf returns the Former of a plan's settings. Inlined, it would be compiled again for each type of event.
//
//go:noinline
func (s Shape) formerOf(settings *plan.Settings) func(map[string]string, int64) (*machine.Former, error) {
	return func(saved map[string]string, watermark int64) (*machine.Former, error) {
		own, function := settings.Identity, saved["function"]
		f := &machine.Former{
			SameShape: saved["shape"] == own["shape"], Slices: saved["state"] == "accumulators",
			Reduces: function == "fold" || function == "aggregate", Merges: function == "aggregate",
		}
		var err error
		if f.Rules, err = formerRules(saved, s.zone); err != nil {
			return nil, err
		}
		if aggregate, named := saved["aggregate"]; f.Slices {
			if named && aggregate != own["aggregate"] && settings.FormerAccumulators != nil {
				f.AccumulatorCodec, f.Grown = settings.FormerAccumulators(aggregate)
			}
			switch {
			case settings.StoresEvents:
				return nil, errors.New("it holds accumulators, and the new job needs events")
			case function != own["function"] || named && aggregate != own["aggregate"] && f.AccumulatorCodec == nil:
				return nil, errors.New("it holds no events, only the accumulators of another function")
			}
		}
		if reason := f.Refusal(&settings.Rules, own["function"] == "aggregate", watermark); reason != "" {
			return nil, errors.New(reason)
		}
		return f, nil
	}
}

// formerRules reads a checkpoint's identity. zone is the new job's, or nil.
func formerRules(saved map[string]string, zone *time.Location) (machine.Rules, error) {
	shape, err := parseShape(saved["shape"], zone)
	lateness, latenessErr := time.ParseDuration(saved["allowed lateness"])
	spec := untypedSpec{Window: shape, AllowedLateness: lateness, HasTime: saved["time"] == "event time", Discard: saved["mode"] == "discarding"}
	spec.KeyLag, _ = time.ParseDuration(saved["key lag"]) // it is 0 if there is none
	if saved["early panes"] == "true" {
		spec.Early = Count(1)
	}
	var problems validate.Problems
	if spec.check(&problems); err != nil || latenessErr != nil || problems != nil {
		return machine.Rules{}, cmp.Or(err, fmt.Errorf("its windows, %q, cannot be reshaped", saved["shape"]))
	}
	rules := spec.rules()
	rules.Incremental = saved["function"] == "incremental"
	return rules, nil
}

// parseShape is the reverse of [Shape.String]. It returns the zero Shape for other text.
func parseShape(text string, zone *time.Location) (s Shape, err error) {
	duration := func(text string) time.Duration { d, _ := time.ParseDuration(text); return d }
	extent := func(text string) (n int64, isCount bool) {
		if count, ok := strings.CutSuffix(text, " events"); ok {
			n, _ = strconv.ParseInt(count, 10, 64)
			return n, true
		}
		return int64(duration(text)), false
	}
	var countLength, countSlide bool
	for clause := range strings.SplitSeq(text, ", ") {
		switch word, rest, _ := strings.Cut(clause, " "); word {
		case "length":
			s.length, countLength = extent(rest)
		case "slide":
			s.slide, countSlide = extent(rest)
			s.kind = map[[2]bool]machine.Kind{
				{false, false}: machine.DurationByDuration, {true, false}: machine.CountByDuration,
				{false, true}: machine.DurationByCount, {true, true}: machine.CountByCount,
			}[[2]bool{countLength, countSlide}]
		case "trailing":
			s = Trailing(duration(rest))
		case "session":
			if s = Session(duration(strings.TrimPrefix(rest, "with gap "))); rest == "with gap by event" {
				s = SessionBy[struct{}](nil)
			}
		case "calendar":
			s, err = parseCalendar(rest, zone)
		case "at":
			s.maxLength = duration(strings.TrimPrefix(rest, "most "))
		case "offset":
			s.offset = duration(rest)
		case "closed":
			s.closedRight = true
		case "from":
			for s.firstDay < 6 && s.weekStart().String() != rest {
				s.firstDay++
			}
		}
	}
	if err != nil || s.String() != text {
		return Shape{}, err
	}
	return s, nil
}

func parseCalendar(text string, zone *time.Location) (s Shape, err error) {
	period, zoneName, _ := strings.Cut(text, " in ")
	if zone == nil || zone.String() != zoneName {
		zone, err = time.LoadLocation(zoneName)
	}
	s = Calendar(Day, zone)
	for s.period < Year && s.period.String() != period {
		s.period++
	}
	return s, err
}
