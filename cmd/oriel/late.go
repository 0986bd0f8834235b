package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/view"
)

// lateReportEvery is the least time between two reports of how many rows are late.
const lateReportEvery = 10 * time.Second

// lateRows is the rows that no window would take. The stream adds to it in turn
// with the sink.
type lateRows struct {
	rowCopies
	lateTally
	// resumed is how many of Count were in earlier runs.
	resumed int64

	lines recentLines
	// latest made the last row late, and worst has made the most late.
	latest, worst mover

	// reported is how many late and partly late rows standard error has heard of, last at reportedAt.
	reported   atomic.Int64
	reportedAt time.Time
}

// lateTally is in checkpoints, so it may only grow.
type lateTally struct {
	Count int64 `json:"count"`
	// Behind is the furthest that a row was behind the watermark.
	Behind time.Duration `json:"behind"`
	// Lag is the least --max-lag that would have kept the rows. It is Behind and
	// the lag of the time, which may have grown since.
	Lag time.Duration `json:"lag,omitempty"`
}

// mover is a row that moved the watermark past others.
type mover struct {
	arrival uint64
	// name is "" if no row of this run moved the watermark.
	name     string
	lateRows int64
}

// stopsAtLateRow is true unless the user has said what may be late, or where late rows go.
func (f *flags) stopsAtLateRow() bool { return !f.maxLag.given && f.lateOutput == "" }

// reportsLateRows is false only if they are kept in a file, and the user asks for quiet.
func (f *flags) reportsLateRows() bool { return !f.quiet || f.lateOutput == "" }

func (f *flags) lagAdvice() string {
	const lag = "--max-lag with how far out of order rows may be"
	if f.inputIsEndless() {
		return "Give " + lag
	}
	return "Give --max-lag all to wait for the end of input, or " + lag
}

// keyLagAdvice is a line to follow advice on the lag, for keys that may have clocks of their own.
func (f *flags) keyLagAdvice() string {
	if len(f.keys) == 0 || f.keyLag.given {
		return ""
	}
	return "\nIf each key's own rows are in order, give --key-lag with how far a key may be behind the others"
}

// resumeCaveat is a line to follow advice on the lag, which a resume cannot apply to closed windows.
func (f *flags) resumeCaveat() string {
	if f.state == "" {
		return ""
	}
	return "\nWindows that a checkpoint has closed stay closed; to start afresh, give --state another directory"
}

func (r *run) takeLate(_ context.Context, late api.Dropped[event]) error {
	l, row := r.late, late.Record.Value
	behind := late.Watermark.Sub(row.time())
	lag := addCapped(r.maxLag.Duration, behind)
	if late.MovedBy.Arrival != l.latest.arrival {
		l.latest = mover{arrival: late.MovedBy.Arrival, name: r.nameMover(late.MovedBy, row.Line)}
	}
	if r.stopsAtLateRow() {
		advice := fmt.Sprintf("%s (%s for this one), or --late-output to set such rows aside", r.lagAdvice(), lag)
		return api.Permanent(runError{fmt.Errorf("%s\n%s%s", r.describeLate(late), advice+r.keyLagAdvice(), r.resumeCaveat())})
	}
	l.latest.lateRows++
	if l.latest.name != "" && l.latest.lateRows > l.worst.lateRows {
		l.worst = l.latest
	}
	l.Count, l.Behind, l.Lag = l.Count+1, max(l.Behind, behind), max(l.Lag, lag)
	if l.Count == l.resumed+1 && r.reportsLateRows() {
		l.reported.CompareAndSwap(0, 1)
		r.notice("%s; it is in no window", r.describeLate(late))
	}
	if row.More == nil || row.More.Raw == "" {
		return nil
	}
	return l.add(row.More.Raw)
}

func addCapped(a, b time.Duration) time.Duration { return time.Duration(view.Plus(int64(a), int64(b))) }

func (r *run) nameMover(m api.Mover, lateLine int64) string {
	if m.Arrival == 0 {
		return ""
	}
	return nameRow(r.late.lines.find(m.Time.UnixNano(), lateLine), m.ID, m.Time, r.layout.Zone)
}

func (r *run) describeLate(late api.Dropped[event]) string {
	row := late.Record.Value
	name := nameRow(row.Line, late.Record.ID, row.time(), r.layout.Zone)
	if mover := r.late.latest.name; mover != "" {
		return fmt.Sprintf("%s is late, because %s came before it", name, mover)
	}
	reason := "windows had closed up to " + late.Watermark.In(r.layout.Zone).Format(time.RFC3339Nano)
	if r.sink.resumed && time.Until(late.Watermark) > time.Minute {
		reason += " (--rewind-watermark takes that back)"
	}
	return fmt.Sprintf("%s is late, because %s", name, reason)
}

// checkPartlyLate fails a run in which rows missed some of their sliding
// windows. The stream only counts those, so none can be named.
func (r *run) checkPartlyLate(stats actors.Stats) error {
	if stats.PartlyLate == 0 || !r.stopsAtLateRow() {
		return nil
	}
	return runError{fmt.Errorf("%s came too late for some of the windows that overlap there\n%s%s",
		counted(stats.PartlyLate, "row"), r.lagAdvice(), r.resumeCaveat())}
}

// reportLateCounts says how many rows are late, if that has grown. The zero time is the run's end.
func (r *run) reportLateCounts(stats actors.Stats, now time.Time) {
	l := r.late
	due := now.IsZero() || now.Sub(l.reportedAt) >= lateReportEvery
	// A late row is counted before the hook gets it, so a lone one is left to the hook.
	isNews := stats.Late+stats.PartlyLate > l.reported.Load() && (stats.Late > 1 || stats.PartlyLate > 0)
	wanted := r.reportsLateRows() || stats.PartlyLate > 0 // no file keeps those
	if due && isNews && wanted && !r.stopsAtLateRow() {
		l.reported.Store(stats.Late + stats.PartlyLate)
		l.reportedAt = now
		r.notice("%d late and %d partly late, of %s so far", stats.Late, stats.PartlyLate, counted(stats.Received, "row"))
	}
}

// sayLateAdvice says what would have kept the late rows.
func (r *run) sayLateAdvice() {
	l := r.late
	if l.Count == 0 {
		return
	}
	// One row behind most of the late ones is more likely wrong than they are.
	if l.worst.lateRows > 1 && 2*l.worst.lateRows > l.Count-l.resumed {
		r.console.say("%s made %s late; if its time is wrong, give --max-leap with the longest true gap between rows", l.worst.name, counted(l.worst.lateRows, "row"))
	}
	if lag := cmp.Or(l.Lag, addCapped(r.maxLag.Duration, l.Behind)); !r.anyOrder() {
		r.console.say("--max-lag %s would have kept the late rows", lag)
	}
}

// recentLines finds the line of a row that moved the watermark, of which the
// stream gives only the time.
type recentLines struct {
	mu sync.Mutex
	// rows has the first of each run of rows with one time, in the order of lines.
	rows []timedLine
}

type timedLine struct{ unixNano, line int64 }

func (r *recentLines) add(records []api.Record[event]) {
	// Half of this is more than can be between the reader and the stream's hooks.
	const most = 1 << 17
	r.mu.Lock()
	defer r.mu.Unlock()
	rows := r.rows
	if n := len(rows); n > 0 && len(records) > 0 && records[0].Value.Line < rows[n-1].line {
		rows = rows[:0] // the input is being read again
	}
	if len(rows)+len(records) > most {
		rows = rows[:copy(rows, rows[len(rows)-most/2:])]
	}
	for i := range records {
		if row := &records[i].Value; len(rows) == 0 || row.UnixNano != rows[len(rows)-1].unixNano {
			rows = append(rows, timedLine{row.UnixNano, row.Line})
		}
	}
	r.rows = rows
}

// find returns the line of the nearest row with that time up to a later line, or 0.
func (r *recentLines) find(unixNano, laterLine int64) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	end, _ := slices.BinarySearchFunc(r.rows, laterLine+1, func(row timedLine, line int64) int { return cmp.Compare(row.line, line) })
	for _, row := range slices.Backward(r.rows[:end]) {
		if row.unixNano == unixNano {
			return row.line
		}
	}
	return 0
}
