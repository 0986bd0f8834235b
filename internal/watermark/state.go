package watermark

// State is what must be saved of an input for it to go on after a restart as it would have.
type State struct {
	Watermark int64
	// Greatest is the greatest trusted event time, or view.MinTime if that is not known.
	Greatest int64
	// Leaps counts the latest events that were past MaxLeap, in a row.
	Leaps int
	Fit   ClockFit
}

// State returns what to save of the input.
func (in *Input) State() State { return in.state }

// Restore takes on a saved stream: its Current and Latest, and the state of each
// input. It comes after Add, and before any other call.
func (t *Tracker) Restore(current, latest int64, inputs map[*Input]State) {
	t.current, t.latest = current, latest
	for in, state := range inputs {
		in.state, t.highest = state, max(t.highest, state.Watermark)
		t.active.raise(in, state.Watermark)
		if t.rules.MaxLeap == 0 {
			in.state.Leaps = 0
		}
	}
	t.settle() // the input that held the watermark back may be declared no more
}
