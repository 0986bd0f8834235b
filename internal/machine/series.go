package machine

import "github.com/oriel-stream/oriel/internal/view"

// Series is a [Factory] whose machines fire a pane at every event. There is then nothing for
// [Machine.AddRoutine] to store in bulk, and going round Add, Next, Reduce and Commit for each
// event costs as much as its answer. So the routine events take those steps in one loop.
//
// The loop uses the schedule and the store that those steps do, and gives the same results to
// the last bit. It leaves to them every event that is late, out of order, asked or otherwise special.
type Series[R any] interface {
	// ReduceRoutine stores as many of the run's next events as are routine, up to a limit. After
	// each it describes its pane in p, writes its value, and calls Publish. If user code panics,
	// the event is stored and p is its pane, as if that had come from Next.
	ReduceRoutine(m *Machine, run *Run, limit int, p *Pane, value *R, owner Publisher)
}

// Publisher takes the pane and the value that a [Series] has just written.
type Publisher interface{ Publish() }

func (f *horizonFactory[T, A, R, Out]) ReduceRoutine(m *Machine, run *Run, limit int, p *Pane, value *Out, owner Publisher) {
	r, t, s := m.shared, m.schedule.(*trailingSchedule), m.store.(*horizonStore[T, A, R])
	if m.optional != nil || r.needsOptional || r.AskedOnly {
		return
	}
	first, values := run.Next, valuesOf[T](run)
	end := t.routineEnd(m, run, first+min(limit, r.MaxKeyEvents-s.len()))
	if end == first {
		return
	}
	*p = Pane{emits: true}
	p.Final, t.asked, t.repeat, s.adding.Seq = true, false, false, 0
	for i := first; i < end; i++ {
		e := &run.Headers[i]
		run.Next = i + 1
		s.append(e.Pos, run.Origin(i), &values[i])
		t.pending, t.greatest, t.trusted, t.oldest = e.Pos, e.TS, e.TS, r.oldestNeeded(e.Watermark)
		describeTrailing(r, p, e.Pos)
		p.Stamp = view.Pos{TS: e.Watermark, Seq: e.Seq}
		p.reached, m.reached = p.Stamp, p.Stamp

		results := f.roomForResults()
		s.answerLatest(f.lengths, results, false)
		s.tendIndex()
		*value = f.pack(results)
		owner.Publish()
	}
	t.pending.Seq, m.passed = 0, view.Plus(t.greatest, -r.MaxLag)
	m.evict(t.floor())
}

// routineEnd returns the index after the run's next events, up to a limit, that are in
// order, are not late, carry nothing extra, and come before the key would expire.
func (t *trailingSchedule) routineEnd(m *Machine, run *Run, limit int) int {
	r, i, greatest, due := m.shared, run.Next, t.greatest, t.due(m)
	for ; i < min(limit, len(run.Headers)); i++ {
		e := &run.Headers[i]
		if e.TS < greatest || e.TS+r.Lateness < e.Watermark || due <= e.Watermark || run.ExtraAt(i) != &noExtra {
			break
		}
		greatest, due = e.TS, e.TS+r.Length+r.Lateness
	}
	return i
}
