package machine

import (
	"github.com/oriel-stream/oriel/internal/view"
)

// fills is the windows of a grid that fire even if they are empty, because they
// open within FillEmpty after an event. Each run of them is those that fire after its
// Start, up to and including its End. The runs are in order, and do not touch.
type fills []view.Bounds

// firstFrom drops the runs that end before a firing point, and returns the first
// window from there on, or MaxTime.
func (f *fills) firstFrom(grid *Grid, firing int64) int64 {
	for len(*f) > 0 && (*f)[0].End < firing {
		*f = (*f)[1:]
	}
	if len(*f) == 0 {
		*f = nil
		return view.MaxTime
	}
	return max(firing, grid.following((*f)[0].Start))
}
