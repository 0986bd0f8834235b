package actors_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"testing"
	"time"

	"github.com/oriel-stream/oriel/actors/streamtest"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/windowing"
)

// Events reach hooks as values of type any, where a nil interface loses its type and a nil pointer does not.
func TestHooksGetEventsOfAnInterfaceTypeAsTheyWereSent(t *testing.T) {
	events := []error{nil, (*fs.PathError)(nil), io.EOF}
	d := streamtest.New(t, windowing.Values(windowing.Spec[int, error]{
		Window: windowing.Tumbling(time.Minute), RecordTime: true,
		OnDeadLetter: func(context.Context, api.DeadLetter[int, error]) error { return nil },
	}, func([]error) (int, error) { return 0, api.Permanent(errors.New("broken")) }))
	sendAt := func(at time.Time) {
		for _, event := range events {
			d.SendRecords(api.Record[error]{Value: event, Time: at})
		}
	}
	sendAt(d.Now())
	d.AdvanceWatermark(d.Now().Add(time.Minute))
	sendAt(d.Now())
	sendAt(time.Time{})
	got := map[string][]error{}
	for hook, dropped := range map[string][]api.Dropped[error]{"late": d.Late(), "rejected": d.Rejected()} {
		for _, one := range dropped {
			got[hook] = append(got[hook], one.Record.Value)
		}
	}
	for _, letter := range d.DeadLetters() {
		for _, record := range letter.Records {
			got["dead"] = append(got["dead"], record.Value)
		}
	}
	for _, hook := range []string{"late", "rejected", "dead"} {
		if !slices.Equal(got[hook], events) {
			t.Errorf("the %s events are %#v", hook, got[hook])
		}
	}
}
