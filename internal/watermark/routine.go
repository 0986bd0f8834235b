package watermark

import "github.com/oriel-stream/oriel/internal/view"

// ObserveRoutine is Hear and Observe for the next events, each of the input with the given
// index, up to the first that is behind the watermark by more than the slack, or may not be
// trusted. It writes the watermark that each is judged against. It returns how many it took,
// and which of them last moved the watermark, or -1.
func (t *Tracker) ObserveRoutine(inputs []int32, times, watermarks []int64) (n, mover int) {
	in := t.inputs[inputs[0]]
	t.Hear(in)
	inputs, watermarks = inputs[:len(times)], watermarks[:len(times)]
	if len(t.inputs) == 1 && t.active.len == 1 && !in.Manual && in.covered == in.state.Greatest && t.current > view.MinTime+t.rules.MaxLag+in.Lag {
		return t.observeAlone(in, times, watermarks, t.surelyTrustedUpTo(in))
	}
	mover = -1
	for i, ts := range times {
		if t.rules.IdleTimeout > 0 && t.inputs[inputs[i]] != in {
			t.Hear(t.inputs[inputs[i]])
		}
		in = t.inputs[inputs[i]]
		before := t.current
		if ts+t.rules.Slack < before {
			return i, mover
		}
		watermarks[i] = before
		if in.Covers(ts) {
			continue
		}
		if ts > t.surelyTrustedUpTo(in) {
			return i, mover
		}
		t.Observe(in, ts)
		if t.current != before {
			mover = i
		}
	}
	return len(times), mover
}

// observeAlone serves a stream with one input. The watermark then just follows its
// greatest time, so the tracker needs to hear only of that one.
func (t *Tracker) observeAlone(in *Input, times, watermarks []int64, limit int64) (n, mover int) {
	before, lag, slack, greatest := t.current, t.rules.MaxLag+in.Lag, t.rules.Slack, in.covered
	watermarks, mover = watermarks[:len(times)], -1
	for current := max(before, max(greatest, before)-lag); n < len(times) && times[n]+slack >= current; n++ {
		watermarks[n] = current
		if ts := times[n]; ts > greatest {
			if ts > limit {
				break
			}
			greatest, mover, current = ts, n, max(current, max(ts, before)-lag)
		}
	}
	if mover >= 0 {
		t.Observe(in, greatest)
	}
	if t.current == before {
		return n, -1
	}
	return n, mover
}

// surelyTrustedUpTo returns a time up to which an input's events are trusted, whatever comes before them.
func (t *Tracker) surelyTrustedUpTo(in *Input) int64 {
	limit, s := t.trustedUpTo, &in.state
	if in.Manual || s.Fit == OffClock {
		limit = view.MaxTime
	}
	switch {
	case in.Manual || t.rules.MaxLeap == 0:
		return limit
	case s.Fit == Undecided && !t.rules.TrustFuture: // its first trusted event decides where leaps start from
		return view.MinTime
	}
	return min(limit, view.Plus(max(s.Greatest, s.Watermark, t.current), t.rules.MaxLeap))
}
