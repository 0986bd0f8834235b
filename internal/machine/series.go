package machine

import "github.com/oriel-stream/oriel/internal/view"

// Series is a [Factory] whose machines fire a pane at every event. There is then nothing for
// [Machine.AddRoutine] to store in bulk, and going round Add, Next, Reduce and Commit for each
// event costs more than its answer. So the routine events take each of those steps together.
//
// The store works out one answer as it does many, so the results are the same to the last bit.
type Series[R any] interface {
	// ReduceRoutine stores as many of the run's next events as are routine and have room in
	// values. It writes the value of each one's pane there, and commits them.
	//
	// If user code panics, none of that has happened. It then leaves those events to the
	// single steps, in which a panic has one pane to blame.
	ReduceRoutine(m *Machine, run *Run, values []R)
}

// DescribeRoutine describes the pane of an event that a [Series] has taken.
func (m *Machine) DescribeRoutine(e *view.Header, p *Pane) {
	*p = Pane{}
	describeTrailing(m.shared, p, e.Pos)
	p.Stamp, p.Final = e.Stamp(), true
}

func (f *horizonFactory[T, A, R, Out]) ReduceRoutine(m *Machine, run *Run, values []Out) {
	if f.declines > 0 {
		f.declines--
		return
	}
	t, s := m.schedule.(*trailingSchedule), m.store.(*horizonStore[T, A, R])
	n := t.countRoutine(m, run, min(len(values), m.shared.MaxKeyEvents-s.len()))
	if n == 0 {
		return
	}
	n = s.append(run, run.Next, n)
	f.answerOrUndo(s, values[:n])
	run.Next += n
	t.takeRoutine(m, &run.Headers[run.Next-1])
}

// answerOrUndo writes the values of the store's last events. On a panic it takes those out again.
func (f *horizonFactory[T, A, R, Out]) answerOrUndo(s *horizonStore[T, A, R], values []Out) {
	results, answered := f.roomForResults(len(values)), false
	f.pivots = s.appendPivots(f.pivots[:0])
	defer func() {
		if clear(results); answered {
			return
		}
		for range values {
			s.retract(s.history.LastPos())
		}
		s.setPivots(f.pivots)
		f.declines = len(values)
	}()
	s.answerLatest(len(values), f.lengths, results, false)
	s.tendIndex()
	f.pack(values, results)
	answered = true
}
