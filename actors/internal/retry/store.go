package retry

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"sync"

	"github.com/oriel-stream/oriel/supervisor"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
)

// Store retries a store's calls where they fail, for a stream that cannot go
// back to its last checkpoint because its events cannot be read again.
//
// A [checkpoint.Recoverer] has to be recovered first, and then has lost the
// batches since its last commit. So Store keeps those, and writes them again. If
// they come to more than KeepBytes, a failure before the next commit is final.
type Store struct {
	Inner  checkpoint.Store
	Policy supervisor.Policy
	// Wanted is asked after a failure. If it says no, the error is returned as it is.
	Wanted    func() bool
	Warn      func(attempt int, err error)
	KeepBytes int

	// calls is held for reading during a call, and for writing while the store is mended.
	calls sync.RWMutex
	// unmended is the error of a mending that did not finish, and may have left batches out.
	unmended error
	// writing keeps uncommitted in the order of the writes.
	writing     sync.Mutex
	uncommitted []checkpoint.Batch
	bytes       int
}

// Read implements [checkpoint.Store]. After a failure, visit sees the entries from the start again.
func (s *Store) Read(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error {
	var refusal error
	err := s.retry(ctx, func() error {
		err := s.Inner.Read(ctx, prefix, func(key, value []byte) error {
			refusal = visit(key, value)
			return refusal
		})
		if refusal != nil && errors.Is(err, refusal) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return refusal
}

// Write implements [checkpoint.Store].
func (s *Store) Write(ctx context.Context, batch checkpoint.Batch) error {
	return s.retry(ctx, func() error {
		if _, loses := s.Inner.(checkpoint.Recoverer); !loses {
			return s.Inner.Write(ctx, batch)
		}
		s.writing.Lock()
		defer s.writing.Unlock()
		if err := s.Inner.Write(ctx, batch); err != nil {
			return err
		}
		s.keep(batch)
		return nil
	})
}

func (s *Store) keep(batch checkpoint.Batch) {
	if batch.Commit {
		s.uncommitted, s.bytes = nil, 0
		return
	}
	for _, change := range batch.Changes {
		s.bytes += len(change.Key) + len(change.Value)
	}
	if s.bytes > s.KeepBytes {
		s.uncommitted = nil
		return
	}
	// The caller may use the batch's memory again.
	changes := make([]checkpoint.Change, len(batch.Changes))
	for i, change := range batch.Changes {
		changes[i] = checkpoint.Change{Key: bytes.Clone(change.Key), Value: bytes.Clone(change.Value)}
	}
	s.uncommitted = append(s.uncommitted, checkpoint.Batch{Changes: changes})
}

func (s *Store) retry(ctx context.Context, call func() error) error {
	series := Series{Policy: s.Policy}
	err := s.try(call)
	for err != nil && ctx.Err() == nil && s.mendable(err) {
		s.Warn(series.Attempt(), err)
		if !series.Wait(ctx, err) {
			break
		}
		if !s.mend(ctx) {
			break
		}
		err = s.try(call)
	}
	return err
}

func (s *Store) try(call func() error) error {
	s.calls.RLock()
	defer s.calls.RUnlock()
	if s.unmended != nil {
		return s.unmended
	}
	return call()
}

func (s *Store) mendable(err error) bool {
	s.writing.Lock()
	kept := s.bytes <= s.KeepBytes
	s.writing.Unlock()
	return kept && !Hopeless(err) && s.Wanted()
}

// mend recovers the store and writes the uncommitted batches again. It reports
// false if it does not have them all.
func (s *Store) mend(ctx context.Context) bool {
	recoverer, ok := s.Inner.(checkpoint.Recoverer)
	if !ok {
		return true
	}
	s.calls.Lock()
	defer s.calls.Unlock()
	if s.bytes > s.KeepBytes {
		return false
	}
	s.unmended = recoverer.Recover(ctx)
	for i := 0; i < len(s.uncommitted) && s.unmended == nil; i++ {
		s.unmended = s.Inner.Write(ctx, s.uncommitted[i])
	}
	return true
}

// Hopeless reports whether a store's error is one that no wait mends.
func Hopeless(err error) bool {
	return errors.Is(err, checkpoint.ErrCorrupt) || errors.Is(err, checkpoint.ErrNewer) ||
		errors.Is(err, checkpoint.ErrMismatch) || errors.Is(err, fs.ErrClosed)
}
