package retry_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/oriel-stream/oriel/actors/internal/retry"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
)

// flaky fails its first commit, and has then lost what was not committed.
type flaky struct {
	*checkpoint.Memory
	recovered bool
}

func (f *flaky) Write(ctx context.Context, batch checkpoint.Batch) error {
	if batch.Commit && !f.recovered {
		return errors.New("the disk is full")
	}
	return f.Memory.Write(ctx, batch)
}

func (f *flaky) Recover(context.Context) error {
	f.Crash()
	f.recovered = true
	return nil
}

// A pager writes each batch of pages from the memory of the one before.
func TestLostBatchesAreWrittenAgainAsTheyWere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &retry.Store{
			Inner: &flaky{Memory: checkpoint.NewMemory()}, KeepBytes: 1 << 10,
			Wanted: func() bool { return true }, Warn: func(int, error) {},
		}
		write := func(commit bool, changes ...checkpoint.Change) {
			t.Helper()
			if err := store.Write(t.Context(), checkpoint.Batch{Changes: changes, Commit: commit}); err != nil {
				t.Fatal(err)
			}
		}
		buffer := make([]byte, 2)
		changes := []checkpoint.Change{{Key: buffer[:1], Value: buffer[1:]}}
		for _, record := range []string{"a1", "b2", "c3"} {
			copy(buffer, record)
			write(false, changes...)
		}
		write(false, checkpoint.Change{Key: []byte("b")}, checkpoint.Change{Key: []byte("d"), Value: []byte{}})
		write(true)

		var got string
		err := store.Read(t.Context(), nil, func(key, value []byte) error {
			got += string(key) + "=" + string(value) + " "
			return nil
		})
		if want := "a=1 c=3 d= "; err != nil || got != want {
			t.Errorf("the store holds %q (%v), want %q", got, err, want)
		}
	})
}
