// Package inputs knows a stream's inputs, the sources that feed them, and when they
// end or may go idle. It knows nothing of events, credits or shards.
package inputs

import (
	"slices"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/format"
	"github.com/oriel-stream/oriel/internal/plan"
	"github.com/oriel-stream/oriel/internal/view"
	"github.com/oriel-stream/oriel/internal/watermark"
)

// Input is one declared input. What each event reads comes first, so that it takes few cache lines.
type Input struct {
	// Origin is shared by the input's plain events. It is nil if unnamed.
	Origin *view.Origin
	// sent is true once an event has come from anything but a source.
	sent bool
	// sourced is true if the input is declared with a source, which is then its only feeder.
	sourced bool
	watermark.Input
	Name     string
	Position []byte
	feeders  []*Feeder
	// right is the input's side of a join.
	right bool
	// endedByHand is saved, since a source says for itself whether it has more.
	endedByHand bool
	// listed is the last number under which the input was put in a list.
	listed uint64
}

// Feeder is a source, as far as its inputs are concerned.
type Feeder struct {
	watermark.Group
	// Source is an api.Source of the stream's events.
	Source any
	// First has the source's position, and takes the records that name no input.
	First *Input
	// inputs is those that are declared with the source, and those that it has named.
	inputs   []*Input
	finished bool
}

// Set knows which source feeds which input, and so what ends when a source does.
//
// An input that is declared with a source ends with that source. One that is
// declared with none may be a further partition of some source, or be sent to.
// It ends when all the sources that have named it have ended, unless it has been
// sent to as well. If no source has named it, only EndInput or Drain ends it.
//
// Ingress's lock guards the set.
type Set struct {
	marks   *watermark.Tracker
	All     []*Input
	named   map[string]*Input
	Feeders []*Feeder
	// unnamed is the inputs that no source has named yet, and any source may.
	unnamed watermark.Group
	// lists numbers the lists that HearOnce makes.
	lists      uint64
	standstill standstill
}

// Declare adds the spec's inputs to an empty set, and to the tracker of their watermarks.
func (s *Set) Declare(marks *watermark.Tracker, declared []plan.Input) {
	s.marks, s.named = marks, make(map[string]*Input, len(declared))
	byPointer := map[any]*Feeder{}
	for _, d := range declared {
		in := &Input{Name: d.Name, sourced: d.Source != nil, right: d.Right}
		if in.Manual, in.Lag = d.Manual, d.Lag; in.Name != "" {
			in.Origin = &view.Origin{Input: in.Name}
		}
		s.All, s.named[in.Name] = append(s.All, in), in
		if !in.sourced {
			s.marks.Add(&in.Input, &s.unnamed)
			continue
		}
		identity := plan.SourceIdentity(d.Source)
		f := byPointer[identity]
		if f == nil || identity == nil {
			f = &Feeder{Source: d.Source, First: in}
			_, f.Confirms = d.Source.(api.Backlogger)
			s.Feeders = append(s.Feeders, f)
		}
		byPointer[identity] = f
		in.feeders, f.inputs = []*Feeder{f}, append(f.inputs, in)
		s.marks.Add(&in.Input, &f.Group)
	}
}

// Find returns nil for an unknown name.
func (s *Set) Find(name string, fallback *Input) *Input {
	switch {
	case name != "":
		return s.named[name]
	case fallback != nil:
		return fallback
	}
	return s.All[0]
}

// Knows reports whether it is no news that a source names the input.
func (in *Input) Knows(f *Feeder) bool { return in.sourced || slices.Contains(in.feeders, f) }

// Claim notes that a source has named an input, and reports whether that is news.
func (s *Set) Claim(in *Input, f *Feeder) bool {
	if in.Knows(f) {
		return false
	}
	if len(in.feeders) == 0 {
		s.marks.Join(&in.Input, &f.Group)
	}
	in.feeders, f.inputs = append(in.feeders, f), append(f.inputs, in)
	return true
}

// Finish notes that a source has ended, and reports whether no input is left.
// The last inputs stay as they are, so that it is the drain that fires their windows.
func (s *Set) Finish(f *Feeder) (allEnded bool) {
	f.finished = true
	ending := slices.DeleteFunc(slices.Clone(f.inputs), func(in *Input) bool {
		return in.Ended() || in.sent && !in.sourced || slices.ContainsFunc(in.feeders, func(f *Feeder) bool { return !f.finished })
	})
	if len(ending) == s.marks.Open() {
		return true
	}
	for _, in := range ending {
		s.marks.End(&in.Input)
	}
	return false
}

// Pause keeps the inputs that a source may have events for from going idle, until Resume.
func (s *Set) Pause(f *Feeder) {
	s.marks.Pause(&f.Group)
	s.marks.Pause(&s.unnamed)
}

// Resume undoes Pause.
func (s *Set) Resume(f *Feeder) {
	s.marks.Resume(&f.Group)
	s.marks.Resume(&s.unnamed)
}

// HearAll makes those inputs active, and starts their silence again.
func (s *Set) HearAll(f *Feeder) {
	for _, in := range append(f.Members(), s.unnamed.Members()...) {
		s.marks.Hear(in)
	}
}

// Save writes the inputs into a checkpoint's manifest.
func (s *Set) Save(manifest *format.Manifest) {
	manifest.Watermark, manifest.Latest = s.marks.Current(), s.marks.Latest()
	manifest.Inputs = make(map[string]format.Input, len(s.All))
	for _, in := range s.All {
		saved := format.Input{State: in.State(), Position: in.Position, Ended: in.endedByHand && !in.sourced, Sent: in.sent}
		for _, f := range in.feeders {
			if !in.sourced {
				saved.NamedBy = append(saved.NamedBy, f.First.Name)
			}
		}
		manifest.Inputs[in.Name] = saved
	}
}

// Restore takes on what Save wrote.
func (s *Set) Restore(manifest *format.Manifest) {
	states := map[*watermark.Input]watermark.State{}
	var ended []*Input
	for _, in := range s.All {
		s.marks.Hear(&in.Input)
		saved, ok := manifest.Inputs[in.Name]
		if !ok {
			continue
		}
		states[&in.Input], in.Position, in.sent = saved.State, saved.Position, saved.Sent
		for _, name := range saved.NamedBy {
			if other := s.named[name]; other != nil && other.sourced {
				s.Claim(in, other.feeders[0])
			}
		}
		if saved.Ended && !in.sourced && !manifest.Drained {
			ended = append(ended, in)
		}
	}
	s.marks.Restore(manifest.Watermark, manifest.Latest, states)
	if len(ended) == len(s.All) {
		return // the drain was still to come, and the caller must be able to ask again
	}
	for _, in := range ended {
		s.EndByHand(in)
	}
}

// NoteSender notes who has events for an input. source is nil for a sender.
func (s *Set) NoteSender(in *Input, source *Feeder) {
	if source == nil {
		in.sent = true
	} else {
		s.Claim(in, source)
	}
}

// FirstInput returns First, or nil for a nil feeder.
func (f *Feeder) FirstInput() *Input {
	if f == nil {
		return nil
	}
	return f.First
}

// BeginList starts another list for HearOnce.
func (s *Set) BeginList() { s.lists++ }

// HearOnce hears from an input, and adds it to the list in hand, unless it is there.
func (s *Set) HearOnce(list []*Input, name string, fallback *Input) []*Input {
	in := s.Find(name, fallback)
	if in == nil || in.listed == s.lists {
		return list
	}
	in.listed = s.lists
	s.marks.Hear(&in.Input)
	return append(list, in)
}

// EndByHand ends an input, and reports whether it was the last.
func (s *Set) EndByHand(in *Input) (allEnded bool) {
	in.endedByHand = true
	return s.marks.End(&in.Input)
}

// ResumeAt returns the watermark from which a source may be read.
func (s *Set) ResumeAt(f *Feeder, maxDrift int64) int64 {
	slowest := view.MaxTime
	for _, in := range f.inputs {
		if !in.Idle() && !in.Ended() {
			slowest = min(slowest, in.Watermark())
		}
	}
	// An input that nothing has spoken for yet may be one of this source's partitions.
	unclaimed := slices.ContainsFunc(s.All, func(in *Input) bool {
		return len(in.feeders) == 0 && in.right == f.First.right && !in.sent && !in.Manual && !in.Idle() && !in.Ended() && in.Watermark() == view.MinTime
	})
	if slowest == view.MaxTime || slowest == view.MinTime || unclaimed {
		return view.MinTime
	}
	return view.Plus(slowest, 1-maxDrift)
}
