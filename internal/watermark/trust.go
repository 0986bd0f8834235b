package watermark

import (
	"time"

	"github.com/oriel-stream/oriel/internal/view"
)

// One event with a wrong time could make every other event late. So two rules
// keep an event from moving the watermark, though it stays in its own windows.
//
// An event is not trusted if it is more than MaxAhead ahead of the clock. But if
// an input has sent nothing else for TrialPeriod, it is the clock that does not
// fit, as in a simulation, and the rule is off for that input from then on.
// While another input fits the clock, though, the fault is the input's own. Its
// trial then goes on, and it stands aside so as not to hold the watermark back.
//
// An event is not trusted either if it is more than Rules.MaxLeap past its
// input's greatest trusted time. But the last of LeapsToTrust in a row is: the
// data has a real gap.
const (
	MaxAhead     = int64(time.Minute)
	TrialPeriod  = int64(time.Minute)
	LeapsToTrust = 100
)

// Verdict says whether an event may move the watermark.
type Verdict uint8

// The verdicts.
const (
	Trusted Verdict = iota
	AheadOfClock
	Leapt
)

// ClockFit is how an input's event times relate to the clock.
type ClockFit uint8

// The fits. Checkpoints store their numbers.
const (
	// Undecided inputs have sent no event, or only ones ahead of the clock.
	Undecided ClockFit = iota
	// OnClock inputs have sent an event that was not ahead of the clock.
	OnClock
	// OffClock inputs sent only events ahead of the clock for the whole trial.
	OffClock
)

// trial is the state of an Undecided input that has sent events.
type trial struct {
	trialEvents int
	trialEnds   int64
	// aside is true while the input is out of the minimum because its trial has been extended.
	aside bool
}

// Covers reports whether an event at ts changes nothing, so that Observe may be left out.
func (in *Input) Covers(ts int64) bool { return ts <= in.covered }

// NeedsClock reports whether an event seems to be ahead of the clock. If the
// last SetClock was long ago, the owner calls it before Observe.
func (t *Tracker) NeedsClock(in *Input, ts int64) bool {
	return ts > t.trustedUpTo && in.state.Fit != OffClock && !in.Manual
}

// Observe moves the watermark after an event, if that is to be trusted.
func (t *Tracker) Observe(in *Input, ts int64) Verdict {
	if view.Plus(ts, t.rules.Slack) >= t.current || t.rules.LatestOfAll {
		t.latest = max(t.latest, ts)
	}
	s := &in.state
	switch {
	case in.Manual:
		t.rejoin(in)
		in.covered = max(in.covered, ts)
		return Trusted
	case t.NeedsClock(in, ts):
		return t.observeAhead(in, ts)
	case s.Fit == Undecided && !t.rules.TrustFuture:
		if in.trialEvents > 0 || s.Greatest > t.trustedUpTo {
			s.Greatest, s.Leaps = view.MinTime, 0 // they came from events that were never trusted
		}
		s.Fit = OnClock
		t.rejoin(in)
	}
	if t.rules.MaxLeap > 0 && t.leaps(in, ts) {
		return Leapt
	}
	s.Greatest = max(s.Greatest, ts)
	t.trustGreatest(in)
	return Trusted
}

func (t *Tracker) trustGreatest(in *Input) {
	if in.state.Leaps == 0 {
		in.covered = in.state.Greatest
	}
	t.Advance(in, view.Plus(in.state.Greatest, -t.rules.MaxLag-in.Lag))
}

// leaps counts an event into its input's run of leaps, or ends that run.
func (t *Tracker) leaps(in *Input, ts int64) bool {
	s := &in.state
	known := max(s.Greatest, s.Watermark)
	if known == view.MinTime || ts <= view.Plus(max(known, t.current), t.rules.MaxLeap) || s.Leaps+1 >= LeapsToTrust {
		s.Leaps = 0
		return false
	}
	s.Leaps++
	in.covered = view.MinTime // the next event may end the run, however old it is
	return true
}

func (t *Tracker) observeAhead(in *Input, ts int64) Verdict {
	s := &in.state
	if s.Fit == OnClock {
		return AheadOfClock
	}
	if in.trialEvents == 0 {
		in.trialEnds = view.Plus(t.now.Steady, TrialPeriod)
		t.onTrial = append(t.onTrial, in)
	}
	in.trialEvents++
	if t.now.Steady >= in.trialEnds && t.endTrial(in) {
		return t.Observe(in, ts)
	}
	if in.aside && t.active.has(in) { // it has come back from being idle
		t.deactivate(in, t.now.Steady)
	}
	if t.rules.MaxLeap == 0 || !t.leaps(in, ts) {
		s.Greatest = max(s.Greatest, ts)
	}
	return AheadOfClock
}

// endTrials trusts the inputs whose trial is over. A lone event says nothing
// about the clock, so its input is left for its next event to decide.
func (t *Tracker) endTrials() {
	for len(t.onTrial) > 0 && t.onTrial[0].trialEnds <= t.now.Steady {
		in := t.onTrial[0]
		t.onTrial = t.onTrial[1:]
		if in.state.Fit == Undecided && in.trialEvents > 1 && t.endTrial(in) {
			t.trustGreatest(in)
		}
	}
}

// endTrial takes an input whose trial has run out, and reports whether it is now OffClock.
func (t *Tracker) endTrial(in *Input) bool {
	switch {
	case !t.othersFitClock(in):
		in.state.Fit = OffClock
		t.rejoin(in)
		return true
	case in.ended:
	case in.Manual:
		t.rejoin(in)
	default:
		in.aside, in.trialEnds = true, view.Plus(t.now.Steady, TrialPeriod)
		t.onTrial = append(t.onTrial, in)
		t.deactivate(in, t.now.Steady)
	}
	return false
}

// othersFitClock reports whether the inputs' watermarks fit the clock, and
// an input that is not on trial is still open to move them.
func (t *Tracker) othersFitClock(in *Input) bool {
	if t.highest == view.MinTime || t.highest > t.trustedUpTo {
		return false
	}
	others := t.open
	if !in.ended {
		others--
	}
	if others > len(t.onTrial) {
		return true
	}
	for _, tried := range t.onTrial {
		if tried.state.Fit == Undecided && !tried.ended {
			others--
		}
	}
	return others > 0
}

// rejoin puts an input that has stood aside back in the minimum.
func (t *Tracker) rejoin(in *Input) {
	if in.aside && !in.idle && !in.ended {
		t.drifting = false
		t.active.set(in, in.state.Watermark)
	}
	in.aside = false
}
